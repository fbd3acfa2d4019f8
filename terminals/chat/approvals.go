package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools"
)

func (c *invocation) approve(ctx context.Context) (string, error) {
	return c.answer(ctx, approval.Once)
}
func (c *invocation) deny(ctx context.Context) (string, error) { return c.answer(ctx, approval.No) }

// answer needs no id when only one request is open, and that one is this chat's own.
func (c *invocation) answer(ctx context.Context, answer approval.Answer) (string, error) {
	var id int64
	for _, arg := range c.args {
		parsed, err := parseID(arg)
		switch reach := approval.Answer(strings.ToLower(arg)); {
		case err == nil && id == 0:
			id = parsed
		case answer == approval.Once && slices.Contains([]approval.Answer{approval.Once, approval.Session, approval.Always}, reach):
			answer = reach
		default:
			return "", i18n.Errorf("write /approve ID, /approve ID session, /approve ID always or /deny ID, for one request at a time")
		}
	}
	if id != 0 {
		return c.Approvals.Answer(ctx, id, answer)
	}
	requests, err := c.Approvals.Requests(ctx)
	if len(requests) == 1 && (requests[0].Chat == c.Chat || requests[0].Chat == "") {
		return c.Approvals.Answer(ctx, requests[0].ID, answer)
	}
	questions := make([]string, len(requests))
	for i, request := range requests {
		questions[i] = request.Question(c.Language)
	}
	return cmp.Or(strings.Join(questions, "\n\n"), c.T("No request is open.")), err
}

func (c *invocation) mode(ctx context.Context) (string, error) {
	choosing := len(c.args) == 1 && slices.Contains(tools.Modes, c.rest)
	if len(c.args) == 2 && c.args[0] == "revoke" {
		return c.revoke(ctx, c.args[1])
	}
	if len(c.args) > 0 && !choosing {
		return "", i18n.Errorf("write /mode revoke ID, or /mode and one of %s", strings.Join(tools.Modes, ", "))
	}
	if choosing {
		if err := c.choose(ctx, func(settings *agent.Settings) { settings.Mode = c.rest }); err != nil {
			return "", err
		}
	}
	status, err := c.Status(ctx, c.Incoming)
	session, sessionErr := c.Store.CurrentSession(ctx, c.session())
	grants, grantsErr := c.Store.Grants(ctx, session.ID)
	err = cmp.Or(err, sessionErr, grantsErr)
	text := c.T("The approval mode of this session is %s.", status.Mode)
	var items []string
	for _, grant := range grants {
		reach := c.T("this session")
		if grant.Session == 0 {
			reach = c.T("always")
		}
		items = append(items, fmt.Sprintf("%d: %s (%s)", grant.ID, strings.TrimSpace(grant.Tool+" "+grant.Scope), reach))
	}
	if len(items) > 0 {
		text += c.T(" Lasting answers, which /mode revoke ID takes back:") + "\n" + list(items, "")
	}
	return text, err
}

func (c *invocation) revoke(ctx context.Context, text string) (string, error) {
	id, err := parseID(text)
	if err != nil {
		return "", err
	}
	if found, err := c.Store.Revoke(ctx, id); err != nil || !found {
		return "", cmp.Or(err, i18n.Errorf("there is no lasting answer %d; /mode lists them", id))
	}
	return c.T("Revoked."), nil
}
