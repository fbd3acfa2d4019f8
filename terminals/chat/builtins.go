package chat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/queue"
)

const listedTimers = 50

func (c *invocation) listSkills(ctx context.Context) (string, error) {
	servers := c.Config.Get().Servers
	index := slices.IndexFunc(servers, func(s config.Server) bool { return s.Enabled && s.Kind == config.Builtin && s.Command[0] == "skill" })
	if index < 0 {
		return "", i18n.Errorf(`there are no skills without the skill server; add one with endpoint = "skill"`)
	}
	server := servers[index].Name
	if c.rest == "" {
		return c.callTool(ctx, server+".list_skills", struct{}{})
	}
	return c.callTool(ctx, server+".read_skill", map[string]string{"name": c.rest})
}

func (c *invocation) timers(ctx context.Context) (string, error) {
	if len(c.args) == 2 && c.args[0] == "cancel" {
		return c.cancelTimer(ctx, c.args[1])
	}
	if len(c.args) > 0 {
		return "", i18n.Errorf("write /timers, or /timers cancel ID")
	}
	timers, err := c.Store.Timers(ctx, "", listedTimers+1)
	var items []string
	for _, timer := range timers[:min(len(timers), listedTimers)] {
		items = append(items, fmt.Sprintf("%d, %s", timer.ID, queue.DescribeTimer(c.Language, timer)))
	}
	if len(timers) > listedTimers {
		items = append(items, c.T("Only the next %d are shown.", listedTimers))
	}
	return list(items, c.T("There are no timers.")), err
}

func (c *invocation) cancelTimer(ctx context.Context, text string) (string, error) {
	id, err := parseID(text)
	if err != nil {
		return "", err
	}
	found, err := c.Store.DeleteTimer(ctx, id, "")
	if err == nil && !found {
		err = i18n.Errorf("there is no timer %d; /timers lists them", id)
	}
	return c.T("Cancelled timer %d.", id), err
}

func (c *invocation) memory(context.Context) (string, error) {
	text, err := config.ReadText(filepath.Join(c.Config.Get().Dir, "memory.md"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(text) == "" {
		return c.T("Nothing is remembered yet."), nil
	}
	return text, err
}
