// Inbox is the least that a durable inbox must do: store each POST in SQLite, and answer once that is synced.
// Requests that arrive together share a commit.
//
//	inbox ADDRESS
package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	_ "modernc.org/sqlite"
)

type post struct {
	path, body string
	id         int64
	stored     chan error
}

func main() {
	fmt.Fprintln(os.Stderr, serve(os.Args[1]))
	os.Exit(1)
}

func serve(address string) error {
	db, err := sql.Open("sqlite", "file:floor.db?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec("CREATE TABLE events (id INTEGER PRIMARY KEY, type TEXT, time INTEGER, data TEXT)"); err != nil {
		return err
	}
	insert, err := db.Prepare("INSERT INTO events VALUES (NULL, ?, ?, ?)")
	if err != nil {
		return err
	}
	posts := make(chan *post, 1024)
	go commitInGroups(db, insert, posts)

	http.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /event/", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		p := &post{path: r.URL.Path, body: string(body), stored: make(chan error, 1)}
		if err == nil {
			posts <- p
			err = <-p.stored
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, `{"id":%d,"duplicate":false}`, p.id)
	})
	return http.ListenAndServe(address, nil)
}

func commitInGroups(db *sql.DB, insert *sql.Stmt, posts chan *post) {
	for first := range posts {
		group := []*post{first}
		for len(posts) > 0 {
			group = append(group, <-posts)
		}
		err := commit(db, insert, group)
		for _, p := range group {
			p.stored <- err
		}
	}
}

func commit(db *sql.DB, insert *sql.Stmt, group []*post) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	insert = tx.Stmt(insert)
	for _, p := range group {
		result, err := insert.Exec(p.path, time.Now().UnixMilli(), p.body)
		if err != nil {
			return errors.Join(err, tx.Rollback())
		}
		p.id, _ = result.LastInsertId()
	}
	return tx.Commit()
}
