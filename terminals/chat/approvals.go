package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

func (c *invocation) approve(context.Context) (string, error) { return c.answer(approval.Once) }
func (c *invocation) deny(context.Context) (string, error)    { return c.answer(approval.No) }

// answer needs no id when only one request is open, and that one is this chat's own.
func (c *invocation) answer(answer approval.Answer) (string, error) {
	var id int64
	for _, arg := range c.args {
		parsed, err := parseID(arg)
		switch reach := approval.Answer(strings.ToLower(arg)); {
		case err == nil && id == 0:
			id = parsed
		case answer == approval.Once && slices.Contains([]approval.Answer{approval.Once, approval.Session, approval.Always}, reach):
			answer = reach
		default:
			return "", errors.New("write /approve ID, /approve ID session, /approve ID always or /deny ID, for one request at a time")
		}
	}
	if id != 0 {
		return c.Desk.Answer(id, answer)
	}
	requests, err := c.Desk.Requests()
	if len(requests) == 1 && (requests[0].Chat == c.Chat || requests[0].Chat == "") {
		return c.Desk.Answer(requests[0].ID, answer)
	}
	questions := make([]string, len(requests))
	for i, request := range requests {
		questions[i] = request.Question()
	}
	return cmp.Or(strings.Join(questions, "\n\n"), "No request is open."), err
}

func (c *invocation) mode(context.Context) (string, error) {
	choosing := len(c.args) == 1 && slices.Contains(tools.Modes, c.rest)
	if len(c.args) == 2 && c.args[0] == "revoke" {
		return c.revoke(c.args[1])
	}
	if len(c.args) > 0 && !choosing {
		return "", errors.New("write /mode revoke ID, or /mode and one of " + strings.Join(tools.Modes, ", "))
	}
	if choosing {
		if err := c.choose(func(settings *agent.Settings) { settings.Mode = c.rest }); err != nil {
			return "", err
		}
	}
	status, err := c.Status(c.Incoming)
	text, name := "The approval mode of this session is "+status.Mode+".", c.session()
	var items []string
	err = errors.Join(err, c.Store.Write(func(tx *store.Tx) {
		session, _ := tx.CurrentSession(name)
		for _, grant := range tx.Grants(session.ID) {
			reach := "this session"
			if grant.Session == 0 {
				reach = "always"
			}
			items = append(items, fmt.Sprintf("%d: %s (%s)", grant.ID, strings.TrimSpace(grant.Tool+" "+grant.Scope), reach))
		}
	}))
	if len(items) > 0 {
		text += " Lasting answers, which /mode revoke ID takes back:\n" + list(items, "")
	}
	return text, err
}

func (c *invocation) revoke(text string) (string, error) {
	id, err := parseID(text)
	if err != nil {
		return "", err
	}
	var found bool
	if err := c.Store.Commit(func(tx *store.Tx) { found = tx.Revoke(id) }); err != nil || !found {
		return "", cmp.Or(err, fmt.Errorf("there is no lasting answer %d; /mode lists them", id))
	}
	return "Revoked.", nil
}
