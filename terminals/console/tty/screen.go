// Package tty drives a terminal inline: what is final scrolls away as usual, above a few rows that are drawn again.
package tty

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"mcp-agent/terminals/console/render"
)

const (
	pasteOn, pasteOff       = "\x1b[?2004h", "\x1b[?2004l"
	wrapOn, wrapOff         = "\x1b[?7h", "\x1b[?7l"
	beginFrame, endFrame    = "\x1b[?2026h\x1b[?25l", "\x1b[?25h\x1b[?2026l"
	saveTitle, restoreTitle = "\x1b[22;0t", "\x1b[23;0t"
	// eraseBelow starts a column in, since tmux takes erasing from the top left corner for a reason to scroll.
	eraseBelow = "\x1b[2K\x1b[C\x1b[J\r"
)

// Frame is the rows at the bottom, which change.
type Frame struct {
	Rows []render.Line
	// The cursor is in the row CursorRow, after the text BeforeCursor.
	CursorRow    int
	BeforeCursor render.Line
}

// Screen is a terminal in raw mode. It is for one goroutine.
type Screen struct {
	// Resized tells of a change of size, on systems that report it.
	Resized chan os.Signal

	in, out *os.File
	title   string
	cooked  *term.State
	drawn   Frame
}

// Usable reports whether these are a terminal that Open can drive.
func Usable(in, out *os.File) bool {
	return term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" && enableSequences(out)
}

// Open takes over the terminal until Close.
func Open(in, out *os.File, title string) (*Screen, error) {
	s := &Screen{Resized: make(chan os.Signal, 1), in: in, out: out, title: title}
	reportResizes(s.Resized)
	return s, s.enter()
}

func (s *Screen) enter() (err error) {
	if s.cooked, err = term.MakeRaw(int(s.in.Fd())); err == nil {
		s.write(pasteOn + saveTitle + "\x1b]0;" + render.Plain.Of(s.title).Text() + "\a")
	}
	return err
}

// Close erases the frame, and leaves the terminal as it was.
func (s *Screen) Close() {
	s.Draw(nil, Frame{})
	s.write(pasteOff + restoreTitle)
	_ = term.Restore(int(s.in.Fd()), s.cooked) // it fails only if the terminal is gone
}

// Size returns the columns and rows.
func (s *Screen) Size() (width, height int) {
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Draw adds final rows to the scrollback, and puts a frame below them in place of the last.
func (s *Screen) Draw(final []render.Line, frame Frame) {
	width, height := s.Size()
	frame = frame.within(height)
	var out strings.Builder
	out.WriteString(beginFrame + "\r" + up(s.drawn.rowsAboveCursor(width)) + eraseBelow)
	for _, row := range final {
		out.WriteString(row.String() + "\r\n")
	}
	// Terminals disagree on the width of some emoji. Without wrapping that cannot upset the count of rows,
	// and writing the text before the cursor puts it where this terminal thinks right.
	out.WriteString(wrapOff)
	for i, row := range frame.Rows {
		if frame.Rows[i] = row.Fit(width); i > 0 {
			out.WriteString("\r\n")
		}
		out.WriteString(frame.Rows[i].String())
	}
	out.WriteString("\r" + up(len(frame.Rows)-1-frame.CursorRow) + frame.BeforeCursor.String() + wrapOn + endFrame)
	s.drawn = frame
	s.write(out.String())
}

// Clear empties the screen, but not the scrollback.
func (s *Screen) Clear() {
	s.Draw(nil, Frame{})
	s.write("\x1b[H\x1b[2J")
}

// write ignores errors: when the terminal is gone, its input ends too.
func (s *Screen) write(text string) { _, _ = s.out.WriteString(text) }

// within drops what the screen has no room for: a row that has scrolled away could not be erased.
func (f Frame) within(height int) Frame {
	dropped := min(max(len(f.Rows)-height, 0), f.CursorRow)
	f.Rows, f.CursorRow = f.Rows[dropped:min(len(f.Rows), dropped+height)], f.CursorRow-dropped
	return f
}

// rowsAboveCursor allows for a terminal that has become narrower, and has wrapped the frame anew.
func (f Frame) rowsAboveCursor(width int) int {
	count := f.BeforeCursor.Width() / width
	for _, row := range f.Rows[:f.CursorRow] {
		count += max(1, (row.Width()+width-1)/width)
	}
	return count
}

func up(rows int) string {
	if rows <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dA", rows)
}
