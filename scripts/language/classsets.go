package language

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The properties of strings. Emoji are known by their shape, as in Unicode's report 51, and not by the list of those in use.
const (
	pictureEmoji  = `(?:(?!\p{Regional_Indicator})\p{Emoji_Presentation})`
	basicEmoji    = `(?:(?![#*0-9]|\p{Emoji_Presentation})\p{Emoji}\uFE0F|` + pictureEmoji + `)`
	modifiedEmoji = `\p{Emoji_Modifier_Base}\p{Emoji_Modifier}`
	joinedEmoji   = `(?:` + modifiedEmoji + `|` + basicEmoji + `)(?:\u200D(?:` + modifiedEmoji + `|` + basicEmoji + `))+`
	taggedEmoji   = `\u{1F3F4}[\u{E0020}-\u{E007E}]+\u{E007F}`
	flagEmoji     = `\p{Regional_Indicator}{2}`
	keycapEmoji   = `[#*0-9]\uFE0F\u20E3`
	noCharacter   = "[]"
)

// classSet is a pattern for its single characters, and those for its strings.
type classSet struct {
	chars   string
	strings []string
}

func propertyOfStrings(name string) (classSet, bool) {
	set, found := map[string]classSet{
		"{Basic_Emoji}":                 {pictureEmoji, []string{basicEmoji}},
		"{Emoji_Keycap_Sequence}":       {noCharacter, []string{keycapEmoji}},
		"{RGI_Emoji_Flag_Sequence}":     {noCharacter, []string{flagEmoji}},
		"{RGI_Emoji_Modifier_Sequence}": {noCharacter, []string{modifiedEmoji}},
		"{RGI_Emoji_Tag_Sequence}":      {noCharacter, []string{taggedEmoji}},
		"{RGI_Emoji_ZWJ_Sequence}":      {noCharacter, []string{joinedEmoji}},
		"{RGI_Emoji}":                   {pictureEmoji, []string{"(?:" + strings.Join([]string{joinedEmoji, taggedEmoji, flagEmoji, keycapEmoji, modifiedEmoji, basicEmoji}, "|") + ")"}},
	}[name]
	return set, found
}

// pattern tries the longest strings first, and the empty one last.
func (s classSet) pattern() string {
	choices := append(slices.DeleteFunc(slices.Clone(s.strings), func(text string) bool { return text == "" }), s.chars)
	slices.SortStableFunc(choices[:len(choices)-1], func(a, b string) int { return strings.Count(b, "[") - strings.Count(a, "[") })
	if slices.Contains(s.strings, "") {
		choices = append(choices, "")
	}
	return "(?:" + strings.Join(choices, "|") + ")"
}

func (s classSet) with(other classSet) classSet {
	if s.chars != noCharacter {
		other.chars = s.chars + "|" + other.chars
	}
	return classSet{other.chars, slices.Concat(s.strings, other.strings)}
}

// narrowed is the intersection for "&&", and the difference for "--".
func (s classSet) narrowed(operator string, other classSet) classSet {
	both, ahead := operator == "&&", "(?!"
	if both {
		ahead = "(?="
	}
	result := classSet{chars: ahead + other.chars + ")(?:" + s.chars + ")"}
	for _, text := range s.strings {
		switch listed := slices.Contains(other.strings, text); {
		case listed == both && (listed || text == "" || len(other.strings) == 0):
			result.strings = append(result.strings, text)
		case !listed && text != "" && len(other.strings) > 0: // a property may hold it
			result.strings = append(result.strings, ahead+classSet{noCharacter, other.strings}.pattern()+")"+text)
		}
	}
	return result
}

var setTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\[pPqu]\{(?:\\u\{\w*\}|\\.|[^}\\])*\}|\\u[dD][89abAB]..\\u[dD]...|\\u....|\\x..|\\c.|\\.|--|&&|\[\^|.`)
})

// setReader keeps the first problem that it meets, and then reads nothing more.
type setReader struct {
	tokens  []string
	problem string
}

// WithoutClassSets writes a pattern of the flag v for the flag u, with alternatives and lookaheads.
// problem is the message of a SyntaxError, or empty.
func WithoutClassSets(pattern string) (plain, problem string) {
	r := setReader{tokens: setTokens().FindAllString(pattern, -1)}
	var out strings.Builder
	for r.peek() != "" {
		if token := r.peek(); token[0] == '[' || isPropertyEscape(token) {
			out.WriteString(r.operand().pattern())
		} else {
			out.WriteString(r.take())
		}
	}
	if r.problem != "" {
		return "", fmt.Sprintf("Invalid regular expression: /%s/v: %s", pattern, r.problem)
	}
	return out.String(), ""
}

func isPropertyEscape(token string) bool {
	return strings.HasPrefix(token, `\p{`) || strings.HasPrefix(token, `\P{`)
}

func (r *setReader) peek() string {
	if len(r.tokens) == 0 {
		return ""
	}
	return r.tokens[0]
}

func (r *setReader) take() string {
	token := r.peek()
	r.tokens = r.tokens[min(1, len(r.tokens)):]
	return token
}

func (r *setReader) fail(problem string) classSet {
	if r.tokens = nil; r.problem == "" {
		r.problem = problem
	}
	return classSet{chars: noCharacter}
}

func (r *setReader) operand() classSet {
	token := r.take()
	switch {
	case token == "":
		return r.fail("Unterminated character class")
	case token[0] == '[':
		return r.class(token == "[^")
	case strings.ContainsAny(token[:1], "]()/{}|-"), token == "&&", token == r.peek() && strings.ContainsAny(token[:1], "!#$%*+,.:;<=>?@^`~"):
		return r.fail("Invalid character in character class")
	case strings.HasPrefix(token, `\q{`) && strings.HasSuffix(token, "}"):
		return listedStrings(token[len(`\q{`) : len(token)-1])
	case isPropertyEscape(token):
		if set, found := propertyOfStrings(token[2:]); found && token[1] == 'P' {
			return r.fail("Invalid property name")
		} else if found {
			return set
		}
	case r.peek() == "-":
		return classSet{chars: "[" + asMember(token) + r.take() + asMember(r.take()) + "]"}
	}
	return classSet{chars: "[" + asMember(token) + "]"}
}

// asMember allows for the flag u, which takes fewer escapes.
func asMember(token string) string {
	if token == "^" || len(token) == 2 && token[0] == '\\' && strings.ContainsAny(token[1:], "&!#%,:;<=>@`~") {
		return fmt.Sprintf(`\x%02x`, token[len(token)-1])
	}
	return token
}

func listedStrings(list string) classSet {
	set := classSet{chars: noCharacter}
	var classes []string
	for _, token := range append(setTokens().FindAllString(list, -1), "|") {
		switch {
		case token != "|":
			classes = append(classes, "["+asMember(token)+"]")
			continue
		case len(classes) == 1:
			set = set.with(classSet{chars: classes[0]})
		default:
			set.strings = append(set.strings, strings.Join(classes, ""))
		}
		classes = nil
	}
	return set
}

func (r *setReader) class(negated bool) classSet {
	set := classSet{chars: noCharacter}
	if r.peek() != "]" {
		set = r.operand()
	}
	if operator := r.peek(); operator == "--" || operator == "&&" {
		for r.peek() == operator {
			set = set.narrowed(r.take(), r.operand())
		}
	} else {
		for r.peek() != "]" && r.problem == "" {
			set = set.with(r.operand())
		}
	}
	switch {
	case r.take() != "]":
		return r.fail("Invalid set operation in character class")
	case !negated:
		return set
	case len(set.strings) > 0:
		return r.fail("Negated character class may contain strings")
	}
	return classSet{chars: "(?!" + set.chars + ")[^]"}
}
