package editor

import (
	"fmt"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/console/render"
	"mcp-agent/terminals/console/tty"
)

// nearBytes is how much text on each side of the cursor is looked at, so that a huge paste does not slow the keys.
const nearBytes = 16 << 10

func tail(text string) string { return text[len(tools.Clip(text, max(0, len(text)-nearBytes))):] }

// Layout shows the part of the text around the cursor, after a prompt, in at most height rows and one that says so.
func (e *Editor) Layout(prompt render.Line, width, height int) tty.Frame {
	indent := render.Spaces(prompt.Width())
	rows := []string{""}
	var cursorRow, used int
	var beforeCursor string
	room := width - prompt.Width()
	for side, text := range []string{tail(e.before), tools.Clip(e.after, nearBytes)} {
		for characters := displaywidth.StringGraphemes(text); characters.Next(); {
			character := characters.Value()
			needed := render.Plain.Of(character).Width()
			if character == "\n" {
				rows, used = append(rows, ""), 0
				continue
			}
			if used+needed > room {
				rows, used = append(rows, ""), 0
			}
			rows[len(rows)-1] += character
			used += needed
		}
		if side == 0 {
			cursorRow, beforeCursor = len(rows)-1, rows[len(rows)-1]
		}
	}

	first := max(0, min(cursorRow-height/2, len(rows)-height))
	frame := tty.Frame{CursorRow: cursorRow - first}
	for i, row := range rows[first:min(len(rows), first+height)] {
		if i == frame.CursorRow {
			frame.BeforeCursor = render.Join(prompt, render.Plain.Of(beforeCursor))
		}
		frame.Rows, prompt = append(frame.Rows, render.Join(prompt, render.Plain.Of(row))), indent
	}
	if len(rows) > height {
		line := strings.Count(e.before, "\n") + 1
		position := fmt.Sprintf("line %d of %d", line, line+strings.Count(e.after, "\n"))
		frame.Rows = append(frame.Rows, render.Join(indent, render.Dim.Of(position)))
	}
	return frame
}
