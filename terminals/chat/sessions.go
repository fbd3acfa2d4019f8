package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	listedSessions = 20
	untitled       = i18n.Text("(empty)")
)

func (c *invocation) startSession(ctx context.Context) (string, error) {
	name := c.session()
	c.Agent.Stop(name)
	_, err := c.Store.AddSession(ctx, name, !c.Owner, store.Now())
	return c.T("Started a new session."), err
}

func (c *invocation) listSessions(ctx context.Context) (string, error) {
	sessions, err := c.Store.NamedSessions(ctx, c.session(), listedSessions)
	items := make([]string, len(sessions))
	for i, session := range sessions {
		items[i] = fmt.Sprintf("%d, %s: %s", session.ID, session.Updated.Time().In(c.Config.Get().Agent.Location).Format("2006-01-02 15:04"), cmp.Or(session.Title, untitled.In(c.Language)))
		if i == 0 {
			items[i] += c.T(" (current)")
		}
	}
	return list(items, c.T("There are no sessions yet.")), err
}

func (c *invocation) resume(ctx context.Context) (string, error) {
	if len(c.args) != 1 {
		sessions, err := c.listSessions(ctx)
		return sessions + "\n\n" + c.T("Choose one with /resume ID."), err
	}
	id, err := parseID(c.args[0])
	if err != nil {
		return "", err
	}
	session, err := c.Store.Session(ctx, id)
	if session.ID == 0 || session.Guest {
		return "", cmp.Or(err, i18n.Errorf("there is no session %d of yours; /sessions lists them", id))
	}
	err = c.Store.ResumeSession(ctx, id, c.session())
	c.Stop(c.Incoming)
	return c.T("Back in session %d: %s", id, cmp.Or(session.Title, untitled.In(c.Language))), err
}

func (c *invocation) stop(ctx context.Context) (string, error) {
	switch {
	case c.Stop(c.Incoming):
		return "", nil // the turn itself says that it stopped
	case c.Queue.StopChat(ctx, c.Chat, c.Sender, c.Owner):
		return c.T("Stopped."), nil
	}
	return c.T("Nothing is running."), nil
}

func (c *invocation) goOn(ctx context.Context) (_ string, err error) {
	message := c.Incoming
	message.Text, message.Session = c.T("Continue."), cmp.Or(c.rest, message.Session)
	if session, err := c.Store.CurrentSession(ctx, c.Session(message)); session.ID == 0 {
		return "", cmp.Or(err, i18n.Errorf("there is nothing to go on with"))
	}
	c.receipt, err = c.accept(ctx, events.ChatMessage, message)
	return "", err
}

func (c *invocation) retry(ctx context.Context) (string, error) {
	session, err := c.Store.CurrentSession(ctx, c.session())
	if err != nil {
		return "", err
	}
	asked, err := c.Store.LastAsked(ctx, session.ID)
	message := c.Incoming
	message.Message = events.Message{}
	if asked.Type == "" || asked.Data.Decode(&message.Message) != nil {
		return "", cmp.Or(err, i18n.Errorf("there is nothing to ask again"))
	}
	message.Session, message.Retry = c.Incoming.Session, true
	c.receipt, err = c.accept(ctx, asked.Type, message)
	return "", err
}

func (c *invocation) compact(ctx context.Context) (string, error) {
	compacted, err := c.Agent.Compact(ctx, c.session())
	switch {
	case errors.Is(err, tools.ErrStopped):
		return c.T("Stopped."), nil
	case !compacted:
		return c.T("There is nothing to summarise."), err
	}
	return c.T("Summarised the conversation. The whole of it stays in the store."), nil
}

func (c *invocation) model(ctx context.Context) (string, error) {
	choices := strings.Join(c.arguments("model"), ", ")
	switch len(c.args) {
	case 0:
		status, err := c.Status(ctx, c.Incoming)
		return c.T("This session uses %s. Choose with /model and a model's name, or one of: %s", status.Model, choices), err
	case 1:
		err := c.choose(ctx, func(settings *agent.Settings) {
			if settings.Model = c.rest; c.rest == "default" {
				settings.Model = ""
			}
		})
		status, readErr := c.Status(ctx, c.Incoming)
		return c.T("This session uses %s.", status.Model), errors.Join(err, readErr)
	}
	return "", i18n.Errorf("write /model and one name: a model's, or one of: %s", choices)
}

func (c *invocation) usage(ctx context.Context) (string, error) {
	today, err := c.Agent.UsageToday(ctx)
	session, sessionErr := c.Store.CurrentSession(ctx, c.session())
	spend, spendErr := c.Store.SessionSpend(ctx, session.ID)
	unattended := c.T("Unattended today: %d of %d tokens", today.UnattendedTokens, c.Config.Get().Policy.DailyTokens)
	if limit := c.Config.Get().Policy.DailyCost; limit != nil {
		unattended += c.T(", %s of %s", store.Spend{Cost: today.UnattendedCost}.Dollars(), store.Spend{Cost: *limit}.Dollars())
	}
	return list([]string{
		withCost(c.T("This session: %d tokens in, %d out", session.PromptTokens, session.CompletionTokens), spend),
		withCost(c.T("Today: %d tokens in %s", today.Tokens, plural(today.Calls, c.T("1 model call"), c.T("%d model calls", today.Calls))),
			store.Spend{Calls: today.Calls, Cost: today.Cost, Unpriced: today.Unpriced}),
		unattended,
	}, ""), errors.Join(err, sessionErr, spendErr)
}

// withCost adds the dollars to a line, if they are known.
func withCost(line string, spend store.Spend) string {
	if spend.Calls == 0 || spend.Dollars() == "" {
		return line
	}
	return line + ", " + spend.Dollars()
}
