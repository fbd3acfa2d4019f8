package feishu

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/terminals/channel"
)

// Unpack reads a bundle of forwarded messages. One call has them all, those of inner bundles too.
func (a *App) Unpack(ctx context.Context, id string) (string, error) {
	var bundle struct {
		Items []struct {
			ID       string `json:"message_id"`
			Type     string `json:"msg_type"`
			Created  string `json:"create_time"`
			Sender   struct{ ID string }
			Body     struct{ Content string }
			Mentions []struct{ Key, Name, ID string }
		}
	}
	if err := a.call(ctx, channel.Get("/im/v1/messages/"+url.PathEscape(id)), &bundle); err != nil {
		return "", err
	}
	type line struct{ created, text string }
	var lines []line
	for _, item := range bundle.Items {
		if item.Type == typeBundle {
			continue
		}
		inner := message{Type: item.Type, Content: item.Body.Content}
		for _, one := range item.Mentions {
			inner.Mentions = append(inner.Mentions, mention{one.Key, one.Name, user{one.ID}})
		}
		read := inner.read("", "no bot")
		parts := []string{strings.TrimSpace(read.Text + read.Forwarded)}
		for _, media := range read.Media { // which Feishu does not hand out
			parts = append(parts, "["+media.Name+", not available]")
		}
		lines = append(lines, line{item.Created, item.Sender.ID + ": " + cmp.Or(strings.TrimSpace(strings.Join(parts, " ")), "["+item.Type+"]")})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return strings.Compare(a.created, b.created) })
	texts := make([]string, len(lines))
	for i, one := range lines {
		texts[i] = one.text
	}
	return strings.Join(texts, "\n"), nil
}

const typeBundle = "merge_forward"

// cardWords returns what a card, poll, task or invitation shows, in order. Their layouts are many, but the fields
// that hold words are few.
func cardWords(card string) string {
	const deepest = 32
	var words []string
	var visit func(value gjson.Result, key string, depth int)
	visit = func(value gjson.Result, key string, depth int) {
		switch {
		case value.Type == gjson.JSON && depth < deepest:
			value.ForEach(func(name, inner gjson.Result) bool {
				visit(inner, cmp.Or(name.Str, key), depth+1)
				return true
			})
		case value.Str != "" && slices.Contains([]string{"title", "text", "content", "href", "summary", "topic", "options"}, key):
			words = append(words, value.Str)
		}
	}
	visit(gjson.Parse(card), "", 0)
	return strings.Join(words, "\n")
}
