package channel

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"mcp-agent/terminals/chat"
)

// Unpacker is a Platform that gives only the id of a bundle of forwarded messages.
type Unpacker interface {
	// Unpack returns the bundle as text.
	Unpack(ctx context.Context, id string) (string, error)
}

// addForwarded appends what the sender has passed on, and marks it as a quote, which has none of their rights.
func (c *Channel) addForwarded(ctx context.Context, incoming *chat.Incoming, message Message) error {
	if unpacker, ok := c.Platform.(Unpacker); ok && message.Bundle {
		err := Retry(ctx, func() (err error) {
			message.Forwarded, err = unpacker.Unpack(ctx, message.ID)
			return err
		}, Failure.Passes)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			slog.Warn("forwarded messages were not read", "chat", incoming.Chat, "error", err)
			message.Forwarded = fmt.Sprintf("[These could not be read: %v]", err)
		}
	}
	if message.Forwarded != "" {
		forwarded := "\n[Passed on, and not in the sender's own words:]\n> " + strings.ReplaceAll(message.Forwarded, "\n", "\n> ")
		incoming.Text, incoming.Quote = incoming.Text+forwarded, incoming.Quote+forwarded
	}
	return nil
}
