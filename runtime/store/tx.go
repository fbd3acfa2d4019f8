package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// Tx is a transaction, valid only inside the function that it is passed to. After a statement fails, the rest do
// nothing and return zero values; the transaction is rolled back and the Store's method returns the error.
type Tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	err        error
}

func (tx *Tx) transact(begin string, work func(*Tx)) error {
	tx.err = nil
	tx.exec(begin)
	if tx.err != nil {
		return tx.err
	}
	work(tx)
	tx.exec("COMMIT")
	if tx.err != nil {
		_, _ = tx.conn.ExecContext(context.Background(), "ROLLBACK") // fails where SQLite has rolled back by itself
	}
	return tx.err
}

func (tx *Tx) close() {
	for _, statement := range tx.statements {
		_ = statement.Close()
	}
	_ = tx.conn.Close()
}

func (tx *Tx) prepared(query string) *sql.Stmt {
	statement := tx.statements[query]
	if statement == nil && tx.err == nil {
		if statement, tx.err = tx.conn.PrepareContext(context.Background(), query); tx.err == nil {
			tx.statements[query] = statement
		}
	}
	return statement
}

// exec returns the number of rows changed, and the id of the last one inserted.
func (tx *Tx) exec(query string, args ...any) (rows, id int64) {
	statement := tx.prepared(query)
	if tx.err != nil {
		return 0, 0
	}
	var result sql.Result
	if result, tx.err = statement.ExecContext(context.Background(), args...); tx.err != nil {
		return 0, 0
	}
	rows, _ = result.RowsAffected()
	id, _ = result.LastInsertId()
	return rows, id
}

// each scans every row into columns and calls visit, until that returns false.
func (tx *Tx) each(query string, args, columns []any, visit func() bool) {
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
func all[T any](tx *Tx, columns func(*T) []any, query string, args ...any) []T {
	var list []T
	var row T
	tx.each(query, args, columns(&row), func() bool {
		list = append(list, row)
		return true
	})
	return list
}

// first returns the first row, if there is one.
func first[T any](tx *Tx, columns func(*T) []any, query string, args ...any) (row T, found bool) {
	tx.each(query, args, columns(&row), func() bool {
		found = true
		return false
	})
	return row, found
}

func single[T any](value *T) []any { return []any{value} }

// number returns the first column of the first row; no row and NULL are 0.
func (tx *Tx) number(query string, args ...any) int64 {
	value, _ := first(tx, single[sql.NullInt64], query, args...)
	return value.Int64
}

func nullable(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// Time is a moment in Unix milliseconds, which is RFC 3339 in JSON.
type Time int64

// At converts to a Time.
func At(moment time.Time) Time { return Time(moment.UnixMilli()) }

// Now is the wall clock's Time.
func Now() Time { return At(time.Now()) }

// Time converts back.
func (t Time) Time() time.Time { return time.UnixMilli(int64(t)) }

// Add returns the Time that much later.
func (t Time) Add(duration time.Duration) Time { return t + Time(duration.Milliseconds()) }

// MarshalText writes the time in UTC, as JavaScript's toISOString does.
func (t Time) MarshalText() ([]byte, error) {
	return t.Time().UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z"), nil
}

// JSON is JSON text as it is stored. The empty string stands for no value.
type JSON string

// MarshalJSON writes the text as it is.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("null"), nil
	}
	return []byte(j), nil
}

// Encode returns a value that cannot fail to marshal, such as a struct of strings and numbers, as JSON.
func Encode(value any) JSON {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return JSON(text)
}

// Decode reads the JSON into value, which no JSON at all leaves as it is.
func (j JSON) Decode(value any) error {
	if j == "" {
		return nil
	}
	return json.Unmarshal([]byte(j), value)
}

// Setting returns a named value, or "".
func (tx *Tx) Setting(name string) string {
	value, _ := first(tx, single[string], "SELECT value FROM settings WHERE name = ?", name)
	return value
}

// SetSetting stores a named value.
func (tx *Tx) SetSetting(name, value string) {
	tx.exec("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
}

// ForeignVersion changes whenever another process has written. It means that only in a Write.
func (tx *Tx) ForeignVersion() int64 {
	return tx.number("PRAGMA data_version")
}
