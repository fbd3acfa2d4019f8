package store

import (
	"context"
	"database/sql"
)

// tx is a connection with its prepared statements. After a statement fails, the rest of the transaction's do nothing
// and return zero values, so an operation reads as a plain list of steps.
type tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	err        error
	// changes counts the rows that exec and insert have changed.
	changes int64
	// handedTo are the runs that the transaction has given a state key.
	handedTo []int64
}

// refusal is an operation's own no, such as a conflict, as opposed to a failure of the store.
type refusal struct{ error }

// refuse rolls the operation back, and has it return err.
func (tx *tx) refuse(err error) {
	if tx.err == nil {
		tx.err = refusal{err}
	}
}

func (tx *tx) transact(begin string, work func(*tx)) error {
	tx.err, tx.handedTo = nil, nil
	if tx.control(begin); tx.err != nil {
		return tx.err
	}
	committed := false
	defer func() { // after a panic too, which an HTTP server survives
		if !committed {
			_, _ = tx.conn.ExecContext(context.Background(), "ROLLBACK") // fails where SQLite has rolled back by itself
		}
	}()
	work(tx)
	tx.control("COMMIT")
	committed = tx.err == nil
	return tx.err
}

// savepoint undoes work if it fails, and returns why. The transaction goes on, unless SQLite has had to end it.
func (tx *tx) savepoint(work func(*tx)) error {
	if tx.control("SAVEPOINT operation"); tx.err != nil {
		return tx.err
	}
	work(tx)
	failure := tx.err
	if failure != nil {
		tx.err = nil
		if tx.control("ROLLBACK TO operation"); tx.err != nil {
			if _, refused := failure.(refusal); !refused { //nolint:errorlint // refuse does not wrap it
				tx.err = failure
			}
		}
	}
	tx.control("RELEASE operation")
	return failure
}

func (tx *tx) close() {
	for _, statement := range tx.statements {
		_ = statement.Close()
	}
	_ = tx.conn.Close()
}

func (tx *tx) prepared(query string) *sql.Stmt {
	statement := tx.statements[query]
	if statement == nil && tx.err == nil {
		if statement, tx.err = tx.conn.PrepareContext(context.Background(), query); tx.err == nil {
			tx.statements[query] = statement
		}
	}
	return statement
}

// exec returns the number of rows changed.
func (tx *tx) exec(query string, args ...any) int64 {
	result := tx.result(query, args)
	if result == nil {
		return 0
	}
	rows, _ := result.RowsAffected()
	return rows
}

// insert adds one row, and returns its id.
func (tx *tx) insert(query string, args ...any) int64 {
	result := tx.result(query, args)
	if result == nil {
		return 0
	}
	id, _ := result.LastInsertId()
	return id
}

func (tx *tx) result(query string, args []any) sql.Result {
	statement := tx.prepared(query)
	if tx.err != nil {
		return nil
	}
	result, err := statement.ExecContext(context.Background(), args...)
	if tx.err = err; err != nil {
		return nil
	}
	rows, _ := result.RowsAffected()
	tx.changes += rows
	return result
}

// control runs a statement that changes no row.
func (tx *tx) control(query string) {
	if statement := tx.prepared(query); tx.err == nil {
		_, tx.err = statement.ExecContext(context.Background())
	}
}

// each scans every row into columns and calls visit, until that returns false.
func (tx *tx) each(query string, args, columns []any, visit func() bool) {
	statement := tx.prepared(query)
	if tx.err != nil {
		return
	}
	rows, err := statement.QueryContext(context.Background(), args...)
	if err != nil {
		tx.err = err
		return
	}
	defer rows.Close()
	for tx.err == nil && rows.Next() {
		if tx.err = rows.Scan(columns...); tx.err == nil && !visit() {
			return
		}
	}
	if tx.err == nil {
		tx.err = rows.Err()
	}
}

// all returns every row, scanned into the columns of a T.
func all[T any](tx *tx, columns func(*T) []any, query string, args ...any) []T {
	var list []T
	var row T
	tx.each(query, args, columns(&row), func() bool {
		list = append(list, row)
		return true
	})
	return list
}

// first returns the first row, if there is one.
func first[T any](tx *tx, columns func(*T) []any, query string, args ...any) (row T, found bool) {
	tx.each(query, args, columns(&row), func() bool {
		found = true
		return false
	})
	return row, found
}

func single[T any](value *T) []any { return []any{value} }

// number returns the first column of the first row; no row and NULL are 0.
func (tx *tx) number(query string, args ...any) int64 {
	value, _ := first(tx, single[sql.NullInt64], query, args...)
	return value.Int64
}

func nullable(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// exists reports whether the query has a row.
func (tx *tx) exists(query string, args ...any) bool {
	_, found := first(tx, single[any], query, args...)
	return found
}
