package console

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/terminals/console/render"
	"mcp-agent/terminals/console/tty"
)

// frame lays out the rows that change: the turn as it goes, then the line being typed, then a menu or a footer.
func (c *interactive) frame() tty.Frame {
	if c.leaving {
		return tty.Frame{}
	}
	above := slices.Concat(c.progressRows(), c.queuedRows(), []render.Line{nil})
	below := c.menu.rows(c.choices(), min(menuRows, max(c.height/3, 1)))
	sign, hint := render.Magenta, c.footer
	switch p := c.prompt(); {
	case p != nil:
		above = append(above, render.Bold.Paragraphs(agent.Abridge(p.title, 4*c.width), c.width, render.Yellow.Of("? "), margin())...)
		sign, hint = render.Yellow, p.hint+"Esc declines"
	case len(c.prompts) > 0:
		hint = "A question waits: send or clear this line"
	case c.warned:
		hint = "Ctrl-C again, or Ctrl-D, exits"
	case len(below) > 0:
		hint = "Tab completes · ↑↓ choose"
	}
	below = append(below, render.Join(margin(), render.Dim.Of(hint)))

	frame := c.editor.Layout((sign | render.Bold).Of("> "), c.width, max(c.height/3, 1))
	frame.Rows, frame.CursorRow = slices.Concat(above, frame.Rows, below), frame.CursorRow+len(above)
	return frame
}

func (c *interactive) title() string {
	return strings.TrimSpace(c.service.Config.Get().Agent.Name + " mcp-agent")
}

func (c *interactive) greet() {
	name := cmp.Or(c.service.Config.Get().Agent.Name, "mcp-agent")
	c.add(apart, render.Join(margin(), (render.Bold|render.Magenta).Of(name)))
	c.last = stepRows
	c.note(render.Dim, "Type a message, or / for commands. Alt-Enter adds a line. Ctrl-D exits.")
	if title := c.refreshFooter(); title != "" {
		c.note(render.Dim, "Going on with “"+title+"”. /new starts afresh.")
	}
}

// refreshFooter returns the session's title.
func (c *interactive) refreshFooter() string {
	status, _ := c.service.Status(context.Background(), incoming("")) // the next message reports a store in trouble
	c.footer = status.Model + " · " + status.Mode + " mode · /help"
	return status.Title
}

func (c *interactive) takeLeave() {
	c.leaving = true
	c.applyUpdates()
	c.add(answerRows, c.turn.answer.Close(c.width)...)
	if c.turn.running || slices.ContainsFunc(c.sent, func(m *message) bool { return !m.command && !m.begun }) {
		c.note(render.Dim, "What is not answered yet will be at the next start.")
	}
}
