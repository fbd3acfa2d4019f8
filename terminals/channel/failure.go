package channel

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Kind says what can be done about a Failure.
type Kind int

// The kinds of failure. Any other error leaves it unknown whether the platform acted, and is tried again.
const (
	// Temporary lasts until the platform recovers, or the owner changes a setting.
	Temporary Kind = iota
	// Throttled is a rate limit.
	Throttled
	// Closed means that the chat takes nothing until it writes.
	Closed
	// TooLong asks for shorter parts.
	TooLong
	// Refused is for content that will never be taken.
	Refused
	// Unexplained is a refusal with a code that is not known. It gets a few tries.
	Unexplained
)

// Failure is a platform's no.
type Failure struct {
	Kind Kind
	Code int
	Text string
	// Wait, if set, is the time until the next try.
	Wait time.Duration
}

func (f *Failure) Error() string { return f.Text }

// Passes reports whether a later try may succeed as it is.
func (f Failure) Passes() bool { return f.Kind == Temporary || f.Kind == Throttled }

// Failf makes a Failure.
func Failf(kind Kind, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

// After sets the Wait.
func (f *Failure) After(wait time.Duration) *Failure {
	f.Wait = wait
	return f
}

// FailureOf returns the Failure in err, or else a zero one.
func FailureOf(err error) Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return *failure
	}
	return Failure{}
}

// Meaning is what some of a platform's codes say. The first code stands for them all.
type Meaning struct {
	kind   Kind
	advice string
	codes  []int
}

// Means makes a Meaning.
func Means(kind Kind, advice string, codes ...int) Meaning { return Meaning{kind, advice, codes} }

// Explain returns the failure of the first meaning that has one of the codes, or nil.
func Explain(meanings []Meaning, codes ...int) *Failure {
	for _, known := range meanings {
		if slices.ContainsFunc(codes, func(code int) bool { return slices.Contains(known.codes, code) }) {
			return &Failure{Kind: known.kind, Code: known.codes[0], Text: known.advice}
		}
	}
	return nil
}
