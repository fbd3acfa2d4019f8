package console

import (
	"context"
	"slices"
	"strings"

	"mcp-agent/terminals/console/render"
)

// prompt is a question in the queue. Each needs Enter, so that keys meant for a message cannot answer it.
type prompt struct {
	question
	// request is the approval that it is about. Those take only their choices; any other line is a message.
	request int64
	// details go into the transcript when its turn comes.
	details func() []render.Line
	// answer gets the text, or errDeclined.
	answer func(text string, err error)
	// shown is set once its turn has come, and active once the line that was being typed is out of the way.
	shown, active bool
}

// prompt returns the one that the line being typed would answer, or nil.
func (c *interactive) prompt() *prompt {
	if len(c.prompts) > 0 && c.prompts[0].active {
		return c.prompts[0]
	}
	return nil
}

func (c *interactive) raisePrompt() {
	if len(c.prompts) == 0 {
		return
	}
	p := c.prompts[0]
	if !p.shown {
		p.shown = true
		c.add(apart, p.details()...)
	}
	if !p.active && c.editor.Text() == "" {
		p.active, c.menu = true, menu{}
	}
}

func (c *interactive) settlePrompt(text string, err error) {
	p := c.prompts[0]
	c.prompts = c.prompts[1:]
	c.editor.Set("")
	p.answer(text, err)
}

// answerPrompt reports whether the line was for the prompt.
func (c *interactive) answerPrompt(text string) bool {
	p := c.prompt()
	if p == nil || isCommand(text) {
		return false
	}
	if p.request != 0 {
		var found bool
		if text, found = named(p.choices, text); !found {
			return false
		}
	}
	c.settlePrompt(text, nil)
	return true
}

// named finds the choice that text is, or is the first letter of.
func named(choices []choice, text string) (value string, found bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	for _, choice := range choices {
		if text == choice.value || text == choice.value[:1] {
			return choice.value, true
		}
	}
	return "", false
}

func (c *interactive) ask(ctx context.Context, q question) (string, error) {
	var text string
	answered := make(chan error, 1)
	p := &prompt{question: q}
	p.details = func() []render.Line {
		if q.intro == "" {
			return nil
		}
		return render.Plain.Paragraphs(q.intro, c.width, render.Yellow.Of("● "), margin())
	}
	p.answer = func(typed string, err error) {
		if name, _, _ := strings.Cut(q.title, ": "); err == nil && typed != "" {
			c.note(render.Dim, name+": "+typed)
		}
		text = typed
		answered <- err
	}
	c.mail.post(func() {
		c.prompts = append(c.prompts, p)
		c.raisePrompt()
	})
	select {
	case err := <-answered:
		return text, err
	case <-ctx.Done():
		c.mail.post(func() {
			if c.prompt() == p {
				c.editor.Set("") // half an answer is no message
			}
			c.prompts = slices.DeleteFunc(c.prompts, func(other *prompt) bool { return other == p })
			c.raisePrompt()
		})
		return "", context.Cause(ctx)
	}
}
