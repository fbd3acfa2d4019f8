package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
)

func sessionsCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "sessions", Short: "List the conversations, the latest first", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withStorage(*files, func(a *app.Storage) error { return listSessions(a, asJSON) })
		},
	}
	command.PersistentFlags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	for _, action := range []struct {
		name, short string
		do          func(*app.Storage, store.Session) error
	}{
		{"show", "Print a conversation", func(a *app.Storage, s store.Session) error { return printSession(a, s, asJSON) }},
		{"export", "Print a conversation's messages, one JSON object a line", func(a *app.Storage, s store.Session) error { return printSession(a, s, true) }},
		{"delete", "Delete a conversation", func(a *app.Storage, s store.Session) error {
			return a.Store.Commit(func(tx *store.Tx) { tx.DeleteSession(s.ID) })
		}},
	} {
		command.AddCommand(&cobra.Command{
			Use: action.name + " ID|NAME", Short: action.short, Args: cobra.ExactArgs(1),
			RunE: func(_ *cobra.Command, args []string) error {
				return withStorage(*files, func(a *app.Storage) error {
					session, err := findSession(a, args[0])
					if err != nil {
						return err
					}
					return action.do(a, session)
				})
			},
		})
	}
	return command
}

func listSessions(a *app.Storage, asJSON bool) error {
	out := newListing(asJSON)
	err := a.Store.Read(func(tx *store.Tx) {
		for _, session := range tx.Sessions("*", -1) {
			out.add(session, session.ID, localTime(a.Config, session.Updated), session.Name, session.Title)
		}
	})
	return cmp.Or(err, out.flush())
}

func findSession(a *app.Storage, idOrName string) (session store.Session, err error) {
	found := false
	err = a.Store.Read(func(tx *store.Tx) {
		if id, err := parseID("", idOrName); err == nil {
			session, found = tx.Session(id)
		}
		for _, name := range []string{idOrName, "ask/" + idOrName} {
			if !found {
				session, found = tx.CurrentSession(name)
			}
		}
	})
	if err == nil && !found {
		err = fmt.Errorf("there is no session %q; `mcp-agent sessions` lists them", idOrName)
	}
	return session, err
}

func printSession(a *app.Storage, session store.Session, asJSON bool) error {
	var messages []store.Message
	if err := a.Store.Read(func(tx *store.Tx) { messages = tx.Messages(session.ID, 0) }); err != nil {
		return err
	}
	out := newListing(true)
	for _, stored := range messages {
		var message llm.Message
		if err := stored.Body.Decode(&message); err != nil {
			return fmt.Errorf("message %d is damaged: %w", stored.ID, err)
		}
		if asJSON {
			out.add(struct {
				Time store.Time `json:"time"`
				llm.Message
			}{stored.Time, message})
			continue
		}
		lines := []string{fmt.Sprintf("## %s, %s", message.Role, localTime(a.Config, stored.Time))}
		if message.Content != "" {
			lines = append(lines, message.Content)
		}
		for _, call := range message.ToolCalls {
			lines = append(lines, "→ "+call.Name+" "+call.Arguments)
		}
		printText(strings.Join(lines, "\n") + "\n\n")
	}
	return out.flush()
}
