package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
)

// serverWait is how long a command waits for servers that are starting.
const serverWait = 5 * time.Second

func (c *invocation) awaitServers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	c.Hub.Wait(ctx)
}

func (c *invocation) checkServer(name string) error {
	if names := c.serverNames(""); !slices.Contains(names, name) {
		return i18n.Errorf("there is no server %q; there are: %s", name, cmp.Or(strings.Join(names, ", "), c.T("none")))
	}
	return nil
}

func (c *invocation) listTools(ctx context.Context) (string, error) {
	c.awaitServers(ctx)
	status, err := c.Status(ctx, c.Incoming)
	if err == nil && c.rest != "" {
		err = c.checkServer(c.rest)
	}
	var items []string
	for _, tool := range c.Hub.Catalog().Tools {
		if (c.rest == "" || c.rest == tool.Server) && !c.Hub.Denies(tool.FullName) && !slices.Contains(status.Off, tool.Server) {
			items = append(items, strings.TrimSpace(fmt.Sprintf("`%s` %s", tool.FullName, tool.Summary())))
		}
	}
	return list(items, c.T("There are no tools; /mcp shows how the servers are.")), err
}

func (c *invocation) servers(ctx context.Context) (string, error) {
	if c.awaitServers(ctx); len(c.args) > 0 {
		if err := c.switchServer(ctx); err != nil {
			return "", err
		}
	}
	status, err := c.Status(ctx, c.Incoming)
	var items []string
	for _, server := range c.Hub.Catalog().Servers {
		state := plural(len(server.Tools), c.T("1 tool"), c.T("%d tools", len(server.Tools)))
		if slices.Contains(status.Off, server.Name) {
			state = c.T("off in this session")
		} else if server.Err != nil {
			state = config.Redact(c.Explain(server.Err), c.Config.Secrets())
		}
		items = append(items, server.Name+": "+state)
	}
	return list(items, c.T("There are no servers; add one with `mcp-agent mcp add`.")), err
}

func (c *invocation) switchServer(ctx context.Context) error {
	if len(c.args) != 2 || c.args[0] != "on" && c.args[0] != "off" {
		return i18n.Errorf("write /mcp on SERVER or /mcp off SERVER; /mcp alone lists the servers")
	}
	server := c.args[1]
	if err := c.checkServer(server); err != nil {
		return err
	}
	return c.choose(ctx, func(settings *agent.Settings) {
		settings.Off = slices.DeleteFunc(settings.Off, func(name string) bool { return name == server })
		if c.args[0] == "off" {
			settings.Off = append(settings.Off, server)
		}
	})
}
