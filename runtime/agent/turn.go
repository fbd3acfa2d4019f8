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
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	// serverWait is how long a turn waits for servers that are starting. Slower ones join in a later round.
	serverWait = 5 * time.Second
	titleBytes = 80
)

// turn is a Turn under way. Only the goroutine of Run uses it, but for the callbacks of its calls.
type turn struct {
	Turn
	agent    *Agent
	session  *session
	settings config.Model
	schema   *answerSchema
	title    string
	// language is that of what the turn itself tells the person.
	language i18n.Language
	// addition is the hook's Context.
	addition string

	prompt string // the owner's part of system
	system string
	tools  *toolset
	// unsaved is what the next save will store.
	unsaved Entry
	// storedPrivate is set once the store knows that the session holds private data.
	storedPrivate bool
	// reserved is what the last request holds of the day's budget.
	reserved reservation
	// roundBytes is the size of the results of the last reply's calls.
	roundBytes int
	// clearCheckedAt is the history's size when it was last looked through for results to clear.
	clearCheckedAt int

	mu      sync.Mutex // guards outcome against the callbacks of calls
	outcome Outcome
}

// Run takes a turn to its end. A turn that is stopped with tools.ErrStopped is an Outcome and no error; any other
// cause of ctx is returned. An error may also wrap llm.ErrUnavailable, ErrBudget or one of Sessions.
// After any error, the same turn with Repeat goes on where this one failed.
func (a *Agent) Run(ctx context.Context, request Turn) (Outcome, error) {
	t := &turn{Turn: request, agent: a, language: i18n.From(ctx)}
	if ended, err := t.applyHook(ctx); ended || err != nil {
		return t.outcome, err
	}
	var err error
	if t.schema, err = compileSchema(t.Schema); err != nil {
		return Outcome{}, err
	}
	err = t.inSession(ctx, func(ctx context.Context, stored Session) error {
		t.emit(Update{Kind: Began})
		if len(t.Images) > 0 && !t.settings.Vision {
			t.warn(t.language.T("The model was not shown the attached images. If it can read images, set vision = true for it in the config."))
		}
		waiting, cancel := context.WithTimeout(ctx, serverWait)
		a.tools.Wait(waiting)
		cancel()
		if stored.Resumed && (t.session.last.Role != llm.RoleUser || t.session.last.StandIn == "") { // a message that was refused is tried anew
			return t.resume(ctx)
		}
		if t.Acted && !stored.Resumed {
			return errors.New("the turn had acted, and its messages are no longer in this session, so it cannot be resumed; `mcp-agent events retry --fresh` starts it anew")
		}
		return t.begin(ctx, stored.Sent)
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
		t.addition = "\n\n" + verdict.Context
	}
	t.Model = cmp.Or(verdict.Model, t.Model)
	return false, nil
}

// inSession holds the turn's session, loaded and stoppable, while work runs.
func (t *turn) inSession(ctx context.Context, work func(context.Context, Session) error) (err error) {
	t.Fresh = t.Fresh || t.Session == ""
	if !t.Fresh && tools.CallerOf(ctx).Session == t.Session {
		return fmt.Errorf("a turn of the session %q cannot begin another in it; name a session of its own", t.Session)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if t.session, err = t.agent.cache.acquire(ctx, t.Turn, stop); err != nil {
		return err
	}
	defer t.agent.cache.release(t.session)
	if !t.Fresh {
		unlock, err := t.agent.sessions.Lock(ctx, t.Session)
		if err != nil {
			return t.unlessStopped(ctx, err)
		}
		defer unlock()
	}
	stored, err := t.open(ctx)
	if err == nil {
		err = t.configure(stored.Settings)
	}
	if err != nil {
		return t.unlessStopped(ctx, err)
	}
	defer t.emit(Update{Kind: Ended})
	err = work(tools.WithResultLimit(tools.WithCaller(ctx, t.Caller), tools.ModelResultLimit), stored)
	return cmp.Or(t.unlessStopped(ctx, err), t.finish(ctx))
}

// unlessStopped returns err, unless it comes of a person's stop, which is an outcome.
func (t *turn) unlessStopped(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), tools.ErrStopped) {
		return t.end(Stopped, t.language.T("Stopped."))
	}
	return err
}

// open brings the cached session up to date, and names it in the outcome and the caller.
func (t *turn) open(ctx context.Context) (Session, error) {
	request := OpenRequest{Name: t.Session, Run: t.Caller.Run, Fresh: t.Fresh, Guest: t.Caller.Guest, Cached: t.session.version}
	if t.Repeat {
		request.Resume = t.ID
	}
	stored, err := t.agent.sessions.Open(ctx, request)
	if err != nil {
		return stored, err
	}
	t.session.update(stored)
	t.openTaint(stored)
	t.Session, t.outcome.Session = stored.Name, stored.ID
	if t.Caller.SessionID == 0 { // a nested turn's approvals belong to the conversation that the person sees
		t.Caller.Session, t.Caller.SessionID = stored.Name, stored.ID
	}
	return stored, nil
}

// configure applies what was chosen for the session, and adds the turn's own callbacks.
func (t *turn) configure(chosen Settings) (err error) {
	t.Model = cmp.Or(t.Model, chosen.Model)
	if t.settings, err = t.agent.model.Settings(t.Model); err != nil {
		return err
	}
	if t.prompt = t.System; t.prompt == "" {
		if t.prompt, err = t.agent.config.Get().SystemPrompt(); err != nil {
			return err
		}
	}
	t.title = Abridge(strings.Join(strings.Fields(tools.Clip(t.Text, 4*titleBytes)), " "), titleBytes)

	t.Caller.Author = tools.Untrusted
	t.Caller.Off = append(chosen.Off, t.Caller.Off...)
	if !t.Caller.Unattended {
		t.Caller.Mode = cmp.Or(t.Caller.Mode, chosen.Mode)
	}
	t.Callbacks = t.Callbacks.Join(tools.Callbacks{
		BeforeAct: t.beforeAct,
		OnRefusal: func(err error) { t.record(func(o *Outcome) { o.Refusals = append(o.Refusals, err) }) },
	})
	return nil
}

// beforeAct makes sure that a resumed turn knows of the call, even after a power cut.
func (t *turn) beforeAct(ctx context.Context) error {
	if err := cmp.Or(context.Cause(ctx), t.agent.sessions.Sync(ctx)); err != nil {
		return err
	}
	t.record(func(o *Outcome) { o.Acted = true })
	return nil
}

func (t *turn) warn(text string) {
	t.record(func(o *Outcome) { o.Warnings = append(o.Warnings, text) })
}

func (t *turn) record(change func(*Outcome)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.outcome)
}

// begin puts the turn's message into the history, and runs the loop.
func (t *turn) begin(ctx context.Context, sent []SentMessage) error {
	text, err := t.firstPageOfMessage(ctx)
	if err != nil {
		return err
	}
	if last := t.session.last; t.Retry && last.Role == llm.RoleAssistant && len(last.ToolCalls) == 0 && len(t.session.history.Messages()) > 1 {
		if err := t.replace(ctx, standIns{len(t.session.history.Messages()) - 1: "[An answer that the user has set aside, to ask again.]"}); err != nil {
			return err
		}
	}
	if t.Skill != nil {
		text += skillText(*t.Skill)
	}
	text += t.addition + t.schema.instruction()
	if len(sent) > 0 {
		text = sentText(sent) + text
		t.unsaved.SentTo, t.unsaved.SentUpTo = t.Session, sent[len(sent)-1].ID
	}
	message := userMessage(text)
	message.Images, message.Sent = t.Images, describeTime(time.Now().In(t.agent.config.Get().Agent.Location))
	message.Given, message.Skill = tools.Addresses(t.Caller.Said), t.Skill
	t.add(message)
	// An event's message is stored with the first reply. If none comes, the event waits for its repeat, and the
	// model must not find it meanwhile in another event's turn, and act on it there too.
	if !t.Caller.Unattended {
		if err := t.save(ctx); err != nil {
			return err
		}
	}
	return t.loop(ctx)
}

// resume goes on with a turn whose messages end the history.
func (t *turn) resume(ctx context.Context) (err error) {
	var done bool
	switch last := t.session.last; {
	case last.Cut == CutByStop, last.Cut == CutByError:
		err = t.append(ctx, userMessage("Your answer broke off. Give it again, whole."))
	case last.Role == llm.RoleAssistant && len(last.ToolCalls) == 0:
		done, err = t.answer(ctx, last.Message)
	default:
		err = t.finishOpenCalls(ctx)
	}
	if done || err != nil {
		return err
	}
	return t.loop(ctx)
}
