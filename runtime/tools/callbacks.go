package tools

import (
	"context"
	"encoding/json"
)

// Callbacks let whoever makes a call take part in it. They also apply to the calls that its tool makes in turn, such
// as a script's or a subagent's. Each is optional, and may be called from several goroutines.
type Callbacks struct {
	// BeforeAct runs just before a tool that is not read-only. An error keeps the tool from running.
	BeforeAct func(context.Context) error
	// BeforeAsk runs just before such a tool is put to the owner, who may approve it after the caller has gone.
	// An error keeps the request from being filed.
	BeforeAsk func(context.Context) error
	// OnRefusal hears of every call that the gate turned down.
	OnRefusal func(error)
	// OnProgress shows what a long call reports.
	OnProgress func(text string)
	// Elicit asks the person to fill in a server's form. A nil answer declines.
	Elicit func(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error)
}

// Join returns the callbacks of a call that is nested in c's. c's checks run first, and the first error ends them.
// Both hear of a refusal. Progress and forms go to inner, if it takes them.
func (c Callbacks) Join(inner Callbacks) Callbacks {
	joined := inner
	joined.BeforeAct = inOrder(c.BeforeAct, inner.BeforeAct)
	joined.BeforeAsk = inOrder(c.BeforeAsk, inner.BeforeAsk)
	if c.OnRefusal != nil {
		joined.OnRefusal = func(err error) {
			c.OnRefusal(err)
			if inner.OnRefusal != nil {
				inner.OnRefusal(err)
			}
		}
	}
	if inner.OnProgress == nil {
		joined.OnProgress = c.OnProgress
	}
	if inner.Elicit == nil {
		joined.Elicit = c.Elicit
	}
	return joined
}

func inOrder(first, second func(context.Context) error) func(context.Context) error {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func(ctx context.Context) error {
		if err := first(ctx); err != nil {
			return err
		}
		return second(ctx)
	}
}

// CallbacksOf returns the callbacks of the call that ctx's tool is serving. Outside a tool there are none.
func CallbacksOf(ctx context.Context) Callbacks {
	return runningCall(ctx).callbacks
}
