package email

import (
	"regexp"
	"strings"
	"sync"
)

// words are a mail's text, by who wrote it. No standard marks that, so it goes by the habits of mail programs.
type words struct {
	own, others string
	// needed is set if others is more than the thread so far: a forward, or the lines that own answers one by one.
	needed bool
}

const forwardWords = `forwarded|转发|轉寄|転送|weitergeleitet|transféré|reenviado|encaminhad|inoltrato|пересыла|пересланн`

var (
	// A divider stands above an earlier mail, as in "-----Original Message-----" or "---- 回复的原邮件 ----".
	divider = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(-{3,}.{0,20}(origin|ursprüngliche|原始邮件|原邮件|` + forwardWords + `).{0,20}-{3,}|begin forwarded message:)$`)
	})
	forwardDivider = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + forwardWords) })
	// A field is a line of an earlier mail's header, as in "From: Ann" or "**发件人：** Ann".
	field     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\**\pL[\pL -]{0,20}[:：]`) })
	fromField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\**(from|von|de|da|van|от|发件人|寄件者|差出人|보낸 사람) ?[:：]`)
	})
	// A mailField tells such a header from a list like "From: Paris", "To: Rome".
	mailField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\w@\w|^\**(subject|betreff|objet|asunto|assunto|oggetto|onderwerp|тема|主题|主旨|件名|제목) ?[:：]`)
	})
	// An attribution is the line above a quote, as in "On 4 Jan 2027, Ann wrote:". It has a time or a year.
	attribution = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)(\d:\d\d|\b20\d\d).*[:：]$`) })
)

// separate takes a mail's text apart. forward is set if its subject calls it one.
func separate(text string, forward bool) (w words) {
	lines := strings.Split(text, "\n")
	end := historyStart(lines)
	var own, others []string
	quoting, signed := false, false
	for _, line := range lines[:end] {
		line = strings.TrimRight(line, " \t")
		if strings.HasPrefix(strings.TrimSpace(line), ">") {
			if !quoting {
				own = withoutAttribution(own)
			}
			others, quoting = append(others, line), true
			continue
		}
		// Words below a quote answer it, unless they are the signature.
		quoting, signed = quoting && line == "", signed || line == "--"
		w.needed = w.needed || len(others) > 0 && line != "" && !signed
		own = append(own, line)
	}
	if end < len(lines) {
		w.needed = w.needed || forwardDivider().MatchString(lines[end]) && divider().MatchString(strings.TrimSpace(lines[end]))
	}
	w.own = strings.TrimSpace(strings.Join(own, "\n"))
	w.others = strings.TrimSpace(strings.Join(append(others, lines[end:]...), "\n"))
	if forward && w.others == "" { // there is no telling where it begins
		w.own, w.others = "", w.own
	}
	w.needed = w.needed || forward
	return w
}

// historyStart returns the line from which on all is an earlier mail, or else the number of lines.
func historyStart(lines []string) int {
	previous := -1 // the last line that is not blank
	for i, line := range lines {
		line = strings.TrimSpace(line)
		switch {
		case line == "":
			continue
		case divider().MatchString(line):
			return i
		case fromField().MatchString(line) && beginsHeader(lines[i:]):
			if previous >= 0 && strings.Trim(lines[previous], "_-* ") == "" { // the rule above it
				return previous
			}
			return i
		}
		previous = i
	}
	return len(lines)
}

// beginsHeader reports whether the first lines that are not blank are three or more fields of a mail's header.
func beginsHeader(lines []string) bool {
	const longest = 16
	fields, ofMail := 0, false
	for _, line := range lines[:min(len(lines), longest)] {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if !field().MatchString(line) {
			break
		}
		fields, ofMail = fields+1, ofMail || mailField().MatchString(line)
	}
	return fields >= 3 && ofMail
}

// withoutAttribution drops the attribution that ends the lines above a quote. It may be wrapped once.
func withoutAttribution(lines []string) []string {
	end := len(lines)
	for end > 0 && lines[end-1] == "" {
		end--
	}
	if end >= 1 && attribution().MatchString(lines[end-1]) {
		return lines[:end-1]
	}
	if end >= 2 && attribution().MatchString(lines[end-2]+lines[end-1]) && strings.Contains(lines[end-2]+lines[end-1], "@") {
		return lines[:end-2]
	}
	return lines
}
