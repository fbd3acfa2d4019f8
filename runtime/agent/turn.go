package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	// serverWait is how long a turn waits for servers that are starting. Slower ones join in a later round.
	serverWait = 5 * time.Second
	titleBytes = 80
)

// turn is a Turn under way.
type turn struct {
	Turn
	agent    *Agent
	session  *session
	settings config.Model
	schema   *answerSchema

	prompt string // the owner's part of system
	system string
	offer  *offer

	mu      sync.Mutex // guards outcome against the callbacks of calls
	outcome Outcome
}

// Run takes a turn to its end. A stopped turn is an Outcome and no error.
// An error may match llm.ErrUnavailable or ErrBudget; the same turn with Repeat goes on where this one failed.
func (a *Agent) Run(ctx context.Context, request Turn) (Outcome, error) {
	t := &turn{Turn: request, agent: a}
	if ended, err := t.applyHook(ctx); ended || err != nil {
		return t.outcome, err
	}
	var err error
	if t.schema, err = compileSchema(t.Schema); err != nil {
		return Outcome{}, err
	}
	err = t.inSession(ctx, func(ctx context.Context, notes []store.Letter) error {
		t.tell(Update{Kind: Began})
		waiting, cancel := context.WithTimeout(ctx, serverWait)
		a.hub.Wait(waiting)
		cancel()
		if done, err := t.begin(ctx, notes); done || err != nil {
			return err
		}
		return t.loop(ctx)
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outcome, err
}

func (t *turn) applyHook(ctx context.Context) (ended bool, err error) {
	hook := t.agent.beforeTurn.Load()
	if !t.Standard || hook == nil || *hook == nil {
		return false, nil
	}
	verdict, err := (*hook)(ctx, t.Turn)
	switch {
	case err != nil:
		return true, fmt.Errorf("the policy's beforeTurn hook failed, so the model was not asked: %w", err)
	case verdict.Reply != "":
		return true, t.end(Answered, verdict.Reply)
	case verdict.Skip:
		return true, t.end(Skipped, "")
	}
	for _, globs := range verdict.Limits {
		t.Caller = t.Caller.Limited(globs)
	}
	if verdict.Context != "" {
		t.Text += "\n\n" + verdict.Context
	}
	t.Model = cmp.Or(verdict.Model, t.Model)
	return false, nil
}

// inSession holds the turn's session, loaded and stoppable, while work runs.
func (t *turn) inSession(ctx context.Context, work func(context.Context, []store.Letter) error) (err error) {
	if t.Session == "" {
		t.Session, t.Fresh = "task", true
		if t.Caller.Run != 0 {
			t.Session = store.RunSessionPrefix(t.Caller.Run) + "task"
		}
	}
	if !t.Fresh && tools.CallerOf(ctx).Session == t.Session {
		return fmt.Errorf("a turn of the session %q cannot begin another in it; name a session of its own", t.Session)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if t.session, err = t.agent.hold(ctx, t.Turn, stop); err != nil {
		return err
	}
	defer t.agent.release(t.session)
	notes, err := t.openSession()
	if err != nil {
		return err
	}
	title := Abridge(strings.Join(strings.Fields(tools.Clip(t.Text, 4*titleBytes)), " "), titleBytes)
	if err = t.configure(); err == nil {
		err = work(tools.WithResultLimit(tools.WithCaller(ctx, t.Caller), tools.ModelResultLimit), notes)
	}
	if err != nil && errors.Is(context.Cause(ctx), tools.ErrStopped) {
		err = t.end(Stopped, "Stopped.")
	}
	t.session.touch(t.agent.store, title, t.outcome.Usage)
	t.tell(Update{Kind: Ended})
	return err
}

func (t *turn) openSession() (notes []store.Letter, err error) {
	if t.Fresh {
		t.session.add(t.agent.store, t.Turn)
	} else if notes, err = t.session.load(t.agent.store, t.Turn); err == nil {
		t.tie()
	}
	return notes, err
}

// awaitSession ties a fresh session once the store has it. The model's first reply is not used before that.
func (t *turn) awaitSession() (err error) {
	if t.Fresh && t.outcome.Session == 0 {
		if err = t.session.added(); err == nil {
			t.tie()
		}
	}
	return err
}

// tie names the stored session in the outcome and the caller.
func (t *turn) tie() {
	t.outcome.Session = *t.session.id
	if t.Caller.SessionID == 0 { // a nested turn's approvals belong to the conversation that the person sees
		t.Caller.Session, t.Caller.SessionID = t.Session, *t.session.id
	}
}

// configure applies what was chosen for the session, and ties the caller to this turn.
func (t *turn) configure() (err error) {
	chosen := SettingsOf(t.session.stored)
	t.Model = cmp.Or(t.Model, chosen.Model)
	if t.settings, err = t.agent.model.Settings(t.Model); err != nil {
		return err
	}
	if t.prompt = t.System; t.prompt == "" {
		if t.prompt, err = t.agent.config.SystemPrompt(); err != nil {
			return err
		}
	}

	caller := &t.Caller
	caller.Author = tools.Untrusted
	caller.Off = append(chosen.Off, caller.Off...)
	if !caller.Unattended {
		caller.Mode = cmp.Or(caller.Mode, chosen.Mode)
	}
	t.Callbacks = t.Callbacks.Join(tools.Callbacks{
		BeforeAct: func(context.Context) error {
			t.note(func(o *Outcome) { o.Acted = true })
			return t.agent.store.Sync() // so that a resumed turn knows of the call
		},
		OnRefusal: func(err error) { t.note(func(o *Outcome) { o.Refusals = append(o.Refusals, err) }) },
	})
	return nil
}

func (t *turn) note(change func(*Outcome)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.outcome)
}

// begin puts the turn's message into the history, or finds where an earlier try of it got to.
func (t *turn) begin(ctx context.Context, notes []store.Letter) (done bool, err error) {
	text := t.Text + t.schema.instruction()
	if t.Repeat {
		last, found, err := t.session.lastOfTurn(t.agent.store, t.ID)
		switch {
		case err != nil:
			return false, err
		case found && last.Role == llm.RoleAssistant && len(last.ToolCalls) == 0:
			return t.answer(last)
		case found && t.session.lastTurn == t.ID:
			t.finishOpenCalls(ctx)
			return false, context.Cause(ctx)
		case found:
			text = "You began on this earlier and were interrupted. Go on with it, and repeat no call that changes anything.\n\n" + text
		}
	}
	if len(notes) > 0 {
		text = notesText(notes) + text
		name, last := t.Session, notes[len(notes)-1].ID
		defer t.agent.store.Queue(func(tx *store.Tx) { tx.MarkNoted(name, last) })
	}
	t.append(llm.Message{Role: llm.RoleUser, Content: text, Images: t.Images})
	return false, nil
}

func (t *turn) append(message llm.Message) {
	t.session.append(t.agent.store, t.ID, message)
	t.tell(Update{Kind: Stored, Message: &message})
}

func (t *turn) count(usage llm.Usage) {
	t.note(func(o *Outcome) {
		o.PromptTokens += usage.PromptTokens
		o.CompletionTokens += usage.CompletionTokens
	})
	now, unattended := store.Now(), t.Caller.Unattended
	t.agent.store.Queue(func(tx *store.Tx) { tx.AddUsage(now, usage.PromptTokens+usage.CompletionTokens, unattended) })
}

func (t *turn) checkBudget() error {
	if !t.Caller.Unattended {
		return nil
	}
	usage, err := t.agent.UsageToday()
	if limit := t.agent.config.Policy.DailyTokens; err == nil && usage.UnattendedTokens >= limit {
		return fmt.Errorf("%w: daily_tokens under [policy] is %d; raise it, or wait for midnight", ErrBudget, limit)
	}
	return err
}

// UsageToday is what the model has been used for since midnight in the agent's time zone.
func (a *Agent) UsageToday() (usage store.Usage, err error) {
	zone := a.config.Agent.Location
	year, month, day := time.Now().In(zone).Date()
	midnight := store.At(time.Date(year, month, day, 0, 0, 0, 0, zone))
	err = a.store.Write(func(tx *store.Tx) { usage = tx.UsageSince(midnight) })
	return usage, err
}
