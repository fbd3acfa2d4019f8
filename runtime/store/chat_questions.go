package store

import "context"

// QuestionStatus is what has become of a question.
type QuestionStatus string

// The statuses of a question.
const (
	QuestionOpen      QuestionStatus = "open"
	QuestionAnswered  QuestionStatus = "answered"
	QuestionWithdrawn QuestionStatus = "withdrawn"
	QuestionTimedOut  QuestionStatus = "expired"
)

// QuestionState is a question as a chat shows it, open or not.
type QuestionState struct {
	Question
	Status QuestionStatus `json:"status"`
	Answer string         `json:"answer,omitempty"`
}

// QuestionState returns a question with its status. One that is no longer stored has no text, and counts as withdrawn.
func (s *Store) QuestionState(ctx context.Context, id int64, now Time) (QuestionState, error) {
	return query(ctx, s, func(tx *tx) QuestionState { return tx.questionState(id, now) })
}

func (tx *tx) questionState(id int64, now Time) QuestionState {
	if open := tx.questions("w.id = ?2", now, id); len(open) > 0 {
		return QuestionState{Question: open[0], Status: QuestionOpen}
	}
	wait, found := first(tx, (*Wait).columns, "SELECT "+waitColumns+" FROM waits w WHERE id = ? AND kind = 'ask'", id)
	state := QuestionState{Question: questionOf(wait), Status: QuestionTimedOut}
	state.ID = id
	if wait.Answer != nil {
		state.Status, state.Answer = QuestionAnswered, *wait.Answer
	} else if wait.Withdrawn || !found {
		state.Status = QuestionWithdrawn
	}
	return state
}

// shownQuestions is the open questions, as w, with the UI messages that show them, as u. Its first argument is the time.
const shownQuestions = `waits w INDEXED BY waits_questions CROSS JOIN outbox o ON o.run = w.run AND o.run != 0 AND o.question = w.id
	CROSS JOIN ui_messages u ON u.delivered = o.id WHERE w.open AND w.kind = 'ask' AND w.due >= ?1`

// SessionsWithQuestions returns those that show an open question.
func (s *Store) SessionsWithQuestions(ctx context.Context, now Time) ([]int64, error) {
	return query(ctx, s, func(tx *tx) []int64 {
		return all(tx, single[int64], "SELECT DISTINCT u.session FROM "+shownQuestions+" ORDER BY u.session", now)
	})
}
