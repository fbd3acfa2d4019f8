package language

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Without the flag u a pattern sees code units, so that half of an emoji is a character of its own. regexp2, which
// goja uses, keeps prefixes and the keys of its table of classes as Go strings, in which every surrogate is U+FFFD.
// It then looks for the wrong prefix, and takes [\uD800-\uDBFF] and [\uDC00-\uDFFF] for one class.
//
// So a surrogate, or a class with one, gets padding: further characters, too many for a prefix and different for each
// class, which a lookahead then rules out.

// originalMark opens a group that matches nothing and holds the pattern as it was written, for RegExp's source.
const originalMark = `(?:\uFFFF\uFFFEsource`

// guardSurrogates returns a pattern that regexp2 matches rightly. changed is false if the given one will do.
func guardSurrogates(pattern []uint16, flags string) (guarded string, changed bool) {
	if strings.Contains(flags, "u") {
		return "", false
	}
	var out, class strings.Builder
	paddings := map[string]string{}
	inClass, found := false, false
	for rest := pattern; len(rest) > 0; {
		text, surrogate, size := patternAtom(rest)
		rest, found = rest[size:], found || surrogate
		switch {
		case !inClass && text == "[":
			inClass = true
		case inClass && text != "]", surrogate:
			class.WriteString(text)
		case !inClass:
			out.WriteString(text)
			continue
		default:
			inClass = false
		}
		if !inClass {
			if found {
				out.WriteString(padClass(class.String(), paddings))
			} else {
				out.WriteString("[" + class.String() + "]")
			}
			class.Reset()
			found = false
		}
	}
	if len(paddings) == 0 || inClass {
		return "", false
	}
	out.WriteString(originalMark)
	for _, unit := range pattern {
		fmt.Fprintf(&out, "%04x", unit)
	}
	return out.String() + "){0}", true
}

// patternAtom reads one character or escape. It writes a surrogate as an escape, which a Go string can hold.
func patternAtom(pattern []uint16) (text string, surrogate bool, size int) {
	unit, size := rune(pattern[0]), 1
	if unit == '\\' && len(pattern) > 1 {
		unit, size, text = rune(pattern[1]), 2, `\`
		if unit == 'u' && len(pattern) >= 6 {
			if code, err := strconv.ParseUint(string(utf16.Decode(pattern[2:6])), 16, 16); err == nil && utf16.IsSurrogate(rune(code)) {
				unit, size = rune(code), 6
			}
		}
	}
	if utf16.IsSurrogate(unit) {
		return fmt.Sprintf(`\u%04X`, unit), true, size
	}
	return text + string(unit), false, size
}

// padClass returns a group that matches what [members] does.
func padClass(members string, paddings map[string]string) string {
	if paddings[members] == "" {
		// These characters have no case. There are some on each side of the surrogates, since a class may cover one side.
		count := 32 + len(paddings)
		paddings[members] = fmt.Sprintf(`\uAC00-\u%04X\uE100-\u%04X`, 0xAC00+count, 0xE100+count)
	}
	padding := paddings[members]
	negation, rest := "", members
	if after, negated := strings.CutPrefix(members, "^"); negated {
		negation, rest = "^", after
	}
	if strings.HasPrefix(rest, "-") {
		rest = `\` + rest
	}
	return fmt.Sprintf(`(?:(?![%[1]s])[%[2]s%[1]s%[3]s]|(?=[%[1]s])[%[4]s])`, padding, negation, rest, members)
}

// unguardedPattern returns the pattern from which guardSurrogates made this one, if it did.
func unguardedPattern(guarded string) (pattern []uint16, ok bool) {
	_, digits, ok := strings.Cut(guarded, originalMark)
	for ; len(digits) >= 4; digits = digits[4:] {
		unit, err := strconv.ParseUint(digits[:4], 16, 16)
		if err != nil {
			break
		}
		pattern = append(pattern, uint16(unit))
	}
	return pattern, ok
}
