package outbox

import (
	"context"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// digestBytes is how much held text goes into one digest. A longer text has one to itself.
const digestBytes = 16 << 10

// sendsSpent reports whether a handler has had its hourly_sends in the last hour.
func (o *Outbox) sendsSpent(ctx context.Context, handler string) (bool, error) {
	sends, err := o.store.RecentSends(ctx, handler, o.now())
	return sends >= o.config.Get().Policy.HourlySends, err
}

// releaseDigests turns a handler's held sends into digests, when its hour has room again or they are an hour old.
func (o *Outbox) releaseDigests(ctx context.Context) error {
	all, err := o.store.AllHeld(ctx)
	for _, held := range all {
		write := func(texts []string) string { return digest(o.Language(held.Chat), texts) }
		spent, err := o.sendsSpent(ctx, held.Handler)
		for more := !spent || held.Since.Add(store.SendWindow) <= o.now(); more && err == nil; {
			more, err = o.store.DigestHeld(ctx, held, digestBytes, write, o.now())
		}
		if err != nil {
			return err
		}
	}
	return err
}

func digest(language i18n.Language, texts []string) string {
	lines := []string{language.T("%d messages were held back by hourly_sends:", len(texts))}
	if len(texts) == 1 {
		lines[0] = language.T("1 message was held back by hourly_sends:")
	}
	for _, text := range texts {
		if strings.Contains(text, "\n") { // in a list, its Markdown would break
			lines = append(lines, "\n"+text+"\n")
		} else {
			lines = append(lines, "- "+text)
		}
	}
	return strings.Join(lines, "\n")
}
