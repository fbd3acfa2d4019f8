package web

import (
	"context"
	"slices"

	"mcp-agent/runtime/store"
)

func (s *Server) answerQuestion(ctx context.Context, body struct {
	ID   int64
	Text string
}) (string, error) {
	defer s.rooms.storedAnywhere()
	return s.service.Queue.Answer(ctx, body.ID, body.Text)
}

// noteClosed puts into the next frame how those questions ended that were open at the last reading, and no longer are.
func (r *chatReader) noteClosed(ctx context.Context, open []int64) error {
	for _, id := range missingFrom(open, r.questions) {
		state, err := r.service.Store.QuestionState(ctx, id, store.Now())
		if err != nil {
			return err
		}
		r.next.Closed = append(r.next.Closed, state)
	}
	r.questions = open
	return nil
}

// missingFrom returns those of the earlier ids that a sorted list lacks.
func missingFrom(sorted, earlier []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(earlier), func(id int64) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	})
}
