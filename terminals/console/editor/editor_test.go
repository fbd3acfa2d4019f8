package editor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"mcp-agent/terminals/console/render"
	"mcp-agent/terminals/console/tty"
)

func TestAnyKeysKeepTheCursorInTheFrame(t *testing.T) {
	var keys []tty.Key
	for name := range strings.FieldsSeq("left right up down home end alt+b alt+f alt+d alt+enter alt+backspace backspace delete ctrl+w ctrl+u ctrl+k ctrl+y ctrl+r") {
		keys = append(keys, tty.Key{Name: name})
	}
	for _, text := range []string{"a", " ", "中文字符", "👩‍💻", "e\u0301", "\t", "\x1b", "one\ntwo three four\n"} {
		keys = append(keys, tty.Key{Text: text})
	}
	rapid.Check(t, func(t *rapid.T) {
		const width, height = 12, 3
		e := Editor{History: &History{entries: []string{"a\nb", "中"}}}
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 60).Draw(t, "keys") {
			e.Press(key)
			frame := e.Layout(render.Plain.Of("> "), width, height)
			row := frame.Rows[frame.CursorRow]
			if !utf8.ValidString(e.before) || len(frame.Rows) > height+1 || row.Width() > width || !strings.HasPrefix(row.Text(), frame.BeforeCursor.Text()) {
				t.Fatalf("%q, then %q, is laid out as %+v", e.before, e.after, frame)
			}
		}
	})
}

func TestHistoryStaysShortAndSurvivesDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte("\"cut o\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	history := OpenHistory(path)
	for i := range 2 * keptEntries {
		history.Add("line\n" + strconv.Itoa(i))
	}
	history = OpenHistory(path)
	data, err := os.ReadFile(path)
	if lines := strings.Count(string(data), "\n"); err != nil || lines != keptEntries || history.back(1) != "line\n1999" {
		t.Errorf("%d lines, the last %q: %v", lines, history.back(1), err)
	}
}
