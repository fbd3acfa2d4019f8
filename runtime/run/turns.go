package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	// chatWait is how long a turn in a chat waits for an approval, unless the config says otherwise.
	chatWait = 10 * time.Minute
)

// TurnRecord is the recorded answer of a turn.
type TurnRecord struct {
	// Value is what the handler gets.
	Value   json.RawMessage `json:"value"`
	Session int64           `json:"session,omitempty"`
	Tokens  int             `json:"tokens,omitempty"`
	// Warnings go to the chat after the answer.
	Warnings []string `json:"warnings,omitempty"`
	// Quiet is set when the answer is not to be sent on.
	Quiet bool `json:"quiet,omitempty"`
}

// runTurn is agent.run.
func (a *attempt) runTurn(ctx context.Context, args []byte) ([]byte, error) {
	var prompt string
	var options struct {
		Data, Schema   jsonValue
		Tools, Allow   []string
		Model, Session string
	}
	if err := ParseArgs("agent.run", args, &prompt, &options); err != nil || prompt == "" {
		return nil, cmp.Or(err, errors.New("agent.run needs a prompt"))
	}
	turn := agent.Turn{Text: prompt, Model: options.Model, Schema: json.RawMessage(options.Schema), Caller: a.caller(a.cause.Load()).Limited(options.Tools)}
	turn.Callbacks = a.callbacks(a.cause.Load())
	if options.Data != "" {
		turn.Text += "\n\n" + agent.AsData("data", string(options.Data))
	}
	if a.claim != nil || a.source.actsForOwner() { // a plugin's tool cannot approve more than its caller could
		turn.Caller.Allow = options.Allow
	}
	if options.Session != "" {
		turn.Session = a.source.origin() + "/" + options.Session
		if turn.Caller.Guest {
			turn.Session += "/" + GuestSession(turn.Caller.Chat, a.cause.Load().Sender)
		}
	}
	record, err := a.turn(ctx, "agent.run", args, turn, func(outcome agent.Outcome) (TurnRecord, error) {
		if outcome.End != agent.Answered {
			return TurnRecord{}, fmt.Errorf("agent.run did not finish: %s", outcome.Text)
		}
		if outcome.Value != nil {
			return TurnRecord{Value: outcome.Value}, nil
		}
		return TurnRecord{Value: json.RawMessage(store.Encode(outcome.Text))}, nil
	})
	return record.Value, err
}

// handleWithModel is agent.handle.
func (a *attempt) handleWithModel(ctx context.Context, args []byte) ([]byte, error) {
	if a.source.Tool {
		return nil, errors.New("a tool has no event for agent.handle; use agent.run")
	}
	var given jsonValue
	var options struct{ Session string }
	if err := ParseArgs("agent.handle", args, &given, &options); err != nil {
		return nil, err
	}
	// The handler may have changed the data, but who sent the event is only ever taken from the store.
	var changed struct {
		ID   int64
		Data jsonValue
	}
	_ = json.Unmarshal([]byte(given), &changed)
	event := *a.eventByID(changed.ID)
	turn := a.standardTurn(&event)
	if changed.ID == event.ID {
		event.Data = cmp.Or(store.JSON(changed.Data), event.Data)
	} else if given != "" && given != "null" {
		event.Data, event.Origin = store.JSON(given), a.source.origin()
	}
	turn.Text, turn.Files = turnText(&event), attachedFiles(a.eventByID(changed.ID), &event)
	// A batch or a wait has brought a guest's event and another together, and the data may be of both. So the turn has
	// a guest's rights, and the session of neither.
	demoted := !turn.Caller.Guest && events.FromGuest(a.cause.Load())
	switch {
	case demoted:
		turn.Caller, turn.Callbacks = a.caller(a.cause.Load()), tools.Callbacks{}
		turn.Session, turn.Skill, turn.Retry = "", nil, false
	case options.Session != "" && !turn.Caller.Guest:
		turn.Session = a.source.origin() + "/" + options.Session
	case a.source.Grants != nil: // no grant opens the owner's conversations to a plugin
		turn.Session = a.source.origin() + "/" + turn.Session
	}
	record, err := a.turn(ctx, "agent.handle", args, turn, func(outcome agent.Outcome) (TurnRecord, error) {
		text := outcome.Text
		if outcome.End == agent.Paused {
			text += " " + continueHint(a.Outbox.Language(event.Chat), turn.Session, a.Outbox.SessionOf(event.Chat))
		}
		if !events.FromPerson(&event) {
			text = agent.StripNoReply(text)
		}
		return TurnRecord{Value: json.RawMessage(store.Encode(text)), Warnings: outcome.Warnings}, nil
	})
	if err != nil {
		return nil, err
	}
	send := Send{To: event.Chat, Reply: events.FromPerson(&event), answers: event.ID}
	send.inHistory = turn.Caller.Guest && !demoted || turn.Session == a.Outbox.SessionOf(cmp.Or(event.Chat, a.Outbox.OwnerChat()))
	if !record.Quiet && a.source.mayReply(event.Type) && json.Unmarshal(record.Value, &send.Text) == nil {
		err = a.addSend(send)
	}
	if err == nil && a.source.mayReply(event.Type) {
		send.Text = strings.Join(record.Warnings, "\n")
		err = a.addSend(send)
	}
	return record.Value, err
}

func continueHint(language i18n.Language, session, chatSession string) string {
	if session == chatSession {
		return language.T("Shall I go on? Send /continue.")
	}
	return language.T("Shall I go on? Send /continue %s", session)
}

func (a *attempt) standardTurn(event *store.Event) agent.Turn {
	turn := agent.Turn{Caller: a.caller(event), Callbacks: a.callbacks(event), Session: outbox.Autopilot, Standard: true, Group: event.Group}
	if event.Chat != "" {
		turn.Session = a.Outbox.SessionOf(event.Chat)
	}
	if turn.Caller.Guest {
		turn.Session = GuestSession(event.Chat, event.Sender)
	}
	var task events.Task
	if events.IsTask(event) && event.Data.Decode(&task) == nil {
		turn.Caller.Said = task.Given
	}
	var message events.Message
	if !events.FromPerson(event) || event.Data.Decode(&message) != nil {
		return turn
	}
	turn.Mentioned, turn.Images = message.Mentioned, message.Images()
	if event.Owner {
		turn.Caller.Said, turn.Private = strings.Replace(message.Text, strings.TrimSpace(message.Quote), "", 1), message.FromServer
		turn.Session, turn.Skill, turn.Retry = cmp.Or(message.Session, turn.Session), message.Skill, message.Retry
	}
	return turn
}

// GuestSession names the session of someone other than the owner.
func GuestSession(chat, sender string) string {
	return chat + "/" + cmp.Or(sender, "guest")
}

func turnText(event *store.Event) string {
	var message events.Message
	if events.FromPerson(event) && event.Data.Decode(&message) == nil {
		return message.ForModel(event.Type)
	}
	var task events.Task
	if events.IsTask(event) && event.Data.Decode(&task) == nil {
		return task.ForModel(agent.NoReply)
	}
	intro := "An event arrived."
	if event.Type == events.TimerFired {
		intro = "A timer that was set earlier has fired just now. Do what it was for; do not set it again."
	}
	return intro + " If the owner need not hear of it, answer only " + agent.NoReply + ".\n\n" + agent.AsData("event", string(event.AppendJSON(nil)))
}

// turnError marks the failure of a turn, which has had its own retries.
type turnError struct{ error }

func (e turnError) Unwrap() error { return e.error }

// TurnID marks the messages of the turn that a run's record stands for.
func TurnID(run int64, record store.Record) string { return fmt.Sprintf("%d/%s", run, record.Key) }

// turn runs a turn under the contract, and has finish make the record of it.
func (a *attempt) turn(ctx context.Context, name string, args []byte, turn agent.Turn, finish func(agent.Outcome) (TurnRecord, error)) (record TurnRecord, err error) {
	if grants := a.source.Grants; grants != nil && !grants.Model {
		return record, a.source.ungranted(name, "model = true")
	}
	answer, err := a.recorded(ctx, store.TurnRecord, name, args, false, func(c *call) ([]byte, error) {
		ctx, wrote := outbox.TrackWrites(ctx)
		outcome, err := a.askModel(ctx, c, turn)
		if err != nil {
			return nil, err
		}
		record, err := finish(outcome)
		record.Session, record.Tokens = outcome.Session, outcome.Tokens()
		record.Quiet = wrote(cmp.Or(turn.Caller.Chat, a.Outbox.OwnerChat()))
		return []byte(store.Encode(record)), err
	})
	if err != nil {
		return record, turnError{err}
	}
	return record, json.Unmarshal(answer, &record)
}

// askModel begins the turn, or resumes the one that an earlier attempt began.
func (a *attempt) askModel(ctx context.Context, c *call, turn agent.Turn) (agent.Outcome, error) {
	if a.claim != nil {
		turn.ID, turn.Repeat, turn.Acted = TurnID(a.claim.Run(), c.record), c.repeat, binds(c.record)
		turn.Session = cmp.Or(turn.Session, store.RunSessionPrefix(a.claim.Run())+c.record.Key)
		turn.Caller.Wait, turn.Rejoin = a.approvalWait(turn.Caller), a.Approvals.Rejoin
	}
	if err := a.save(c.record); err != nil {
		return agent.Outcome{}, err
	}
	// An act that must not happen now ends the turn with that call still open, so that the repeat makes it.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	orStop := func(check func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			err := check(ctx)
			if err != nil {
				stop(err)
			}
			return err
		}
	}
	turn.Callbacks.BeforeAct, turn.Callbacks.BeforeAsk = orStop(c.beforeAct), orStop(c.beforeAsk)

	a.timeLeft.pause()
	defer a.timeLeft.resume()
	outcome, err := a.Turn(i18n.With(ctx, a.Outbox.Language(turn.Caller.Chat)), turn)
	if err != nil || !turn.Standard { // otherwise they go to the chat
		for _, warning := range outcome.Warnings {
			slog.Warn(warning, "session", outcome.Session)
		}
	}
	if err == nil && outcome.Tokens() > 0 {
		a.modelAnswered(ctx, turn.Caller.Unattended)
	}
	return outcome, err
}

func (r *Runner) approvalWait(caller tools.Caller) time.Duration {
	if wait := r.Config.Get().Approval.Wait; wait != nil {
		return *wait
	}
	// In a channel of autopilot, a request that goes unseen would hold up every event that needs the model.
	if terminal, _ := r.Outbox.Terminal(caller.Chat); caller.Unattended || terminal.SharesSession() {
		return 0
	}
	return chatWait
}
