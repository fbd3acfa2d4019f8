package console

import (
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/terminals/console/render"
)

// settleTime is how long after its turn a message may still be open without counting as work.
const settleTime = 300 * time.Millisecond

// activity is the chat's running turn, or its last.
type activity struct {
	running, writing bool
	began, ended     time.Time
	answer           render.Markdown
	// thought is the latest row of the model's reasoning.
	thought string
	calls   []*call
}

// call is a tool call that has yet to end.
type call struct {
	id, name, args, progress string
	began                    time.Time
}

// applyUpdates holds a new turn back for a moment while the last one's message is open, so that what is still to be
// said of that, such as that it failed, comes first.
func (c *interactive) applyUpdates() {
	for ; len(c.updates) > 0; c.updates = c.updates[1:] {
		settling := time.Since(c.turn.ended) < settleTime && slices.ContainsFunc(c.sent, func(m *message) bool { return m.begun })
		if c.updates[0].Kind == agent.Began && settling && !c.leaving {
			return
		}
		c.apply(c.updates[0])
	}
}

func (c *interactive) apply(update agent.Update) {
	t := &c.turn
	if update.Nested {
		if update.Kind == agent.CallBegan && len(t.calls) > 0 {
			t.calls[len(t.calls)-1].progress = toolName(update)
		}
		return
	}
	switch update.Kind {
	case agent.Began:
		*t = activity{running: true, began: time.Now()}
		c.beginNext()
	case agent.Text:
		if !t.writing && c.last == answerRows {
			c.last = apart
		}
		t.writing, t.thought = true, ""
		c.add(answerRows, t.answer.Write(update.Text, c.width)...)
	case agent.Reasoning:
		rows := render.Plain.Of(t.thought+update.Text).Wrap(c.width-2*render.Margin, nil, nil)
		t.thought = rows[len(rows)-1].Text()
	case agent.Discard:
		if t.writing {
			c.endAnswer()
			c.note(render.Dim, "That reply broke off.")
		}
	case agent.Notice:
		c.endAnswer()
		c.note(render.Dim, update.Text)
	case agent.Stored:
		c.endAnswer()
	case agent.CallBegan:
		c.endAnswer()
		t.calls = append(t.calls, &call{id: update.Call.ID, name: toolName(update), args: summary(update.Call.Arguments), began: time.Now()})
	case agent.CallProgress, agent.CallEnded:
		c.applyToCall(update)
	case agent.Ended:
		c.endAnswer()
		t.running, t.ended, t.calls = false, time.Now(), nil
	}
}

func (c *interactive) endAnswer() {
	c.add(answerRows, c.turn.answer.Close(c.width)...)
	c.turn.writing, c.turn.thought = false, ""
}

func toolName(update agent.Update) string {
	if update.Tool != nil {
		return update.Tool.FullName
	}
	return update.Call.Name
}

func (c *interactive) applyToCall(update agent.Update) {
	index := slices.IndexFunc(c.turn.calls, func(open *call) bool { return open.id == update.Call.ID })
	if index < 0 {
		return
	}
	open := c.turn.calls[index]
	if update.Kind == agent.CallProgress {
		open.progress = oneLine(update.Text)
		return
	}
	c.turn.calls = slices.Delete(c.turn.calls, index, index+1)
	mark, outcome := render.Green.Of("✓"), render.Line(nil)
	if took := time.Since(open.began); update.Failed {
		reason := oneLine(config.Redact(update.Text, c.service.Config.Secrets()))
		mark, outcome = render.Red.Of("✗"), render.Red.Of(strings.TrimPrefix(strings.TrimPrefix(reason, open.name+" was "), open.name+": "))
	} else if took >= time.Second {
		outcome = render.Dim.Of(elapsed(took))
	}
	c.add(stepRows, open.row(mark, outcome, c.width))
}

// row fits a call into one line. When room is short, the outcome gets two thirds of what the name leaves.
func (c *call) row(mark, outcome render.Line, width int) render.Line {
	head := render.Join(margin(), mark, render.Plain.Of(" "+c.name))
	if outcome.Width() > 0 {
		outcome = render.Join(render.Dim.Of(" · "), outcome)
	}
	const fewestColumns = 6
	room := width - head.Width()
	if room = max(room-outcome.Width(), room/3); room >= fewestColumns && c.args != "" {
		head = render.Join(head, render.Dim.Of(" "+c.args).Fit(room))
	}
	return render.Join(head, outcome).Fit(width)
}

// progressRows shows what is under way: the unfinished text, the open calls and the spinner.
func (c *interactive) progressRows() (rows []render.Line) {
	t := &c.turn
	label, since := "Thinking", t.began
	switch {
	case len(c.prompts) > 0 && t.running:
		label = ""
	case len(t.calls) > 0:
		label = "Working"
	case t.writing:
		label = "Writing"
	case t.running:
	case len(c.sent) > 0 && time.Since(t.ended) > settleTime:
		label, since = "Working", c.sent[0].time
	default:
		return nil
	}
	if preview := t.answer.Preview(c.width); len(preview) > 0 {
		rows = append(c.gap(answerRows), preview...)
	}
	if len(t.calls) > 0 {
		rows = append(rows, c.gap(stepRows)...)
	}
	for _, open := range t.calls {
		rows = append(rows, open.row(render.Yellow.Of("○"), render.Dim.Of(open.progress), c.width))
	}
	if label == "" {
		return rows
	}
	took := time.Since(since)
	steps := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spinner := render.Magenta.Of(string(steps[int(took/spinTime)%len(steps)]) + " " + label)
	rows = append(rows, nil, render.Join(margin(), spinner, render.Dim.Of(" "+elapsed(took)+" · Ctrl-C stops")))
	if t.thought != "" {
		rows = append(rows, render.Join(margin(), margin(), (render.Dim|render.Italic).Of(strings.TrimSpace(t.thought))))
	}
	return rows
}

func elapsed(took time.Duration) string { return took.Truncate(time.Second).String() }
