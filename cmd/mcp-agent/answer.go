package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

func answerCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "answer [ID TEXT]", Short: "Answer a handler's question; with no ID, list them",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return withStorage(*files, func(a *app.Storage) error { return listQuestions(command.Context(), a.Store, asJSON) })
			}
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil || len(args) == 1 {
				return usagef("write answer ID TEXT; answer alone lists the open questions")
			}
			return withStorage(*files, func(a *app.Storage) error {
				return answerQuestion(command.Context(), a.Store, id, strings.Join(args[1:], " "))
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "list one JSON object a line")
	return command
}

func answerQuestion(ctx context.Context, db *store.Store, id int64, text string) error {
	answer, err := db.AnswerQuestion(ctx, id, text, store.Now())
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w; `mcp-agent answer` lists the open ones", err)
	} else if err != nil {
		return err
	}
	printText(fmt.Sprintf("Question %d is answered: %s", id, answer))
	return nil
}

func listQuestions(ctx context.Context, db *store.Store, asJSON bool) error {
	questions, err := db.Questions(ctx, store.Now())
	if err != nil {
		return err
	}
	out := newListing(true)
	for _, question := range questions {
		if asJSON {
			out.add(question)
		} else {
			printText(question.String())
		}
	}
	if len(questions) == 0 && !asJSON {
		fmt.Fprintln(os.Stderr, "No question is open.")
	}
	return out.flush()
}
