package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

func TestCallsRunUntilTheModelAnswers(t *testing.T) {
	r := newRig(t)
	outcome := r.run(chat("go"), use("s__read"), use("s__write", "s__nothing"), say("done"))
	r.wantHistory(`go | s__read() | read | s__write()s__nothing() | write | Error: There is no tool `)
	if outcome.End != agent.Answered || outcome.Text != "done" || !outcome.Acted || outcome.Tokens() != 300 {
		t.Errorf("%+v", outcome)
	}
	// Only an act costs a sync, which comes after its call is stored.
	work := strings.Join(r.sessions.log, " ")
	if strings.Count(work, "sync") != 1 || !strings.Contains(work, "append append sync write") {
		t.Error(work)
	}

	r.restart()
	r.run(chat("more"), say("no"))
	equal(t, "the length of the stored history", len(r.last().History.Messages()), 8)
}

func TestReadOnlyCallsRunSideBySide(t *testing.T) {
	r := newRig(t)
	var all sync.WaitGroup
	all.Add(3)
	r.hub.Set(tools.Server{Name: "p", Tools: []tools.Tool{{Name: "meet", ReadOnly: true, Run: func(_ context.Context, args json.RawMessage) (tools.Result, error) {
		all.Done()
		all.Wait()
		return tools.Result{Text: string(args)}, nil
	}}}})
	r.run(chat("go"), use(`p__meet {"n":1}`, `p__meet {"n":2}`, `p__meet {"n":3}`), say("done"))
	r.wantHistory(`go | p__meet()p__meet()p__mee | {"n":1} | {"n":2} | {"n":3}`)
}

func TestTheLoopEndsWhenItGoesNowhere(t *testing.T) {
	r := newRig(t)
	equal(t, "the end", r.run(chat("go"), slices.Repeat([]step{use("s__read")}, 5)...).End, agent.Stuck)
	r.settings.MaxIterations, r.ran = 2, nil
	outcome := r.run(chat("go"), use("s__read"), use("s__write"), use("s__write"))
	equal(t, "the end", outcome.End, agent.Paused)
	equalLists(t, "the calls", r.ran, "read", "write")
	usage, err := r.UsageToday(t.Context())
	check(t, err)
	equal(t, "the count of calls, with the reply that was not used,", usage.Calls, 8)
}

func TestAnAnswerIsCorrectedUntilItFitsTheSchema(t *testing.T) {
	r := newRig(t)
	turn := agent.Turn{Text: "count", Schema: json.RawMessage(`{"type":"integer"}`)}
	equal(t, "the value", string(r.run(turn, say("three"), say("3")).Value), "3")
	if _, err := r.try(turn, say("a"), say("b"), say("c")); err == nil {
		t.Error("an answer that does not fit was taken")
	}
}

func TestStopAnswersTheOpenCalls(t *testing.T) {
	r := newRig(t)
	r.hub.Set(tools.Server{Name: "p", Tools: []tools.Tool{{Name: "hang", Run: func(ctx context.Context, _ json.RawMessage) (tools.Result, error) {
		r.Stop("chat")
		return tools.Result{}, context.Cause(ctx)
	}}}})
	equal(t, "the end", r.run(chat("go"), use("p__hang", "s__write")).End, agent.Stopped)
	r.restart()
	r.run(chat("again"), say("yes"))
	r.wantHistory("go | p__hang()s__write() | Error: stopped | Error: Not run: the turn | again")
	equalLists(t, "the calls", r.ran)
}

func TestALongResultIsReadInPages(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("é", 20_000) + "end"
	r.run(chat("go"), use(`s__read {"text":"`+long+`"}`), say("cut"))
	first, footer, _ := strings.Cut(r.last().History.Messages()[2].Content, "\n")
	r.restart()
	r.run(chat("on"), use("read_more "+footer[strings.Index(footer, "{"):strings.Index(footer, "}")+1]), say("read"))
	equal(t, "the text being whole", first+r.last().History.Messages()[6].Content == long, true)
	equal(t, "read_more being offered after a restart", slices.Contains(toolNames(r.last()), "read_more"), true)
}

func TestAHistoryThatOverflowsIsSummarised(t *testing.T) {
	r := newRig(t)
	r.run(chat(strings.Repeat("old ", 500)), say("first"))
	r.run(chat("new"), fail(llm.ErrOverflow), say("summary"), say("second"))
	r.restart()
	r.run(chat("newer"), say("third"))
	r.wantHistory("Summary of the conversat | first | new | second | newer")
}

func TestAnUnattendedTurnKeepsToTheBudget(t *testing.T) {
	r := newRig(t)
	r.config.Policy.DailyTokens = 150
	if _, err := r.try(event("a"), use("s__read"), use("s__read")); !errors.Is(err, agent.ErrBudget) {
		t.Error(err)
	}
	r.run(chat("a person"), say("is answered"))
}

func TestNothingActsThatTheStoreDoesNotKnowOf(t *testing.T) {
	r := newRig(t)
	full := errors.New("the disk is full")
	r.sessions.failAppend = full
	if _, err := r.try(event("a"), use("s__write")); !errors.Is(err, full) {
		t.Error(err)
	}
	r.sessions.failAppend = nil
	r.run(repeat(event("a")), say("done"))
	r.wantHistory("a")
	equalLists(t, "the calls", r.ran)
}

// Two agents on one store stand for two processes.
func TestTurnsOfOneSessionNeverInterleave(t *testing.T) {
	r := newRig(t)
	const turns = 8
	echo := func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		messages := request.History.Messages()
		if last := messages[len(messages)-1]; last.Role == llm.RoleUser {
			return use(`s__read {"text":"`+last.Content[:1]+`"}`)(ctx, request)
		}
		return say(messages[len(messages)-1].Content)(ctx, request)
	}
	r.play(slices.Repeat([]step{echo}, 2*turns)...)
	agents := []*agent.Agent{r.Agent, agent.New(config.NewLive(r.config), r, r.sessions, r.hub)}
	var running sync.WaitGroup
	for i := range turns {
		running.Go(func() {
			if _, err := agents[i%2].Run(t.Context(), chat(fmt.Sprint(i))); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	r.run(chat("last"), say("yes"))
	messages := r.last().History.Messages()
	equal(t, "the length of the history", len(messages), 4*turns+1)
	for turn := range slices.Chunk(messages[:len(messages)-1], 4) {
		if turn[0].Content[:1] != turn[2].Content || turn[2].Content != turn[3].Content {
			t.Fatal(outline(r.last()))
		}
	}
}
