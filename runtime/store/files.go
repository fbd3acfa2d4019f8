package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// savedAttachment matches the path of a file that a terminal has saved. A message may name others, which are not ours to remove.
var savedAttachment = regexp.MustCompile(`(^|/)(mcp-agent-)?attachments/[0-9a-f]{12}-[^/]+$`)

// releaseAttachments comes before an event is deleted. The files of a person's message pass to a conversation that has
// it, if there is one. A webhook's go with it, as do its turns.
func (tx *tx) releaseAttachments(event int64) {
	var message struct{ Attachments []struct{ Path string } }
	if uploads, found := first(tx, single[JSON], "SELECT files FROM events WHERE id = ? AND files NOT IN ('', '[]')", event); found {
		_ = uploads.Decode(&message.Attachments) // the event route wrote them
	} else if data, found := first(tx, single[JSON], "SELECT data FROM events e WHERE id = ? AND "+fromPerson, event); found {
		tx.unpack(&data)
		_ = data.Decode(&message) // other data has no files
	}
	for _, file := range message.Attachments {
		if savedAttachment.MatchString(filepath.ToSlash(file.Path)) {
			tx.exec(`INSERT INTO files SELECT ?1, coalesce(max(id), 0) FROM sessions WHERE substr(name, 1, 4) != 'run/' AND id IN (
					SELECT session FROM ui_messages WHERE event = ?2 UNION SELECT m.session FROM runs r JOIN model_calls m ON `+ofRun+` WHERE r.event = ?2)
				AND EXISTS (SELECT 1 FROM events e WHERE e.id = ?2 AND `+fromPerson+`)
				ON CONFLICT (path) DO UPDATE SET session = max(files.session, excluded.session)`, file.Path, event)
		}
	}
}

// removeFiles removes the files that nothing refers to any more. One that cannot be removed is tried again next time.
func (s *Store) removeFiles(ctx context.Context) error {
	paths, failures := query(ctx, s, func(tx *tx) []string { return all(tx, single[string], "SELECT path FROM files WHERE session = 0") })
	for _, path := range paths {
		err := os.Remove(s.locate(path))
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = s.write(ctx, func(tx *tx) { tx.exec("DELETE FROM files WHERE path = ?", path) })
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// locate finds a file of an agent folder's attachments in this agent's. A copy of a folder must not delete the original's.
func (s *Store) locate(path string) string {
	const folder = "attachments"
	if s.agentDir == "" || filepath.Base(filepath.Dir(path)) != folder {
		return path
	}
	return filepath.Join(s.agentDir, folder, filepath.Base(path))
}

// moveAttachments points what refers to attachments under one folder to the same under another.
func (tx *tx) moveAttachments(from, to string) {
	tx.exec("UPDATE OR REPLACE files SET path = ?2 || substr(path, length(?1) + 1) WHERE substr(path, 1, length(?1)) = ?1",
		from+string(filepath.Separator), to+string(filepath.Separator))
	from, to = `"path":`+pathPrefix(from), `"path":`+pathPrefix(to)
	tx.exec("UPDATE events SET files = replace(files, ?, ?) WHERE files NOT IN ('', '[]')", from, to)
	for _, id := range all(tx, single[int64], "SELECT id FROM events WHERE chat != '' AND (instr(data, ?) OR instr(data, ?))", from, bodyMark) {
		moved := strings.ReplaceAll(string(tx.event(id).Data), from, to)
		data, bodies := tx.pack(JSON(moved), minEventBody)
		tx.useBodies(eventOwner, id, bodies)
		tx.exec("UPDATE events SET data = ? WHERE id = ?", data, id)
	}
}
