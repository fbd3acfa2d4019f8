package store

// Record is a tool call, fetch or turn of a run. A repeated run, a replay and a trace all read it.
type Record struct {
	// Key is the same for the same call in a repeat of the run.
	Key  string `json:"-"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Acts is set for a call that is not read-only.
	Acts    bool `json:"acts"`
	Started Time `json:"started"`
	// Finished is 0 while the outcome is unknown.
	Finished Time   `json:"finished,omitempty"`
	Args     JSON   `json:"args"`
	Answer   JSON   `json:"answer,omitempty"`
	Error    string `json:"error,omitempty"`
	// Approval is the request that the call awaits, or with which it was denied.
	Approval int64 `json:"-"`
}

// SaveRecord stores a record, in place of one with the same key.
func (tx *Tx) SaveRecord(run int64, r Record) {
	tx.exec(`INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET acts = excluded.acts,
		started = excluded.started, finished = excluded.finished, error = excluded.error, answer = excluded.answer, approval = excluded.approval`,
		run, r.Key, r.Kind, r.Name, r.Acts, r.Started, r.Finished, r.Error, r.Args, r.Answer, r.Approval)
}

// Records returns a run's records in the order that they were made.
func (tx *Tx) Records(run int64) []Record {
	return all(tx, func(r *Record) []any {
		return []any{&r.Key, &r.Kind, &r.Name, &r.Acts, &r.Started, &r.Finished, &r.Error, &r.Args, &r.Answer, &r.Approval}
	}, "SELECT key, kind, name, acts, started, finished, error, args, answer, approval FROM records WHERE run = ? ORDER BY id", run)
}
