package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/console"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printText writes a result and ends its line. A pipe gets it as it is; a terminal gets no escape sequences.
func printText(text string) {
	if isTerminal(os.Stdout) {
		text = console.Inert(text)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	fmt.Print(text)
}

// inertJSON escapes the controls that JSON allows in a string and that steer a terminal: DEL, C1 and the bidi controls.
// Each write must be whole characters, as an encoder's is.
type inertJSON struct{ out io.Writer }

func (w inertJSON) Write(text []byte) (int, error) {
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) { // a stray byte, which some terminals take for C1, becomes U+FFFD
		if r >= unicode.MaxASCII && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	_, err := w.out.Write(escaped)
	return len(text), err
}

// listing prints rows as a table, or as one JSON object a line.
type listing struct {
	out   *bufio.Writer
	json  *json.Encoder
	table *tabwriter.Writer
	rows  int
}

func newListing(asJSON bool) *listing {
	l := &listing{out: bufio.NewWriter(os.Stdout)}
	if asJSON {
		l.json = json.NewEncoder(inertJSON{l.out})
		l.json.SetEscapeHTML(false)
	} else {
		l.table = tabwriter.NewWriter(l.out, 0, 0, 2, ' ', 0)
	}
	return l
}

// add prints value as JSON, or else the cells, each on one line.
func (l *listing) add(value any, cells ...any) {
	if l.json != nil {
		_ = l.json.Encode(value) // flush reports a failed write
		return
	}
	const cellBytes, rowsAligned = 120, 1000
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.Join(strings.Fields(console.Inert(agent.Abridge(fmt.Sprint(cell), cellBytes))), " ")
	}
	_, _ = fmt.Fprintln(l.table, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
	if l.rows++; l.rows%rowsAligned == 0 { // so that a long listing is not held in memory
		_ = l.table.Flush()
	}
}

func (l *listing) flush() error {
	if l.table != nil {
		_ = l.table.Flush()
	}
	return l.out.Flush()
}

func printJSON(value any) error {
	out := newListing(true)
	out.add(value)
	return out.flush()
}

func localTime(cfg *config.Config, moment store.Time) string {
	return moment.Time().In(cfg.Agent.Location).Format("2006-01-02 15:04:05")
}
