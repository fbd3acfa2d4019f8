package chat

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/sessions"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Command is a slash command.
type Command struct {
	Name  string
	Usage string
	Help  i18n.Text
	// Open commands are for guests too.
	Open bool
	run  func(*invocation, context.Context) (string, error)
}

// invocation is one use of a command.
type invocation struct {
	*Service
	Incoming
	i18n.Language
	args    []string
	rest    string
	receipt Receipt
}

// Commands lists the slash commands, for help and completion.
func Commands() []Command {
	return []Command{
		{"help", "", i18n.Text("List the commands"), true, (*invocation).help},
		{"new", "", i18n.Text("Start a new session"), true, (*invocation).startSession},
		{"sessions", "", i18n.Text("List the recent sessions"), false, (*invocation).listSessions},
		{"resume", "ID", i18n.Text("Go back to a session"), false, (*invocation).resume},
		{"stop", "", i18n.Text("Stop the running turn"), true, (*invocation).stop},
		{"continue", "", i18n.Text("Go on after a pause"), false, (*invocation).goOn},
		{"retry", "", i18n.Text("Ask your last question again"), false, (*invocation).retry},
		{"compact", "", i18n.Text("Summarise the conversation so far"), false, (*invocation).compact},
		{"model", "[NAME]", i18n.Text("Show or choose this session's model"), false, (*invocation).model},
		{"tools", "[SERVER]", i18n.Text("List the tools"), false, (*invocation).listTools},
		{"mcp", "[on|off SERVER]", i18n.Text("List the servers, or switch one for this session"), false, (*invocation).servers},
		{"skills", "[CATEGORY/NAME]", i18n.Text("List the skills, or show one; /NAME starts one"), false, (*invocation).listSkills},
		{"prompts", "[SERVER/NAME KEY=VALUE…]", i18n.Text("List the servers' prompts, or send one"), false, (*invocation).prompts},
		{"resources", "[SERVER URI]", i18n.Text("List the servers' resources, or show one"), false, (*invocation).resources},
		{"timers", "[cancel ID]", i18n.Text("List the timers, or cancel one"), false, (*invocation).timers},
		{"memory", "", i18n.Text("Show what the agent remembers"), false, (*invocation).memory},
		{"usage", "", i18n.Text("Show the tokens used, and their cost"), false, (*invocation).usage},
		{"mode", "[MODE | revoke ID]", i18n.Text("Show or choose the approval mode, and the lasting answers"), false, (*invocation).mode},
		{"approve", "[ID] [session|always]", i18n.Text("Approve a request"), false, (*invocation).approve},
		{"deny", "[ID]", i18n.Text("Refuse a request"), false, (*invocation).deny},
		{"answer", "[ID TEXT]", i18n.Text("Answer a handler's question, or list them"), false, (*invocation).answerQuestion},
	}
}

// IsCommand reports whether text is one of the slash commands, which Receive answers itself.
func IsCommand(text string) bool {
	word, _, slashed := events.SplitCommand(text)
	if !slashed {
		return false
	}
	_, known := findCommand(word)
	return known
}

func findCommand(word string) (Command, bool) {
	commands := Commands()
	if index := slices.IndexFunc(commands, func(c Command) bool { return strings.EqualFold(c.Name, word) }); index >= 0 {
		return commands[index], true
	}
	return Command{}, false
}

func (c *invocation) help(context.Context) (string, error) {
	var lines []string
	for _, command := range Commands() {
		if c.Owner || command.Open {
			lines = append(lines, fmt.Sprintf("- `%s` %s", strings.TrimSpace("/"+command.Name+" "+command.Usage), command.Help.In(c.Language)))
		}
	}
	return strings.Join(lines, "\n"), nil
}

func (c *invocation) session() string { return c.Session(c.Incoming) }

// choose changes the session's settings, from its next turn on.
func (c *invocation) choose(ctx context.Context, change func(*agent.Settings)) error {
	return sessions.ChangeSettings(ctx, c.Store, c.session(), change)
}

// callTool makes a call as the owner, who has just typed it.
func (c *invocation) callTool(ctx context.Context, name string, args any) (string, error) {
	ctx = tools.WithCaller(ctx, tools.Caller{Author: tools.Owner, Terminal: outbox.TerminalOf(c.Chat), Chat: c.Chat})
	result, err := c.Hub.Call(ctx, name, []byte(store.Encode(args)))
	if err == nil && result.IsError {
		err = fmt.Errorf("%s: %s", name, result.Text)
	}
	return result.Text, err
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
	if err != nil || id <= 0 {
		return 0, i18n.Errorf("%q is not an id; see /help", text)
	}
	return id, nil
}

// plural picks the words for a number.
func plural(number int, one, many string) string {
	if number == 1 {
		return one
	}
	return many
}

// list is a Markdown list, or the sentence for an empty one.
func list(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return "- " + strings.Join(items, "\n- ")
}
