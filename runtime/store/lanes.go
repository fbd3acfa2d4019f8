package store

func (l *Lane) columns() []any { return []any{&l.Handler, &l.Key} }

// BusyHandlers returns the handlers that have unfinished runs, at a cost that does not grow with the backlog.
func (tx *Tx) BusyHandlers() []string {
	return all(tx, single[string], `WITH RECURSIVE busy (name) AS (
			SELECT min(handler) FROM lanes
			UNION ALL SELECT (SELECT min(handler) FROM lanes WHERE handler > name) FROM busy WHERE name IS NOT NULL)
		SELECT name FROM busy WHERE name IS NOT NULL`)
}

// DueLanes returns the keys of a handler's lanes whose first run is due, the longest due first.
func (tx *Tx) DueLanes(handler string, now Time, limit int) []string {
	return all(tx, single[string], "SELECT lane FROM lanes WHERE handler = ? AND due <= ? ORDER BY due LIMIT ? + 0",
		handler, int64(now), int64(limit)) // with a bare parameter as its limit, SQLite compiles it again every time
}

// LaneBusy reports whether the lane has an unfinished run.
func (tx *Tx) LaneBusy(lane Lane) bool {
	return tx.number("SELECT 1 FROM lanes WHERE handler = ? AND lane = ?", lane.Handler, lane.Key) == 1
}

// SettleLane brings the lane's due time into line with its first unfinished run.
func (tx *Tx) SettleLane(lane Lane) {
	due, busy := first(tx, single[int64], "SELECT due FROM runs WHERE handler = ? AND lane = ? AND finished IS NULL ORDER BY id LIMIT 1",
		lane.Handler, lane.Key)
	if busy {
		tx.exec("INSERT INTO lanes VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET due = excluded.due", lane.Handler, lane.Key, due)
	} else {
		tx.exec("DELETE FROM lanes WHERE handler = ? AND lane = ?", lane.Handler, lane.Key)
	}
}

// SettleLanes does so for each lane of a handler.
func (tx *Tx) SettleLanes(handler string) {
	tx.wake(all(tx, (*Lane).columns, "SELECT handler, lane FROM lanes WHERE handler = ?", handler))
}

const workColumns = "r.id, r.status, r.tries, r.queued, r.due, r.started, " + eventColumns

func (w *Work) columns() []any {
	run := &w.Run
	return append([]any{&run.ID, (*string)(&run.Status), &run.Tries, (*int64)(&run.Queued), (*int64)(&run.Due), (*int64)(&run.Started)},
		w.Event.columns()...)
}

// EachInLane visits a lane's unfinished runs in order, until visit returns false.
func (tx *Tx) EachInLane(lane Lane, visit func(Work) bool) {
	work := Work{Run: Run{Lane: lane}}
	tx.each("SELECT "+workColumns+` FROM runs r JOIN events e ON e.id = r.event
		WHERE r.handler = ? AND r.lane = ? AND r.finished IS NULL ORDER BY r.id`,
		[]any{lane.Handler, lane.Key}, work.columns(), func() bool {
			work.Run.EventID = work.Event.ID
			return visit(work)
		})
}

// UnfinishedRuns returns a handler's first unfinished runs after the given id, whatever their lanes, in order.
func (tx *Tx) UnfinishedRuns(handler string, after int64, limit int) []Run {
	if after == 0 {
		after = tx.number("SELECT min(id) FROM runs INDEXED BY runs_unfinished WHERE handler = ? AND finished IS NULL", handler) - 1
	}
	if after < 0 { // there is none, and the search below would go through every run that is stored
		return nil
	}
	return all(tx, func(r *Run) []any { return []any{&r.ID, &r.EventID, &r.Handler, &r.Key, &r.Queued} },
		"SELECT id, event, handler, lane, queued FROM runs NOT INDEXED WHERE id > ? AND handler = ? AND finished IS NULL ORDER BY id LIMIT ?",
		after, handler, limit)
}
