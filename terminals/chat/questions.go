package chat

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// answerQuestion is /answer.
func (c *invocation) answerQuestion(ctx context.Context) (string, error) {
	if len(c.args) == 0 {
		questions, err := c.Store.Questions(ctx, store.Now())
		return cmp.Or(listQuestions(questions), c.T("No question is open.")), err
	}
	id, err := parseID(c.args[0])
	if err != nil {
		return "", i18n.Errorf("write /answer ID TEXT; /answer alone lists the open questions")
	}
	return c.giveAnswer(ctx, id, strings.TrimPrefix(strings.TrimSpace(c.rest), c.args[0]))
}

func (s *Service) giveAnswer(ctx context.Context, id int64, text string) (string, error) {
	answer, err := s.Queue.Answer(ctx, id, text)
	if errors.Is(err, store.ErrNotFound) {
		return "", i18n.Errorf("%w; /answer lists the open ones", err)
	}
	return i18n.From(ctx).T("Question %d is answered: %s", id, answer), err
}

func listQuestions(questions []store.Question) string {
	lines := make([]string, len(questions))
	for i, question := range questions {
		lines[i] = "- " + question.String()
	}
	return strings.Join(lines, "\n")
}

// answeredBy returns the questions in the owner's chat that have the message as a choice.
func (s *Service) answeredBy(ctx context.Context, message Incoming) ([]store.Question, error) {
	if !message.Owner || len(message.Attachments) > 0 || message.FromServer {
		return nil, nil
	}
	questions, err := s.Store.QuestionsIn(ctx, message.Chat, store.Now())
	return slices.DeleteFunc(questions, func(question store.Question) bool {
		_, found := question.Choice(typed(message))
		return !found
	}), err
}

// typed leaves out the message that a reply quotes.
func typed(message Incoming) string {
	return strings.Replace(message.Text, strings.TrimSpace(message.Quote), "", 1)
}

// answerByChoice does not guess among several questions.
func (s *Service) answerByChoice(ctx context.Context, questions []store.Question, message Incoming) string {
	if len(questions) > 1 {
		return i18n.From(ctx).T("That could answer several questions, so write /answer ID CHOICE:") + "\n" + listQuestions(questions)
	}
	reply, err := s.giveAnswer(ctx, questions[0].ID, typed(message))
	if err != nil {
		return i18n.From(ctx).Explain(err)
	}
	return reply
}
