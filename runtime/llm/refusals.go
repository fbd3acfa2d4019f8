package llm

import (
	"slices"
	"sync"
)

// rememberedRefusals is how many refusals of content an endpoint keeps.
const rememberedRefusals = 256

// refusals are the latest prompts whose content a model refused. Such a prompt is not sent again when its event is
// retried: the answer would be the same, and providers count each try against the account.
type refusals struct {
	mu     sync.Mutex
	latest []refusal
}

type refusal struct {
	prompt  promptID
	failure *failure
}

// promptID tells apart what requests show a model.
type promptID struct {
	format
	checksum uint32
	size     int
}

func (w *wireRequest) promptID() promptID {
	return promptID{w.format, w.history.checksum, len(w.history.earlier) + len(w.history.latest)}
}

func (r *refusals) add(prompt promptID, f *failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = append(r.latest[max(0, len(r.latest)+1-rememberedRefusals):], refusal{prompt, f})
}

// find returns how a prompt was refused, or nil.
func (r *refusals) find(prompt promptID) *failure {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.latest, func(known refusal) bool { return known.prompt == prompt }); i >= 0 {
		return r.latest[i].failure
	}
	return nil
}
