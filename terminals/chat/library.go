package chat

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools/mcpclient"
)

// promptKey finds where an argument begins. A value in quotes goes with it, so that no key is found inside.
var promptKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)([\pL\pN_.-]+)=(?:"([^"]*)")?`) })

func (c *invocation) prompts(ctx context.Context) (string, error) {
	if c.awaitServers(ctx); c.rest == "" {
		prompts, err := c.Clients.Prompts(ctx)
		return c.listed(prompts, c.T("No server has prompts."), err), nil
	}
	server, name, _ := strings.Cut(c.args[0], "/")
	arguments, valid := promptArguments(strings.TrimSpace(strings.TrimPrefix(c.rest, c.args[0])))
	if !valid || name == "" {
		return "", i18n.Errorf("write /prompts SERVER/NAME KEY=VALUE…; /prompts alone lists them")
	}
	var err error
	message := c.Incoming
	message.FromServer = true
	if message.Text, err = c.callLibrary(ctx, server, "get_prompt", map[string]any{"name": name, "arguments": arguments}); err == nil {
		c.receipt, err = c.accept(ctx, events.ChatMessage, message)
	}
	return "", err
}

// promptArguments lets a value run up to the next KEY=.
func promptArguments(text string) (arguments map[string]string, valid bool) {
	arguments = map[string]string{}
	keys := promptKey().FindAllStringSubmatchIndex(text, -1)
	for _, key := range slices.Backward(keys) {
		value := text[key[1]:]
		if quoted := key[4] >= 0; quoted {
			value = text[key[4]:key[5]] + value
		}
		arguments[text[key[2]:key[3]]], text = strings.TrimSpace(value), text[:key[0]]
	}
	return arguments, text == ""
}

func (c *invocation) resources(ctx context.Context) (string, error) {
	if c.awaitServers(ctx); c.rest == "" {
		resources, err := c.Clients.Resources(ctx)
		return c.listed(resources, c.T("No server has resources."), err), nil
	}
	if len(c.args) < 2 {
		return "", i18n.Errorf("write /resources SERVER URI; /resources alone lists them")
	}
	uri := strings.TrimSpace(strings.TrimPrefix(c.rest, c.args[0]))
	return c.callLibrary(ctx, c.args[0], "read_resource", map[string]string{"uri": uri})
}

func (c *invocation) callLibrary(ctx context.Context, server, tool string, args any) (string, error) {
	if err := c.checkServer(server); err != nil {
		return "", err
	}
	return c.callTool(ctx, server+"."+tool, args)
}

// listed shows what the servers that answered have, and why the others did not.
func (c *invocation) listed(things []mcpclient.Listed, none string, err error) string {
	items := make([]string, len(things))
	for i, thing := range things {
		items[i] = thing.String()
	}
	if err != nil {
		return list(items, none) + "\n\n" + config.Redact(err.Error(), c.Config.Secrets())
	}
	return list(items, none)
}
