package agent

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// NoReply is the answer by which the model keeps quiet about an event.
const NoReply = "NO_REPLY"

// noReplyToken matches NoReply in any case, with the Markdown, quotes or brackets that models put around it.
var noReplyToken = sync.OnceValue(func() *regexp.Regexp {
	const wrapping = "*_`~\"'“”‘’「」『』【】"
	return regexp.MustCompile(`[` + wrapping + `\[(<{]*(?i:NO\\?_REPLY)[` + wrapping + `\])>}]*`)
})

// StripNoReply returns what the owner is to hear of the answer to an event. That is nothing if NoReply begins or ends
// the answer as a sentence of its own, however the model explains it. Elsewhere only the token is taken out.
func StripNoReply(answer string) string {
	if rest, silent := CutNoReply(answer); !silent {
		return rest
	}
	return ""
}

// CutNoReply returns an answer's words without NoReply, and reports whether the token was the model's verdict.
func CutNoReply(answer string) (rest string, silent bool) {
	var kept strings.Builder
	from := 0
	for _, span := range noReplyToken().FindAllStringIndex(answer, -1) {
		before, after := answer[:span[0]], answer[span[1]:]
		if isPartOfName(before, after) {
			continue
		}
		if !hasWords(before) && (!hasWords(after) || startsSentence(after)) || !hasWords(after) && endsSentence(before) {
			silent = true
		}
		kept.WriteString(strings.TrimSuffix(answer[from:span[0]], " "))
		from = span[1]
	}
	if rest = strings.TrimSpace(kept.String() + answer[from:]); silent && !hasWords(rest) {
		rest = ""
	}
	return rest, silent
}

// isPartOfName spares an address such as no_reply@example.com, and a longer identifier.
func isPartOfName(before, after string) bool {
	inName := func(b byte) bool { return b < unicode.MaxASCII && (b == '@' || hasWords(string(b))) }
	return before != "" && inName(before[len(before)-1]) || after != "" && inName(after[0])
}

func hasWords(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

const sentenceBreaks = "\n.!:-–—(。！：（"

func startsSentence(after string) bool {
	after = strings.TrimLeft(after, " \t\r")
	return strings.IndexAny(after, sentenceBreaks) == 0
}

func endsSentence(before string) bool {
	before = strings.TrimRight(before, " \t#>")
	return strings.TrimRight(before, sentenceBreaks) != before
}
