package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/i18n"
)

// Question is an ask that has no answer yet.
type Question struct {
	ID      int64    `json:"id"`
	Text    string   `json:"text"`
	Choices []string `json:"choices"`
	// Event is the one whose handler asks. Due is when the question times out, or 0.
	Event int64 `json:"event"`
	Due   Time  `json:"due,omitempty"`
}

func (q Question) String() string {
	if len(q.Choices) == 0 {
		return fmt.Sprintf("%d: %s", q.ID, q.Text)
	}
	return fmt.Sprintf("%d: %s (%s)", q.ID, q.Text, strings.Join(q.Choices, ", "))
}

// Choice returns the choice that a text names, as the handler has spelled it.
func (q Question) Choice(text string) (choice string, found bool) {
	text = strings.TrimSpace(text)
	at := slices.Index(q.Choices, text)
	if at < 0 {
		at = slices.IndexFunc(q.Choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	}
	if at < 0 {
		return "", false
	}
	return q.Choices[at], true
}

// Questions returns the open ones, oldest first.
func (s *Store) Questions(ctx context.Context, now Time) ([]Question, error) {
	return query(ctx, s, func(tx *tx) []Question { return tx.questions("TRUE", now) })
}

// QuestionsIn returns the open ones with choices that have been delivered to a chat, or are on their way there.
func (s *Store) QuestionsIn(ctx context.Context, chat string, now Time) ([]Question, error) {
	return query(ctx, s, func(tx *tx) []Question {
		return tx.questions(`w.args ->> '$[1].choices' IS NOT NULL
			AND coalesce((SELECT chat FROM outbox WHERE run = w.run AND run != 0 AND question = w.id ORDER BY id DESC LIMIT 1), ?2) = ?2`, now, chat)
	})
}

// questions has the time as the condition's first argument.
func (tx *tx) questions(condition string, args ...any) (questions []Question) {
	var wait Wait
	var event int64
	tx.each("SELECT "+waitColumns+`, r.event FROM waits w INDEXED BY waits_questions JOIN runs r ON r.id = w.run
		WHERE w.open AND w.kind = 'ask' AND w.answer IS NULL AND w.due >= ?1 AND `+condition+" ORDER BY w.id", args, append(wait.columns(), &event), func() bool {
		question := questionOf(wait)
		question.Event = event
		questions = append(questions, question)
		return true
	})
	return questions
}

func questionOf(wait Wait) Question {
	question, options := Question{ID: wait.ID, Due: wait.Due}, struct{ Choices []string }{}
	_ = wait.Args.Decode(&[]any{&question.Text, &options}) // the run has checked them
	question.Choices = append([]string{}, options.Choices...)
	return question
}

// AnswerQuestion durably answers an open question and wakes its run. It returns the answer as the run gets it.
// The first answer wins: a later one is refused, and so is one that is none of the choices.
func (s *Store) AnswerQuestion(ctx context.Context, id int64, text string, now Time) (answer string, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		open := tx.questions("w.id = ?2", now, id)
		if len(open) == 0 {
			tx.refuse(tx.whyClosed(id))
			return
		}
		question := open[0]
		var valid bool
		if answer, valid = question.Choice(text); len(question.Choices) == 0 {
			answer, valid = strings.TrimSpace(text), strings.TrimSpace(text) != ""
		}
		switch {
		case !valid && len(question.Choices) > 0:
			tx.refuse(i18n.Errorf("question %d takes one of these answers: %s", id, strings.Join(question.Choices, ", ")))
		case !valid:
			tx.refuse(i18n.Errorf("the answer to question %d is empty; write it after the number", id))
		}
		wait := Wait{ID: id, Kind: QuestionWait, Ended: now, Answer: &answer}
		if tx.settledUntil(now) < now { // earlier events have yet to meet their waits, and EndDueWaits comes after them
			tx.exec("UPDATE waits SET due = ?, answer = ? WHERE id = ?", now, answer, id)
			tx.stopListening(wait)
			return
		}
		tx.endWait(wait)
		tx.wakeIfReady(tx.number("SELECT run FROM waits WHERE id = ?", id), now, now)
	})
	return answer, err
}

func (tx *tx) whyClosed(id int64) error {
	wait, found := first(tx, (*Wait).columns, "SELECT "+waitColumns+" FROM waits w WHERE id = ? AND kind = 'ask'", id)
	switch {
	case !found:
		return i18n.Errorf("question %d was %w", id, ErrNotFound)
	case wait.Answer != nil:
		return i18n.Errorf("question %d already has the answer %q", id, *wait.Answer)
	case wait.Withdrawn:
		return i18n.Errorf("question %d was withdrawn, since its handler no longer waits for it", id)
	}
	return i18n.Errorf("question %d has timed out", id)
}

// GivenAnswer is the owner's answer to a question, which any replay of its run names in the same way.
type GivenAnswer struct {
	Time Time
	Text string
	// Number is the wait's in the run of Handler on Event.
	Event, Number int64
	Handler       string
}

// AnswersSince returns them in order.
func (s *Store) AnswersSince(ctx context.Context, since Time) ([]GivenAnswer, error) {
	return query(ctx, s, func(tx *tx) []GivenAnswer {
		return all(tx, func(a *GivenAnswer) []any { return []any{&a.Time, &a.Text, &a.Event, &a.Number, &a.Handler} },
			"SELECT w.ended, w.answer, r.event, w.number, r.handler FROM waits w JOIN runs r ON r.id = w.run WHERE w.answer IS NOT NULL AND w.ended >= ? ORDER BY w.ended, w.id", since)
	})
}

// QuestionFor returns the open question that an answer was given to in another store, or 0. After an edit of the handler
// it may have another number.
func (s *Store) QuestionFor(ctx context.Context, answer GivenAnswer) (int64, error) {
	return query(ctx, s, func(tx *tx) int64 {
		return tx.number(`SELECT w.id FROM runs r JOIN waits w ON w.run = r.id WHERE r.event = ? AND w.open AND w.kind = 'ask'
			ORDER BY r.handler != ?, w.number != ?, w.id LIMIT 1`, answer.Event, answer.Handler, answer.Number)
	})
}
