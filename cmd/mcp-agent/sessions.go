package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/console"
)

func sessionsCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "sessions", Short: "List the conversations, the latest first", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withStorage(*files, func(a *app.Storage) error { return listSessions(command.Context(), a, asJSON) })
		},
	}
	command.PersistentFlags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	for _, action := range []struct {
		name, short string
		do          func(context.Context, *app.Storage, store.Session) error
	}{
		{"show", "Print a conversation", func(ctx context.Context, a *app.Storage, s store.Session) error {
			return printSession(ctx, a, s, asJSON)
		}},
		{"export", "Print a conversation's messages, one JSON object a line", func(ctx context.Context, a *app.Storage, s store.Session) error { return printSession(ctx, a, s, true) }},
		{"delete", "Delete a conversation with its events and attachments", deleteSession},
	} {
		command.AddCommand(&cobra.Command{
			Use: action.name + " ID|NAME", Short: action.short, Args: cobra.ExactArgs(1),
			RunE: func(command *cobra.Command, args []string) error {
				return withStorage(*files, func(a *app.Storage) error {
					session, err := findSession(command.Context(), a, args[0])
					if err != nil {
						return err
					}
					return action.do(command.Context(), a, session)
				})
			},
		})
	}
	return command
}

func listSessions(ctx context.Context, a *app.Storage, asJSON bool) error {
	out := newListing(asJSON)
	sessions, err := a.Store.Sessions(ctx)
	for _, session := range sessions {
		out.add(session, session.ID, localTime(a.Config, session.Updated), session.Name, session.Title)
	}
	return cmp.Or(err, out.flush())
}

func findSession(ctx context.Context, a *app.Storage, idOrName string) (session store.Session, err error) {
	if id, notID := parseID("", idOrName); notID == nil {
		session, err = a.Store.Session(ctx, id)
	}
	for _, name := range []string{idOrName, "ask/" + idOrName} {
		if session.ID == 0 && err == nil {
			session, err = a.Store.CurrentSession(ctx, name)
		}
	}
	if session.ID == 0 && err == nil {
		err = fmt.Errorf("there is no session %q; `mcp-agent sessions` lists them", idOrName)
	}
	return session, err
}

func deleteSession(ctx context.Context, a *app.Storage, session store.Session) error {
	messages, err := a.Store.Messages(ctx, session.ID)
	if err != nil {
		return err
	}
	var said []string
	for _, stored := range messages {
		var message agent.Message
		if stored.Body.Decode(&message) == nil && message.Role == llm.RoleUser {
			said = append(said, message.Content)
		}
	}
	return errors.Join(console.Forget(a.Config.StateDir, said), a.Store.DeleteSession(ctx, session.ID))
}

func printSession(ctx context.Context, a *app.Storage, session store.Session, asJSON bool) error {
	messages, err := a.Store.Messages(ctx, session.ID)
	if err != nil {
		return err
	}
	out := newListing(true)
	for _, stored := range messages {
		var message agent.Message
		if err := stored.Body.Decode(&message); err != nil {
			return fmt.Errorf("message %d is damaged: %w", stored.ID, err)
		}
		if asJSON {
			out.add(struct {
				Time store.Time `json:"time"`
				agent.Message
			}{stored.Time, message})
			continue
		}
		lines := []string{fmt.Sprintf("## %s, %s", message.Role, localTime(a.Config, stored.Time))}
		if message.Content != "" {
			lines = append(lines, message.Content)
		}
		if message.Cut != "" {
			lines = append(lines, string(message.Cut.Mark()))
		}
		for _, call := range message.ToolCalls {
			lines = append(lines, "→ "+call.Name+" "+call.Arguments)
		}
		printText(strings.Join(lines, "\n") + "\n\n")
	}
	return out.flush()
}
