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
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// stage is the world of one test. It answers the members of the test's handle, t.
type stage struct {
	*scratch
	*script
	letters      []store.Letter
	failuresSeen bool
}

func newStage(ctx context.Context, program *Program, start time.Time) (s *stage, err error) {
	s = &stage{script: &script{tools: map[string]tools.Server{}}}
	if s.scratch, err = newScratch(program, start, inbox.Rehearsal{Stand: s.standInForFetch}, s.turn); err != nil {
		return nil, err
	}
	s.beforeTurn = s.hooks.forTurns()
	for _, name := range program.runner.config.TerminalTypes() {
		s.inbox.Attach(inbox.Terminal{Name: name, Deliver: func(_ context.Context, letter store.Letter) error {
			s.letters = append(s.letters, letter)
			return nil
		}})
	}
	if err := s.advance(ctx, s.now()); err != nil { // which starts the schedules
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
		err := s.inbox.Transact(ctx, inbox.Source{}, func(ctx context.Context, job inbox.Job) (err error) {
			answer, err = job.Host(ctx, member, args)
			return err
		})
		return answer, err
	}
	answer, err := s.answer(ctx, member, func(parameters ...any) error { return inbox.ParseArgs(call, args, parameters...) })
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
	case "chat":
		return s.chat(ctx, parse)
	case "advance":
		var duration inbox.Duration
		if err := parse(&duration); err != nil {
			return nil, err
		}
		return nil, s.advance(ctx, s.now().Add(time.Duration(duration)))
	case "tool":
		return nil, s.addTool(s.hub, parse)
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
	case "sends", "sendsTo":
		return s.sends(parse)
	case "calls":
		return s.calls, nil
	case "turns":
		return s.turns, nil
	case "approvals":
		return s.desk.Requests()
	}
	s.failuresSeen = true
	return s.failures()
}

func (s *stage) event(ctx context.Context, parse parser) (any, error) {
	var event store.Event
	var options struct{ Headers map[string]string }
	data := json.RawMessage("{}")
	if err := parse(&event.Type, &data, &options); err != nil {
		return nil, err
	}
	headers := map[string]string{}
	for name, value := range options.Headers {
		headers[strings.ToLower(name)] = value
	}
	event.Data, event.Headers = store.JSON(data), store.Encode(headers)
	return s.arrive(ctx, event)
}

func (s *stage) chat(ctx context.Context, parse parser) (any, error) {
	message := inbox.Message{Attachments: []inbox.Attachment{}}
	var options struct{ Guest, Group, Mentioned bool }
	if err := parse(&message.Text, &options); err != nil {
		return nil, err
	}
	event := store.Event{Type: inbox.ChatMessage, Chat: "console", Owner: !options.Guest, Group: options.Group}
	if word, rest, isCommand := inbox.SplitCommand(message.Text); isCommand && event.Owner && s.inbox.Wants("command."+word) {
		event.Type, message.Text = "command."+word, rest
	}
	message.Mentioned = options.Mentioned
	event.Data = store.Encode(message)
	return s.arrive(ctx, event)
}

// arrive returns the event as it stands once all that is due has been done.
func (s *stage) arrive(ctx context.Context, event store.Event) (listed store.Listed, err error) {
	id, _, err := s.inbox.Accept(event)
	if err == nil {
		err = s.advance(ctx, s.now())
	}
	if err == nil {
		err = s.store.Write(func(tx *store.Tx) { listed, _ = tx.Listed(id) })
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
	result, err := s.hub.Call(tools.WithCaller(ctx, caller), name, args)
	if err == nil && result.IsError {
		err = errors.New(result.Text)
	}
	return result.Text, err
}

func (s *stage) answerRequest(ctx context.Context, answer approval.Answer) error {
	requests, err := s.desk.Requests()
	if len(requests) == 0 {
		return cmp.Or(err, errors.New("no request for approval is open"))
	}
	if _, err := s.desk.Answer(requests[0].ID, answer); err != nil {
		return err
	}
	s.desk.RunApproved(ctx, s.hub)
	return s.advance(ctx, s.now())
}

func (s *stage) sends(parse parser) (texts []string, err error) {
	var to string
	err = parse(&to)
	for _, letter := range s.letters {
		if slices.Contains([]string{inbox.KindSend, inbox.KindReply, inbox.KindDigest}, letter.Kind) && (to == "" || to == letter.Chat) {
			texts = append(texts, letter.Text)
		}
	}
	return texts, err
}

// failures are the errors of the handlers that have failed, or are about to be tried again.
func (s *stage) failures() (reasons []string, err error) {
	err = s.store.Write(func(tx *store.Tx) {
		for _, id := range slices.Concat(tx.EventIDs(store.Failed, 0, 0), tx.EventIDs(store.Pending, 0, 0)) {
			if event, _ := tx.Listed(id); event.Error != nil && !slices.Contains(reasons, *event.Error) {
				reasons = append(reasons, *event.Error)
			}
		}
	})
	return reasons, err
}
