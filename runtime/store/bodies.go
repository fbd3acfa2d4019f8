package store

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

// A poller gets the same page again and again, in answers that differ only in a header. So a long value is packed: it
// is cut around its long JSON strings, and each long piece is stored once, as a body. The packed form has the short
// pieces, and each body's id between two marks.

// bodyMark never stands unescaped in JSON.
const bodyMark = "\x1e"

// The shortest piece that becomes a body. Events seldom repeat, and most are spared the work.
const minRunBody, minEventBody = 1 << 10, 16 << 10

// The kinds of owner of a body.
const eventOwner, runOwner = "event", "run"

// pack stores a value's bodies, and returns its packed form. The caller must pass the bodies to useBodies.
func (tx *tx) pack(value JSON, minBody int) (packed string, bodies []int64) {
	text := string(value)
	if len(text) < minBody && !strings.Contains(text, bodyMark) {
		return text, nil
	}
	var out strings.Builder
	for _, piece := range cutAroundStrings(text, minBody) {
		if len(piece) < minBody && !strings.Contains(piece, bodyMark) {
			out.WriteString(piece)
			continue
		}
		digest := sha256.Sum256([]byte(piece))
		id := tx.number("SELECT id FROM bodies WHERE digest = ?", digest[:])
		if id == 0 {
			id = tx.insert("INSERT INTO bodies (digest, text) VALUES (?, ?)", digest[:], piece)
		}
		out.WriteString(bodyMark + strconv.FormatInt(id, 10) + bodyMark)
		bodies = append(bodies, id)
	}
	return out.String(), bodies
}

// cutAroundStrings makes a piece of each JSON string of at least minLength bytes. The pieces add up to any text.
func cutAroundStrings(text string, minLength int) (pieces []string) {
	from, opened := 0, -1
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] != '"':
		case opened < 0:
			opened = i
		default:
			if i+1-opened >= minLength {
				pieces, from = append(pieces, text[from:opened], text[opened:i+1]), i+1
			}
			opened = -1
		}
	}
	return append(pieces, text[from:])
}

// packForRun is pack for a value that lasts as long as a run's records.
func (tx *tx) packForRun(run int64, value JSON) string {
	packed, bodies := tx.pack(value, minRunBody)
	tx.useBodies(runOwner, run, bodies)
	return packed
}

func (tx *tx) useBodies(kind string, owner int64, bodies []int64) {
	for _, body := range bodies {
		tx.exec("INSERT INTO body_uses VALUES (?, ?, ?) ON CONFLICT DO NOTHING", kind, owner, body)
	}
}

// releaseBodies ends an owner's uses, and deletes the bodies that have no other.
func (tx *tx) releaseBodies(kind string, owner int64) {
	for _, body := range all(tx, single[int64], "DELETE FROM body_uses WHERE kind = ? AND owner = ? RETURNING body", kind, owner) {
		tx.exec("DELETE FROM bodies WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM body_uses WHERE body = ?1)", body)
	}
}

// unpack puts the bodies back into a value that was read.
func (tx *tx) unpack(value *JSON) {
	if !strings.Contains(string(*value), bodyMark) {
		return
	}
	pieces := strings.Split(string(*value), bodyMark)
	for i := 1; i < len(pieces); i += 2 {
		id, _ := strconv.ParseInt(pieces[i], 10, 64) // no body has the id 0
		var found bool
		if pieces[i], found = first(tx, single[string], "SELECT text FROM bodies WHERE id = ?", id); !found && tx.err == nil {
			tx.err = fmt.Errorf("it lacks the body %d, so the file is damaged: restore a backup", id)
		}
	}
	*value = JSON(strings.Join(pieces, ""))
}
