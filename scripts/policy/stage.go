package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// stage is the world of one test. It answers the members of the test's handle, t.
type stage struct {
	*scratch
	*script
	delivered    []store.OutboxMessage
	failuresSeen bool
	sendFailures []string
	// source and unmount are those of the plugin under test, if any.
	source  string
	unmount func()
}

func newStage(ctx context.Context, program *Program, start time.Time) (s *stage, err error) {
	s = &stage{script: &script{tools: map[string]tools.Server{}}}
	options := scratchOptions{start: start, turn: s.turn}
	if program.subject.Mount == nil { // a plugin's requests meet its grants first
		options.standIn = s.standInForFetch
	}
	if s.scratch, err = newScratch(ctx, program, options); err != nil {
		return nil, err
	}
	s.beforeTurn = s.hooks.forTurns()
	if len(program.Tools) > 0 {
		s.tools[ServerName] = toolServer{program: s.hooks.Program, runs: s.queue.Runs}.server()
		s.Hub.Set(s.tools[ServerName])
	}
	for _, name := range program.runner.config.Get().TerminalTypes() {
		s.Outbox.Attach(outbox.Terminal{Name: name, Deliver: func(_ context.Context, message store.OutboxMessage) error {
			s.delivered = append(s.delivered, message)
			return nil
		}})
	}
	if err = cmp.Or(s.addChannels(), s.mount(program.subject)); err == nil {
		err = s.queue.Advance(ctx, s.Now()) // which starts the schedules
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stage) host(ctx context.Context, call string, args []byte) ([]byte, error) {
	member, isMember := strings.CutPrefix(call, "t.")
	if !isMember {
		return nil, fmt.Errorf("a test reaches the policy through its argument, t, so %s is not there", call)
	}
	if strings.HasPrefix(member, "state.") {
		var answer []byte
		err := s.queue.Runs.Transact(ctx, run.Source{Name: s.source}, func(ctx context.Context, job run.Job) (err error) {
			answer, err = job.Host(ctx, member, args)
			return err
		})
		return answer, err
	}
	answer, err := s.answer(ctx, member, func(parameters ...any) error { return run.ParseArgs(call, args, parameters...) })
	if err != nil || answer == nil {
		return nil, err
	}
	encoded, err := json.Marshal(answer)
	if string(encoded) == "null" { // a list with nothing in it
		encoded = []byte("[]")
	}
	return encoded, err
}

// parser reads a member's arguments.
type parser func(parameters ...any) error

func (s *stage) answer(ctx context.Context, member string, parse parser) (any, error) {
	switch member {
	case "event":
		return s.event(ctx, parse)
	case "file":
		return s.file(ctx, parse)
	case "chat":
		return s.chat(ctx, parse)
	case "advance":
		var duration run.Duration
		if err := parse(&duration); err != nil {
			return nil, err
		}
		return nil, s.queue.Advance(ctx, s.Now().Add(time.Duration(duration)))
	case "tool":
		return nil, s.addTool(s.Hub, parse)
	case "model":
		return nil, s.addAnswer(parse)
	case "fetch":
		return nil, s.addPage(parse)
	case "call":
		return s.callAsModel(ctx, parse)
	case "approve":
		return nil, s.answerRequest(ctx, approval.Once)
	case "deny":
		return nil, s.answerRequest(ctx, approval.No)
	case "answer":
		return nil, s.answerQuestion(ctx, parse)
	case "questions":
		return s.Store.Questions(ctx, s.Now())
	case "sends", "sendsTo":
		return s.sends(parse)
	case "calls":
		return s.calls, nil
	case "turns":
		return s.turns, nil
	case "approvals":
		return s.Approvals.Requests(ctx)
	}
	s.failuresSeen = true
	return s.failures(ctx)
}

func (s *stage) chat(ctx context.Context, parse parser) (any, error) {
	var text string
	var options struct{ Guest, Group, Mentioned bool }
	if err := parse(&text, &options); err != nil {
		return nil, err
	}
	event := store.Event{Chat: "console", Owner: !options.Guest, Group: options.Group}
	return s.arrive(ctx, s.asMessage(event, events.Message{Text: text, Mentioned: options.Mentioned}))
}

// asMessage completes an event that has its chat and its sender.
func (s *stage) asMessage(event store.Event, message events.Message) store.Event {
	event.Type, message.Attachments = events.ChatMessage, []events.Attachment{}
	if word, rest, isCommand := events.SplitCommand(message.Text); isCommand && event.Owner && s.queue.WantsCommand(word) {
		event.Type, message.Text = "command."+word, rest
	}
	event.Data = store.Encode(message)
	return event
}

// arrive returns the event as it stands once all that is due has been done.
func (s *stage) arrive(ctx context.Context, event store.Event) (listed store.Listed, err error) {
	id, _, err := s.queue.Accept(ctx, event)
	if err == nil {
		err = s.queue.Advance(ctx, s.Now())
	}
	if err == nil {
		listed, err = s.Store.Listed(ctx, id)
	}
	return listed, err
}

func (s *stage) callAsModel(ctx context.Context, parse parser) (any, error) {
	var name string
	var args json.RawMessage
	var options struct{ Guest bool }
	if err := parse(&name, &args, &options); err != nil {
		return nil, err
	}
	caller := tools.Caller{Terminal: "console", Chat: "console", Guest: options.Guest, Mode: tools.FullAccess}
	result, err := s.Hub.Call(tools.WithCaller(ctx, caller), name, args)
	if err == nil && result.IsError {
		err = errors.New(result.Text)
	}
	if err == nil { // a tool may have sent or emitted
		err = s.queue.Advance(ctx, s.Now())
	}
	return result.Text, err
}

func (s *stage) answerRequest(ctx context.Context, answer approval.Answer) error {
	requests, err := s.Approvals.Requests(ctx)
	if len(requests) == 0 {
		return cmp.Or(err, errors.New("no request for approval is open"))
	}
	if _, err := s.Approvals.Answer(ctx, requests[0].ID, answer); err != nil {
		return err
	}
	s.Approvals.RunApproved(ctx, s.Hub)
	return s.queue.Advance(ctx, s.Now())
}

// answerQuestion takes the text for the oldest open question, or an id and the text.
func (s *stage) answerQuestion(ctx context.Context, parse parser) error {
	var id int64
	var text string
	if parse(&text) != nil {
		if parse(&id, &text) != nil {
			return errors.New("write t.answer(text), or t.answer(id, text)")
		}
	} else if open, err := s.Store.Questions(ctx, s.Now()); len(open) == 0 {
		return cmp.Or(err, errors.New("no question is open"))
	} else {
		id = open[0].ID
	}
	if _, err := s.queue.Answer(ctx, id, text); err != nil {
		return err
	}
	return s.queue.Advance(ctx, s.Now())
}

func (s *stage) sends(parse parser) (texts []string, err error) {
	var to string
	err = parse(&to)
	for _, message := range s.delivered {
		if slices.Contains([]string{store.KindSend, store.KindReply, store.KindDigest}, message.Kind) && (to == "" || to == message.Chat) {
			texts = append(texts, message.Text)
		}
	}
	return texts, err
}

// failures are the errors of the handlers that have failed, or are about to be tried again.
func (s *stage) failures(ctx context.Context) (reasons []string, err error) {
	reasons = slices.Compact(slices.Clone(s.sendFailures))
	for _, status := range []store.Status{store.Failed, store.Pending} {
		_, err = s.Store.EachEvent(ctx, store.EventFilter{Status: status}, func(event store.Listed) {
			if event.Error != nil && !slices.Contains(reasons, *event.Error) {
				reasons = append(reasons, *event.Error)
			}
		})
		if err != nil {
			break
		}
	}
	return reasons, err
}
