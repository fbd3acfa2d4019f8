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
	"mcp-agent/runtime/queue"
)

const listedTimers = 50

func (c *invocation) listSkills(ctx context.Context) (string, error) {
	servers := c.Config.Get().Servers
	index := slices.IndexFunc(servers, func(s config.Server) bool { return s.Enabled && s.Kind == config.Builtin && s.Command[0] == "skill" })
	if index < 0 {
		return "", errors.New(`there are no skills without the skill server; add one with endpoint = "skill"`)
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
		return "", errors.New("write /timers, or /timers cancel ID")
	}
	timers, err := c.Store.Timers(ctx, "", listedTimers+1)
	var items []string
	for i := range min(len(timers), listedTimers) {
		// Markdown would take "3. " for a list, and number it anew.
		items = append(items, strings.Replace(queue.DescribeTimers(timers[i:i+1]), ". ", ", ", 1))
	}
	if len(timers) > listedTimers {
		items = append(items, fmt.Sprintf("Only the next %d are shown.", listedTimers))
	}
	return list(items, "There are no timers."), err
}

func (c *invocation) cancelTimer(ctx context.Context, text string) (string, error) {
	id, err := parseID(text)
	if err != nil {
		return "", err
	}
	found, err := c.Store.DeleteTimer(ctx, id, "")
	if err == nil && !found {
		err = fmt.Errorf("there is no timer %d; /timers lists them", id)
	}
	return fmt.Sprintf("Cancelled timer %d.", id), err
}

func (c *invocation) memory(context.Context) (string, error) {
	text, err := config.ReadText(filepath.Join(c.Config.Get().Dir, "memory.md"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(text) == "" {
		return "Nothing is remembered yet.", nil
	}
	return text, err
}
