package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
)

func approveCommand(files *config.Options) *cobra.Command {
	var asJSON, always, session bool
	command := eachID(files, "approve [ID...]", "Approve a request; with no ID, list them", "a request", func(ctx context.Context, a *app.Core, id int64) error {
		answer := approval.Once
		if always {
			answer = approval.Always
		} else if session {
			answer = approval.Session
		}
		return answerRequest(ctx, a, id, answer)
	})
	answer := command.RunE
	command.Args = cobra.ArbitraryArgs
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return answer(command, args)
		}
		return withCore(*files, nil, func(a *app.Core) error { return listRequests(command.Context(), a, asJSON) })
	}
	command.Flags().BoolVar(&asJSON, "json", false, "list one JSON object a line")
	command.Flags().BoolVar(&session, "session", false, "also approve calls like it in that session")
	command.Flags().BoolVar(&always, "always", false, "also approve calls like it from now on")
	return command
}

func denyCommand(files *config.Options) *cobra.Command {
	return eachID(files, "deny ID...", "Refuse a request", "a request", func(ctx context.Context, a *app.Core, id int64) error { return answerRequest(ctx, a, id, approval.No) })
}

func answerRequest(ctx context.Context, a *app.Core, id int64, answer approval.Answer) error {
	outcome, err := a.Approvals.Answer(ctx, id, answer)
	printText(outcome)
	return err
}

func listRequests(ctx context.Context, a *app.Core, asJSON bool) error {
	requests, err := a.Approvals.Requests(ctx)
	if err != nil {
		return err
	}
	out := newListing(true)
	for _, request := range requests {
		if asJSON {
			out.add(request)
		} else {
			printText(fmt.Sprintf("%d  %s  %s", request.ID, localTime(a.Config, request.Time), request.Describe()))
		}
	}
	if len(requests) == 0 && !asJSON {
		fmt.Fprintln(os.Stderr, "No request is open.")
	}
	return out.flush()
}
