package tools

import (
	"context"
	"errors"
)

var (
	// ErrStopped is the cause with which a context ends when a person stops the work.
	ErrStopped = errors.New("stopped")
	// ErrNotSent matches the failure of a call that provably never reached its tool, and so is safe to make again.
	// A *Refusal and a *Pending do not match.
	ErrNotSent = errors.New("the call was not sent")
)

// notSentError makes an error match ErrNotSent, and keeps its text.
type notSentError struct{ error }

func (e notSentError) Unwrap() []error { return []error{e.error, ErrNotSent} }

// IsCut reports whether an error ended a call before its tool had answered. Other packages mark theirs with a method Cut.
func IsCut(err error) bool {
	var cut interface{ Cut() }
	return errors.As(err, &cut) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// ErrNotAsked says that a call which was cut off was not waiting for approval.
var ErrNotAsked = errors.New("the call was not waiting for approval")

// Refusal is the gate's no. The tool did not run.
type Refusal struct {
	Tool, Reason string
	// ByOwner is set when the owner was asked, and denied the call or let the request expire.
	ByOwner bool
	// ByMode is set when nobody could be asked, and a wider mode might not have asked.
	ByMode bool
}

func (r *Refusal) Error() string { return r.Tool + " was refused: " + r.Reason }

// DeniedByOwner is the refusal of a request for approval. detail, which may be empty, ends its sentence.
func DeniedByOwner(tool, detail string) *Refusal {
	return &Refusal{Tool: tool, Reason: "the owner said no" + detail, ByOwner: true}
}
