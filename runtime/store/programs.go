package store

import "context"

// Program is a version of the policy or of a plugin. It is stored for as long as a run that has waited needs it.
type Program struct {
	Hash string
	// Source is "" for the policy and "plugin.NAME" for a plugin.
	Source        string
	Subscriptions JSON
}

func (tx *tx) addProgram(program Program, readCode func() ([]byte, error)) {
	if tx.exists("SELECT 1 FROM programs WHERE hash = ?", program.Hash) {
		return
	}
	code, err := readCode()
	if err != nil {
		tx.refuse(err)
	}
	tx.exec("INSERT INTO programs VALUES (?, ?, ?, ?)", program.Hash, program.Source, program.Subscriptions, code)
}

// Program returns the one with a hash, and its code, or ErrNotFound.
func (s *Store) Program(ctx context.Context, hash string) (program Program, code []byte, err error) {
	err = s.view(ctx, func(tx *tx) {
		tx.each("SELECT hash, source, subscriptions, code FROM programs WHERE hash = ?", []any{hash},
			[]any{&program.Hash, &program.Source, &program.Subscriptions, &code}, func() bool { return false })
		if program.Hash == "" {
			tx.refuse(ErrNotFound)
		}
	})
	return program, code, err
}

// prunePrograms deletes those that no run could go on with.
func (tx *tx) prunePrograms() {
	tx.exec("DELETE FROM programs WHERE NOT EXISTS (SELECT 1 FROM runs WHERE code = hash AND code != '')")
}
