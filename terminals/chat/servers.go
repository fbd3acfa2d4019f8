package chat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const listedTimers = 50

func (c *invocation) listTools(context.Context) (string, error) {
	var items []string
	for _, tool := range c.Hub.Catalog().Tools {
		if (c.rest == "" || c.rest == tool.Server) && !c.Hub.Denies(tool.FullName) {
			items = append(items, fmt.Sprintf("`%s` %s", tool.FullName, tool.Summary()))
		}
	}
	return list(items, "There are no tools."), nil
}

func (c *invocation) servers(context.Context) (string, error) {
	catalog := c.Hub.Catalog()
	switching := len(c.args) > 0
	if switching && (len(c.args) != 2 || c.args[0] != "on" && c.args[0] != "off" ||
		!slices.ContainsFunc(catalog.Servers, func(s tools.Server) bool { return s.Name == c.args[1] })) {
		return "", errors.New("write /mcp on SERVER or /mcp off SERVER; /mcp alone lists the servers")
	}
	session, err := c.Agent.Choose(c.session(), func(settings *agent.Settings) {
		if switching {
			settings.Off = slices.DeleteFunc(settings.Off, func(name string) bool { return name == c.args[1] })
			if c.args[0] == "off" {
				settings.Off = append(settings.Off, c.args[1])
			}
		}
	})
	var items []string
	for _, server := range catalog.Servers {
		state := fmt.Sprintf("%d tools", len(server.Tools))
		if slices.Contains(agent.SettingsOf(session).Off, server.Name) {
			state = "off in this session"
		} else if server.Err != nil {
			state = config.Redact(server.Err.Error(), c.Config.Secrets())
		}
		items = append(items, server.Name+": "+state)
	}
	return list(items, "There are no servers."), err
}

func (c *invocation) skills(ctx context.Context) (string, error) {
	index := slices.IndexFunc(c.Config.Servers, func(s config.Server) bool { return s.Enabled && s.Kind == config.Builtin && s.Command[0] == "skill" })
	if index < 0 {
		return "", errors.New(`there are no skills without the skill server; add one with endpoint = "skill"`)
	}
	server := c.Config.Servers[index].Name
	if c.rest == "" {
		return c.callTool(ctx, server+".list_skills", struct{}{})
	}
	return c.callTool(ctx, server+".read_skill", map[string]string{"name": c.rest})
}

func (c *invocation) prompts(ctx context.Context) (string, error) {
	if c.rest == "" {
		prompts, err := c.Clients.Prompts(ctx)
		return listed(prompts, "No server has prompts.", err), nil
	}
	server, name, _ := strings.Cut(c.args[0], "/")
	arguments, key := map[string]string{}, ""
	for _, word := range c.args[1:] { // a value runs up to the next KEY=
		if next, value, found := strings.Cut(word, "="); found {
			key, arguments[next] = next, value
		} else {
			arguments[key] += " " + word
		}
	}
	if _, stray := arguments[""]; stray || name == "" {
		return "", errors.New("write /prompts SERVER/NAME KEY=VALUE…")
	}
	for key, value := range arguments {
		arguments[key] = strings.Trim(value, `"`)
	}
	var err error
	message := c.Incoming
	if message.Text, err = c.callTool(ctx, server+".get_prompt", map[string]any{"name": name, "arguments": arguments}); err == nil {
		c.receipt, err = c.accept(inbox.ChatMessage, message)
	}
	return "", err
}

func (c *invocation) resources(ctx context.Context) (string, error) {
	if c.rest == "" {
		resources, err := c.Clients.Resources(ctx)
		return listed(resources, "No server has resources.", err), nil
	}
	server, uri, _ := strings.Cut(c.rest, " ")
	return c.callTool(ctx, server+".read_resource", map[string]string{"uri": strings.TrimSpace(uri)})
}

// listed shows what the servers that answered have, and why the others did not.
func listed[T fmt.Stringer](things []T, none string, err error) string {
	items := make([]string, len(things))
	for i, thing := range things {
		items[i] = thing.String()
	}
	if err != nil {
		return list(items, none) + "\n\n" + err.Error()
	}
	return list(items, none)
}

func (c *invocation) timers(context.Context) (string, error) {
	var id int64
	var err error
	if len(c.args) > 0 {
		if id, err = parseID(strings.TrimPrefix(c.rest, "cancel ")); err != nil || c.args[0] != "cancel" {
			return "", errors.New("write /timers, or /timers cancel ID")
		}
	}
	var timers []store.Timer
	var cancelled bool
	err = c.Store.Commit(func(tx *store.Tx) {
		cancelled = tx.DeleteTimer(id, "")
		timers = tx.Timers("", listedTimers)
	})
	if id != 0 && !cancelled && err == nil {
		err = fmt.Errorf("there is no timer %d", id)
	}
	return inbox.DescribeTimers(timers), err
}

func (c *invocation) memory(context.Context) (string, error) {
	text, err := config.ReadText(filepath.Join(c.Config.Dir, "memory.md"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(text) == "" {
		return "Nothing is remembered yet.", nil
	}
	return text, err
}
