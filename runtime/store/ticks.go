package store

// quietTick reports whether the event is a tick that has had no error and no result, has sent and emitted nothing, and
// has made no call that acts and no turn. It may have changed the state, which no run records.
func (tx *tx) quietTick(event int64) bool {
	return tx.exists(`SELECT 1 FROM events WHERE id = ?1 AND origin = 'schedule' AND NOT EXISTS (
		SELECT 1 FROM runs r WHERE event = ?1 AND (status NOT IN ('pending', 'running', 'done') OR error != '' OR result NOT IN ('', 'null')
			OR effects != '' OR EXISTS (SELECT 1 FROM records WHERE run = r.id AND (acts OR kind = 'turn' OR error != ''))))`, event)
}
