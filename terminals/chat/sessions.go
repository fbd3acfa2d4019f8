package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	listedSessions = 20
	untitled       = "(empty)"
)

func (c *invocation) startSession(context.Context) (string, error) {
	name := c.session()
	c.Agent.Stop(name)
	return "Started a new session.", c.Store.Write(func(tx *store.Tx) { tx.AddSession(name, !c.Owner, store.Now()) })
}

func (c *invocation) listSessions(context.Context) (string, error) {
	var items []string
	err := c.Store.Write(func(tx *store.Tx) {
		current, _ := tx.CurrentSession(c.session())
		for _, session := range tx.NamedSessions(c.session(), listedSessions) {
			item := fmt.Sprintf("%d, %s: %s", session.ID, session.Updated.Time().In(c.Config.Agent.Location).Format("2006-01-02 15:04"), cmp.Or(session.Title, untitled))
			if session.ID == current.ID {
				item += " (current)"
			}
			items = append(items, item)
		}
	})
	return list(items, "There are no sessions yet."), err
}

func (c *invocation) resume(ctx context.Context) (string, error) {
	if len(c.args) != 1 {
		sessions, err := c.listSessions(ctx)
		return sessions + "\n\nChoose one with /resume ID.", err
	}
	id, err := parseID(c.args[0])
	if err != nil {
		return "", err
	}
	var session store.Session
	var usable bool
	err = c.Store.Write(func(tx *store.Tx) {
		if session, usable = tx.Session(id); usable && !session.Guest {
			tx.ResumeSession(id, c.session())
		}
	})
	if !usable || session.Guest {
		return "", cmp.Or(err, fmt.Errorf("there is no session %d of yours; /sessions lists them", id))
	}
	c.Stop(c.Incoming)
	return fmt.Sprintf("Back in session %d: %s", id, cmp.Or(session.Title, untitled)), err
}

func (c *invocation) stop(context.Context) (string, error) {
	switch {
	case c.Stop(c.Incoming):
		return "", nil // the turn itself says that it stopped
	case c.Inbox.StopChat(c.Chat, c.Sender, c.Owner):
		return "Stopped.", nil
	}
	return "Nothing is running.", nil
}

func (c *invocation) goOn(context.Context) (_ string, err error) {
	message := c.Incoming
	message.Text, message.Session = "Continue.", cmp.Or(c.rest, message.Session)
	found := false
	if err := c.Store.Write(func(tx *store.Tx) { _, found = tx.CurrentSession(c.Session(message)) }); err != nil || !found {
		return "", cmp.Or(err, errors.New("there is nothing to go on with"))
	}
	c.receipt, err = c.accept(inbox.ChatMessage, message)
	return "", err
}

func (c *invocation) compact(ctx context.Context) (string, error) {
	compacted, err := c.Agent.Compact(ctx, c.session())
	switch {
	case errors.Is(err, tools.ErrStopped):
		return "Stopped.", nil
	case !compacted:
		return "There is nothing to summarise.", err
	}
	return "Summarised the conversation. The whole of it stays in the store.", nil
}

func (c *invocation) model(context.Context) (string, error) {
	choices := strings.Join(c.arguments("model"), ", ")
	switch len(c.args) {
	case 0:
		status, err := c.Status(c.Incoming)
		return "This session uses " + status.Model + ". Choose with /model and a model's name, or one of: " + choices, err
	case 1:
		err := c.choose(func(settings *agent.Settings) {
			if settings.Model = c.rest; c.rest == "default" {
				settings.Model = ""
			}
		})
		status, readErr := c.Status(c.Incoming)
		return "This session uses " + status.Model + ".", errors.Join(err, readErr)
	}
	return "", errors.New("write /model and one name: a model's, or one of: " + choices)
}

func (c *invocation) usage(ctx context.Context) (string, error) {
	var session store.Session
	today, err := c.Agent.UsageToday(ctx)
	err = errors.Join(err, c.Store.Write(func(tx *store.Tx) { session, _ = tx.CurrentSession(c.session()) }))
	return list([]string{
		fmt.Sprintf("This session: %d tokens in, %d out", session.PromptTokens, session.CompletionTokens),
		fmt.Sprintf("Today: %d tokens in %s", today.Tokens, count(today.Calls, "model call")),
		fmt.Sprintf("Unattended today: %d of %d tokens", today.UnattendedTokens, c.Config.Policy.DailyTokens),
	}, ""), err
}
