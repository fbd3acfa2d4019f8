package agent_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
)

// filter makes the model refuse each request that has the word "bad" or an image, and counts the refusals.
func (r *rig) filter(refusal error) *int {
	refused := new(int)
	r.always = func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		if slices.ContainsFunc(request.History.Messages(), func(m llm.Message) bool { return strings.Contains(m.Content, "bad") || len(m.Images) > 0 }) {
			*refused++
			return llm.Reply{}, refusal
		}
		return say("ok")(ctx, request)
	}
	return refused
}

const leftOut = "[A message is left out h"

func TestARefusedMessageFailsAlone(t *testing.T) {
	for _, refusal := range []error{llm.ErrRefused, llm.ErrRejected} {
		for turn, want := range map[*agent.Turn]string{
			new(event("bad")):                   "first | ok | next",
			{Session: "autopilot", Text: "bad"}: "first | ok | " + leftOut + " | next",
		} {
			r := newRig(t)
			refused := r.filter(refusal)
			r.run(event("first"))
			if _, err := r.try(*turn); !errors.Is(err, refusal) {
				t.Error(err)
			}
			r.restart()
			r.run(event("next"))
			r.wantHistory(want)
			if errors.Is(refusal, llm.ErrRefused) {
				equal(t, "the count of refusals", *refused, 1)
			}
		}
	}
}

func TestARefusedMessageIsSentAgainOnRetry(t *testing.T) {
	r := newRig(t)
	turn := agent.Turn{Session: "chat", ID: "1", Text: "question"}
	if _, err := r.try(turn, fail(llm.ErrRefused)); !errors.Is(err, llm.ErrRefused) {
		t.Error(err)
	}
	r.run(repeat(turn), say("answer"))
	r.wantHistory(leftOut + " | question")
}

func TestARefusedResultOrImageIsLeftOutAndTheTurnGoesOn(t *testing.T) {
	r := newRig(t)
	refused := r.filter(llm.ErrRefused)
	outcome := r.run(chat("read"), use(`s__read {"text":"bad"}`))
	equalLists(t, "the warnings", outcome.Warnings, "The model's provider refused part of this conversation, so it goes on without 1 tool result.")
	photo := chat("look")
	photo.Images = []llm.Image{{MIME: "image/png", Data: []byte("x")}}
	equalLists(t, "the warnings", r.run(photo).Warnings, "The model's provider refused part of this conversation, so it goes on without 1 image.")
	r.restart()
	r.run(chat("next"))
	r.wantHistory("read | s__read() | " + leftOut + " | ok | look | ok | next")
	equal(t, "the count of refusals", *refused, 2)
}

func TestWhatAnotherModelRefusesOfTheOldHistoryIsLeftOut(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{"one", "two", "bad", "four", "five"} {
		r.run(chat(text), say("ok"))
	}
	refused := r.filter(llm.ErrRefused)
	equal(t, "the count of warnings", len(r.run(chat("six")).Warnings), 1)
	*refused = 0
	r.restart()
	r.run(chat("seven"))
	r.wantHistory("one | ok | two | ok | " + strings.Repeat(leftOut+" | ", 6) + "six | ok | seven")
	equal(t, "the count of later refusals", *refused, 0)
}

func TestASecondRejectionIsLookedForInTheOldHistory(t *testing.T) {
	r := newRig(t)
	r.run(event("one"), say("a bad answer"))
	r.filter(llm.ErrRejected)
	if _, err := r.try(event("two")); !errors.Is(err, llm.ErrRejected) {
		t.Error(err)
	}
	r.run(repeat(event("two")))
	r.wantHistory(leftOut + " | " + leftOut + " | two")
}

func TestARefusedSummaryIsLeftOut(t *testing.T) {
	r := newRig(t)
	r.run(chat("one"), say("ok"))
	r.play(say("a bad summary"))
	_, err := r.Compact(t.Context(), "chat")
	check(t, err)
	refused := r.filter(llm.ErrRefused)
	r.run(chat("two"))
	*refused = 0
	r.restart()
	r.run(chat("three"))
	equal(t, "the count of later refusals", *refused, 0)
}

func TestARejectionThatNoMessageCausesCostsNoHistory(t *testing.T) {
	r := newRig(t)
	r.run(chat("one"), use("s__read"), say("ok"))
	r.always = fail(llm.ErrRejected)
	if _, err := r.try(chat("two")); !errors.Is(err, llm.ErrRejected) {
		t.Error(err)
	}
	r.run(chat("three"), say("ok"))
	r.wantHistory("one | s__read() | read | ok | two | three")
}
