package memory

import (
	"context"
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	maxHits = 10
	// excerptBytes is how much of a long message is shown, around its first match.
	excerptBytes = 600
)

// Search finds past messages, best first.
type Search func(ctx context.Context, query string, limit int) ([]store.Hit, error)

func (s *server) recall(ctx context.Context, args struct{ Query string }) (tools.Result, error) {
	hits, err := s.search(ctx, args.Query, maxHits)
	if len(hits) == 0 {
		return tools.Textf("No past conversation has those words."), err
	}
	lines := make([]string, len(hits))
	for i, hit := range hits {
		when := hit.Time.Time().In(s.config.Agent.Location).Format(time.DateTime)
		lines[i] = fmt.Sprintf("[%s, session %d] %s: %s", when, hit.Session, hit.Role, excerpt(hit.Text, args.Query))
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, err
}

func excerpt(text, query string) string {
	if text = strings.Join(strings.Fields(text), " "); len(text) <= excerptBytes {
		return text
	}
	if before := tools.Clip(text, max(firstMatch(text, query)-excerptBytes/3, 0)); before != "" {
		text = "…" + text[len(before):]
	}
	if len(text) > excerptBytes {
		text = tools.Clip(text, excerptBytes) + "…"
	}
	return text
}

// firstMatch finds a word of the query, or else two characters of one, which is how Chinese is searched.
func firstMatch(text, query string) int {
	text = strings.ToLower(text)
	words := strings.Fields(strings.ToLower(query))
	runes := []rune(query)
	for i := 1; i < len(runes); i++ {
		if pair := string(runes[i-1 : i+1]); len(pair) > 4 {
			words = append(words, pair)
		}
	}
	for _, word := range words {
		if at := strings.Index(text, word); at >= 0 {
			return at
		}
	}
	return 0
}
