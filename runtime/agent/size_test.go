package agent_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
)

// readMore is the call that a cut or cleared message asks for.
func readMore(message llm.Message) step {
	return use("read_more " + regexp.MustCompile(`\{"id".*?\}`).FindString(message.Content))
}

func (r *rig) lastMessage() llm.Message {
	messages := r.last().History.Messages()
	return messages[len(messages)-1]
}

// readRounds makes a turn read count different results of a size.
func (r *rig) readRounds(count, size int) {
	r.settings.MaxIterations = count
	var steps []step
	for i := range count {
		steps = append(steps, use(fmt.Sprintf(`s__read {"repeat":%d,"text":"%04d"}`, size/4, i)))
	}
	r.run(chat("go"), append(steps, say("done"))...)
}

// rewrites counts the requests that did not begin as the one before did, and so missed the provider's cache.
func (r *rig) rewrites() (count int) {
	for i, request := range r.requests[1:] {
		before := r.requests[i].History.Messages()
		if !slices.EqualFunc(before, request.History.Messages()[:len(before)], func(a, b llm.Message) bool { return a.Content == b.Content }) {
			count++
		}
	}
	return count
}

func TestOldResultsAreClearedInBulkAndStayReadable(t *testing.T) {
	r := newRig(t)
	r.settings.AutoCompactThreshold = 100 << 10
	r.readRounds(60, 2<<10)
	equal(t, "the count of rewrites", r.rewrites(), 1)
	equal(t, "the newest result", r.lastMessage().Content, strings.Repeat("0059", 512))
	r.restart()
	r.run(chat("what was the first?"), readMore(r.last().History.Messages()[2]), say("that"))
	equal(t, "the count of rewrites after a restart", r.rewrites(), 1)
	equal(t, "the first result", r.lastMessage().Content, strings.Repeat("0000", 512))
}

func TestClearingWaitsUntilItPays(t *testing.T) {
	for cached, want := range map[float64]int{1: 1, 0.01: 0} {
		r := newRig(t)
		r.price = llm.Price{Input: 1, CachedInput: cached, CacheWrite: 1}
		r.readRounds(16, 16<<10)
		equal(t, fmt.Sprint("the count of rewrites, with cached input at ", cached), r.rewrites(), want)
	}
}

func TestAnOversizedEventIsPaged(t *testing.T) {
	r := newRig(t)
	turn := event("big")
	turn.Standard, turn.Text = true, agent.AsData("event", `"`+strings.Repeat("x", 256<<10)+`"`)
	r.failsWhileDown(turn)
	first := r.lastMessage()
	if len(first.Content) > 33<<10 || !strings.Contains(first.Content, "x\n</untrusted>\n[Cut at byte") {
		t.Fatalf("%d bytes, which end in %s", len(first.Content), first.Content[len(first.Content)-200:])
	}
	r.run(repeat(turn), readMore(first), say("done"))
	equal(t, "the repeat's stored copy being the same", strings.Contains(r.last().History.Messages()[0].Content, `{"id":1,`), true)
	equal(t, "the second page following", strings.HasPrefix(r.lastMessage().Content, "xxx"), true)
}

func TestAMessageThatCannotFitFailsAlone(t *testing.T) {
	r := newRig(t)
	if _, err := r.try(chat(strings.Repeat("x", 1<<19)), fail(llm.ErrOverflow)); !errors.Is(err, llm.ErrOverflow) {
		t.Error(err)
	}
	r.run(chat("next"), say("ok"))
	r.wantHistory(leftOut + " | next")
}

func TestAnEmptySummaryForgetsNothingUnsaid(t *testing.T) {
	r := newRig(t)
	r.settings.AutoCompactThreshold = 1000
	r.run(chat(strings.Repeat("o", 800)), say("first"))
	r.run(chat(strings.Repeat("t", 300)), fail(llm.ErrEmpty), say("second"))
	r.run(chat("three"), say("third")) // no summary is paid for again so soon
	equal(t, "the length of the history", len(r.last().History.Messages()), 5)

	r.settings.AutoCompactThreshold = 1 << 20
	outcome := r.run(chat("four"), fail(llm.ErrOverflow), fail(llm.ErrEmpty), say("fourth"))
	r.wantHistory("Summary of the conversat | second | three | third | four")
	equalLists(t, "the warnings", outcome.Warnings, "The conversation was too long for the model and no summary could be had, so it goes on without its 3 oldest messages.")
}

func TestOneReplyCannotFillTheHistory(t *testing.T) {
	r := newRig(t)
	r.settings.AutoCompactThreshold = 1 << 18
	r.always = say("done")
	r.run(chat("go"), use(slices.Repeat([]string{`s__read {"repeat":8000}`}, 3000)...))
	equal(t, "the count of calls", len(r.ran), 100)
	equal(t, "the last result", r.lastMessage().Content, "Error: Not run: one reply may make 100 calls, so the last 2900 were dropped.")
	if size := r.last().History.Size(); size > 1<<19 {
		t.Errorf("the request has %d bytes", size)
	}
}
