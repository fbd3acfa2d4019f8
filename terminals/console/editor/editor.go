// Package editor is the text that a person is typing: its keys, its layout and its history.
package editor

import (
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"

	"mcp-agent/terminals/console/tty"
)

// Editor holds a text of one or more lines, and a cursor that moves by whole characters.
type Editor struct {
	History *History

	// The cursor is between before and after.
	before, after string
	killed        string
	// recalled is how far back in the history the text is from. At 0 it is the person's own, which draft keeps meanwhile.
	recalled int
	draft    string
}

// Text returns what has been typed.
func (e *Editor) Text() string { return e.before + e.after }

// Set replaces the text, with the cursor at its end.
func (e *Editor) Set(text string) { e.before, e.after, e.recalled = text, "", 0 }

// Recalled reports whether the text is an entry of the history, as it was.
func (e *Editor) Recalled() bool { return e.recalled > 0 && e.Text() == e.History.back(e.recalled) }

// Continue turns a backslash that stands alone before the cursor into a line break, and reports whether there was one.
func (e *Editor) Continue() bool {
	line := lastLine(e.before)
	if line != `\` && !strings.HasSuffix(line, ` \`) {
		return false
	}
	e.before = strings.TrimSuffix(strings.TrimSuffix(e.before, `\`), " ") + "\n"
	return true
}

// Press applies a key. The keys are readline's.
func (e *Editor) Press(key tty.Key) {
	switch key.Name {
	case "":
		e.before += key.Text
	case "alt+enter":
		e.before += "\n"
	case "left", "ctrl+b":
		e.move(-lastCharacter(e.before))
	case "right", "ctrl+f":
		e.move(firstCharacter(e.after))
	case "alt+b":
		e.move(-lastWord(e.before, isWordPart))
	case "alt+f":
		e.move(firstWord(e.after))
	case "home", "ctrl+a":
		e.move(-len(lastLine(e.before)))
	case "end", "ctrl+e":
		e.move(len(firstLine(e.after)))
	case "up", "ctrl+p":
		e.up()
	case "down", "ctrl+n":
		e.down()
	case "backspace":
		e.cut(lastCharacter(e.before), 0)
	case "delete", "ctrl+d":
		e.cut(0, firstCharacter(e.after))
	case "ctrl+w":
		e.kill(lastWord(e.before, func(r rune) bool { return !unicode.IsSpace(r) }), 0)
	case "alt+backspace":
		e.kill(lastWord(e.before, isWordPart), 0)
	case "alt+d":
		e.kill(0, firstWord(e.after))
	case "ctrl+u":
		e.kill(max(len(lastLine(e.before)), lastCharacter(e.before)), 0)
	case "ctrl+k":
		e.kill(0, max(len(firstLine(e.after)), firstCharacter(e.after)))
	case "ctrl+y":
		e.before += e.killed
	case "ctrl+r":
		e.search()
	}
}

func (e *Editor) move(bytes int) {
	text, at := e.Text(), len(e.before)+bytes
	e.before, e.after = text[:at], text[at:]
}

func (e *Editor) cut(left, right int) {
	e.before, e.after = e.before[:len(e.before)-left], e.after[right:]
}

func (e *Editor) kill(left, right int) {
	if left+right > 0 {
		e.killed = e.before[len(e.before)-left:] + e.after[:right]
		e.cut(left, right)
	}
}

// up and down go through the lines of the text, and from its ends through the history.
func (e *Editor) up() {
	line := lastLine(e.before)
	if len(line) == len(e.before) || e.Recalled() && e.after == "" {
		e.recall(e.recalled + 1)
		return
	}
	e.move(-len(line) - 1)
	e.toColumn(displaywidth.String(line))
}

func (e *Editor) down() {
	rest := firstLine(e.after)
	if len(rest) == len(e.after) {
		e.recall(e.recalled - 1)
		return
	}
	column := displaywidth.String(lastLine(e.before))
	e.move(len(rest) + 1)
	e.toColumn(column)
}

func (e *Editor) toColumn(column int) {
	e.move(-len(lastLine(e.before)))
	e.move(len(displaywidth.TruncateString(firstLine(e.after), column, "")))
}

func (e *Editor) recall(back int) {
	if back < 0 || back > len(e.History.entries) {
		return
	}
	if e.recalled == 0 {
		e.draft = e.Text()
	}
	if e.before, e.after, e.recalled = e.draft, "", back; back > 0 {
		e.before = e.History.back(back)
	}
}

// search recalls the next older entry that contains what the person had typed.
func (e *Editor) search() {
	if !e.Recalled() {
		e.draft, e.recalled = e.Text(), 0
	}
	for back := e.recalled + 1; back <= len(e.History.entries); back++ {
		if strings.Contains(strings.ToLower(e.History.back(back)), strings.ToLower(e.draft)) {
			e.recall(back)
			return
		}
	}
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func firstCharacter(text string) int {
	if characters := displaywidth.StringGraphemes(text); characters.Next() {
		return len(characters.Value())
	}
	return 0
}

func lastCharacter(text string) (bytes int) {
	for characters := displaywidth.StringGraphemes(tail(text)); characters.Next(); {
		bytes = len(characters.Value())
	}
	return bytes
}

func isWordPart(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

func lastWord(text string, inWord func(rune) bool) int {
	return len(text) - len(strings.TrimRightFunc(strings.TrimRightFunc(text, func(r rune) bool { return !inWord(r) }), inWord))
}

func firstWord(text string) int {
	return len(text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(text, func(r rune) bool { return !isWordPart(r) }), isWordPart))
}
