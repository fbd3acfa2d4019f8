package llm

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools"
)

// longestWait is the longest Retry-After that is waited out. It covers limits that are counted by the minute.
const longestWait = 2 * time.Minute

// takeHint notes when the provider wants the next request. body is in lower case.
func (f *failure) takeHint(header http.Header, body string) {
	f.retryAfter, f.hinted = headerHint(header)
	if !f.hinted {
		f.retryAfter, f.hinted = bodyHint(body)
	}
	if f.retryAfter > longestWait {
		f.class = exhausted
		f.remedy = i18n.Format("It asks to try again in %s, at %s.",
			f.retryAfter.Round(time.Second), time.Now().Add(f.retryAfter).Format("2006-01-02 15:04 MST"))
	}
}

func headerHint(header http.Header) (time.Duration, bool) {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	value := header.Get("Retry-After")
	if when, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(when)), true
	}
	return parseWait(value, time.Second)
}

// bodyHint reads Gemini's "retryDelay": "34s", and sentences such as "Please try again in 1.2s".
func bodyHint(body string) (time.Duration, bool) {
	for _, lead := range []string{`"retrydelay"`, "retry in ", "try again in ", "retry after "} {
		_, rest, _ := strings.Cut(body, lead)
		words := strings.FieldsFunc(tools.Clip(rest, 64), func(r rune) bool { return strings.ContainsRune(" \t\r\n\\\":,}", r) })
		if len(words) == 0 {
			continue
		}
		if wait, err := time.ParseDuration(strings.TrimSuffix(words[0], ".")); err == nil && wait >= 0 {
			return wait, true
		}
		for name, unit := range map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour} {
			if len(words) > 1 && strings.HasPrefix(words[1], name) {
				return parseWait(words[0], unit)
			}
		}
	}
	return 0, false
}

func parseWait(number string, unit time.Duration) (time.Duration, bool) {
	const year = 365 * 24 * time.Hour // keeps any number from overflowing
	if count, err := strconv.ParseFloat(number, 64); err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(year))), true
	}
	return 0, false
}
