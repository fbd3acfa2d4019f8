package console

import (
	"fmt"
	"strings"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/console/render"
)

// How much of a long message is repeated in the transcript.
const (
	echoedRows  = 12
	echoedBytes = 64 << 10
)

// A group is a kind of row. A blank row goes between groups.
type group int

const (
	// apart is a group of its own each time.
	apart group = iota
	answerRows
	stepRows
)

// transcript collects the rows that are final, until they are drawn.
type transcript struct {
	width, height int
	rows          []render.Line
	last          group
}

func (t *transcript) add(kind group, rows ...render.Line) {
	if len(rows) > 0 {
		t.rows, t.last = append(append(t.rows, t.gap(kind)...), rows...), kind
	}
}

// gap is what must come before rows of this kind.
func (t *transcript) gap(kind group) []render.Line {
	if kind != apart && kind == t.last {
		return nil
	}
	return []render.Line{nil}
}

func (t *transcript) takeRows() []render.Line {
	rows := t.rows
	t.rows = nil
	return rows
}

// note adds a remark that is not part of the conversation.
func (t *transcript) note(style render.Style, text string) {
	t.add(stepRows, style.Paragraphs(text, t.width, margin(), margin())...)
}

// echo adds what the person has sent.
func (t *transcript) echo(text string) {
	lines := strings.Split(strings.Trim(text, "\n"), "\n")
	shown := tools.Clip(strings.Join(lines[:min(len(lines), echoedRows)], "\n"), echoedBytes)
	bar := render.Magenta.Of("┃ ")
	rows := render.Bold.Paragraphs(shown, t.width, bar, bar)
	if len(lines) > echoedRows || len(rows) > 2*echoedRows {
		rest := fmt.Sprintf("… %d bytes in all", len(text))
		if len(lines) > 1 {
			rest = fmt.Sprintf("… %d lines in all", len(lines))
		}
		rows = append(rows[:min(len(rows), echoedRows)], render.Join(bar, render.Dim.Of(rest)))
	}
	t.add(apart, rows...)
}

func margin() render.Line { return render.Spaces(render.Margin) }

// marked puts a mark into the margin of the first row.
func marked(mark render.Line, rows []render.Line) []render.Line {
	if len(rows) > 0 {
		rows[0] = render.Join(mark, rows[0].Outdent(mark.Width()))
	}
	return rows
}

// oneLine squeezes the beginning of a text into a line.
func oneLine(text string) string {
	const enough = 1000
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), enough)], "")), " ")
}
