package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
)

func (r *rig) failsWhileDown(turn agent.Turn, before ...step) {
	r.t.Helper()
	if _, err := r.try(turn, append(before, fail(llm.ErrUnavailable))...); !errors.Is(err, llm.ErrUnavailable) {
		r.t.Fatal(err)
	}
}

func TestATurnThatHasActedResumesAfterAnother(t *testing.T) {
	r := newRig(t)
	r.failsWhileDown(event("a"), use("s__write"))
	r.run(event("b"), say("b done"))
	r.run(repeat(event("a")), say("a done"))
	r.wantHistory("b | b done | a | s__write() | write")
	r.restart()
	r.run(event("c"), say("c done"))
	r.wantHistory("b | b done | a | s__write() | write | a done | c")
	equalLists(t, "the calls", r.ran, "write")
}

func TestATurnResumesWholeAfterAnotherHasSummarisedIt(t *testing.T) {
	r := newRig(t)
	r.failsWhileDown(event("a"), use(`s__write {"text":"`+strings.Repeat("w", 1000)+`"}`))
	r.run(event("b"), fail(llm.ErrOverflow), say("summary"), say("b done"))
	r.run(repeat(event("a")), say("a done"))
	r.wantHistory("Summary of the conversat | b | b done | a | s__write() | " + strings.Repeat("w", 24))
}

func TestEventsThatWaitForTheModelJoinTheHistoryOnce(t *testing.T) {
	r := newRig(t)
	ids := []string{"a", "b", "c", "d"}
	for try := range 5 {
		for _, id := range ids {
			turn := event(id)
			turn.Repeat = try > 0
			r.failsWhileDown(turn)
			r.wantHistory(id) // the model must not see, and act on, an event that will have its own turn
		}
	}
	for _, id := range ids {
		r.run(repeat(event(id)), say("ok"))
	}
	r.wantHistory("a | ok | b | ok | c | ok | d")
}

func TestAPersonsMessageOutlastsAFailure(t *testing.T) {
	r := newRig(t)
	r.failsWhileDown(chat("hello"))
	r.run(chat("try again"), say("hi"))
	r.wantHistory("hello | try again")
}

func TestAFinishedTurnIsNotAskedAgain(t *testing.T) {
	r := newRig(t)
	r.run(event("a"), say("a done"))
	r.run(event("b"), say("b done"))
	equal(t, "the answer", r.run(repeat(event("a"))).Text, "a done")
}

func TestATurnResumesInTheSessionWhereItBegan(t *testing.T) {
	r := newRig(t)
	r.failsWhileDown(event("a"), use("s__write"))
	_, err := r.sessions.Open(t.Context(), agent.OpenRequest{Name: "autopilot", Fresh: true})
	check(t, err)
	r.run(repeat(event("a")), say("a done"))
	r.wantHistory("a | s__write() | write")
	r.run(event("b"), say("b done"))
	r.wantHistory("b")
}

func TestACallThatWasCutIsMadeOnlyIfNothingActed(t *testing.T) {
	for neverActed, want := range map[bool]string{
		true:  "b | ok | a | s__read()s__write()s__wr | read | write | write",
		false: "b | ok | a | s__read()s__write()s__wr | read | Error: This call was cut | write",
	} {
		r := newRig(t)
		busy := errors.New("a key is reserved")
		ctx, cancel := context.WithCancelCause(t.Context())
		first := event("a")
		first.Callbacks.BeforeAct = func(context.Context) error {
			cancel(busy)
			return busy
		}
		r.play(use("s__read", "s__write", "s__write"))
		if outcome, err := r.Run(ctx, first); !errors.Is(err, busy) || outcome.Acted {
			t.Fatalf("%+v, %v", outcome, err)
		}
		equalLists(t, "the calls of the first try", r.ran, "read")
		r.run(event("b"), say("ok"))
		second := repeat(event("a"))
		second.Acted = !neverActed
		r.run(second, say("done"))
		r.wantHistory(want)
	}
}
