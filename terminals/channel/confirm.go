package channel

import (
	"context"

	"mcp-agent/terminals/chat"
)

// Confirmer is a Platform on which some of the owner's slash commands need more than the owner's name.
type Confirmer interface {
	// Confirm returns the command to run, or else the refusal to answer with.
	Confirm(ctx context.Context, command string) (confirmed, refusal string, err error)
}

func (c *Channel) confirm(ctx context.Context, command *chat.Incoming) (refusal string, err error) {
	if confirmer, ok := c.Platform.(Confirmer); ok && command.Owner {
		command.Text, refusal, err = confirmer.Confirm(ctx, command.Text)
	}
	return refusal, err
}
