package render

import (
	"fmt"
	"strings"

	"mcp-agent/runtime/tools"
)

const (
	// Margin is the columns to the left of an answer.
	Margin = 2
	// parsedBytes bounds a line whose Markdown is parsed, and what Preview shows of one.
	parsedBytes = 16 << 10
	// previewedRows bounds a table that is drawn again as it grows.
	previewedRows = 100
)

// Markdown renders a text that comes in pieces. It goes line by line, so that a row is final once it is returned and can
// go into the scrollback. Only a table waits for its end.
type Markdown struct {
	partial strings.Builder
	// fence is the mark that opened the code block, if the text is in one.
	fence, language string
	fenceIndent     int
	table           []string
	// gap is set when a blank row is owed before the next.
	begun, gap bool
}

// Document renders a whole text.
func Document(text string, width int) []Line {
	var m Markdown
	return append(m.Write(text, width), m.Close(width)...)
}

// Write takes the next piece, and returns the rows that it completes. Rows of code may be wider than width: the
// terminal wraps them, and they can still be copied whole.
func (m *Markdown) Write(piece string, width int) (rows []Line) {
	for part := range strings.Lines(piece) {
		if m.partial.WriteString(part); strings.HasSuffix(part, "\n") {
			rows = append(rows, m.line(m.partial.String(), width)...)
			m.partial.Reset()
		}
	}
	return rows
}

// Close returns the last rows, and makes m ready for another text.
func (m *Markdown) Close(width int) (rows []Line) {
	if m.partial.Len() > 0 {
		rows = m.Write("\n", width)
	}
	rows = append(rows, m.endTable(width)...)
	*m = Markdown{}
	return rows
}

// Preview returns the rows that are not final yet, as they look so far.
func (m *Markdown) Preview(width int) []Line {
	if len(m.table) > previewedRows {
		return []Line{Join(Spaces(Margin), Dim.Of(fmt.Sprintf("A table, %d rows so far…", len(m.table))))}
	}
	text := m.partial.String()
	if len(text) > parsedBytes {
		text = text[len(tools.Clip(text, len(text)-parsedBytes)):]
	}
	trial := *m
	trial.partial = strings.Builder{}
	if strings.Trim(text, " `~-*#|") != "" { // bare marks do not yet say what they will be
		trial.partial.WriteString(text)
	}
	var rows []Line
	for _, row := range trial.Close(width) {
		rows = append(rows, row.Wrap(width, nil, nil)...)
	}
	return rows
}

func (m *Markdown) line(source string, width int) []Line {
	source = strings.TrimRight(source, "\r\n")
	text := strings.TrimSpace(source)
	indent := Plain.Of(source[:len(source)-len(strings.TrimLeft(source, " \t"))]).Width()
	if m.fence != "" {
		return m.code(source, text)
	}
	if strings.HasPrefix(text, "|") && len(text) <= parsedBytes {
		m.table = append(m.table, text)
		return nil
	}
	rows := m.endTable(width)
	margin := Spaces(Margin + min(indent, width/2))
	switch fence, info := cutFence(text); {
	case text == "":
		m.gap = m.begun
	case fence != "":
		language, _, _ := strings.Cut(info, " ")
		m.fence, m.language, m.fenceIndent = fence, strings.ToLower(language), indent
		rows = append(rows, m.emit(Join(margin, Dim.Of(strings.TrimSpace("╭─ "+info))))...)
	default:
		rows = append(rows, m.emit(prose(text, width, margin)...)...)
	}
	return rows
}

func (m *Markdown) code(source, text string) []Line {
	if fence, rest := cutFence(text); strings.HasPrefix(fence, m.fence) && rest == "" {
		m.fence = ""
		return m.emit(Join(Spaces(Margin+m.fenceIndent), Dim.Of("╰─")))
	}
	return m.emit(Join(Spaces(Margin), Code(source, m.language)))
}

// cutFence splits a line that opens or closes a code block.
func cutFence(text string) (fence, info string) {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return "", ""
	}
	if info = strings.TrimLeft(text, text[:1]); strings.Contains(info, "`") {
		return "", ""
	}
	return text[:len(text)-len(info)], strings.TrimSpace(info)
}

func (m *Markdown) endTable(width int) []Line {
	if m.table == nil {
		return nil
	}
	rows := table(m.table, width)
	m.table = nil
	return m.emit(rows...)
}

func (m *Markdown) emit(rows ...Line) []Line {
	if m.gap {
		rows = append([]Line{nil}, rows...)
	}
	m.begun, m.gap = true, false
	return rows
}
