package console

import (
	"context"
	"strings"

	"mcp-agent/terminals/console/render"
	"mcp-agent/terminals/console/tty"
)

func (c *interactive) press(ctx context.Context, key tty.Key) {
	defer c.raisePrompt()
	warned := c.warned
	c.warned = false
	if key.Name != "" && c.pressInMenu(key.Name) {
		return
	}
	c.menu = menu{}
	switch text := c.editor.Text(); {
	case key.Name == "enter":
		c.enter(ctx, text)
	case key.Name == "esc" && c.prompt() != nil:
		c.settlePrompt("", errDeclined)
	case key.Name == "esc":
		c.menu.closed = true
	case key.Name == "ctrl+c":
		c.interrupt(warned)
	case key.Name == "ctrl+d" && text == "":
		c.leaving = true
	case key.Name == "ctrl+l":
		c.screen.Clear()
	case key.Name == "ctrl+z":
		if err := c.screen.Suspend(); err != nil {
			c.note(render.Red, err.Error())
		}
	default:
		c.editor.Press(key)
	}
}

// pressInMenu reports whether the key was the menu's alone.
func (c *interactive) pressInMenu(name string) bool {
	choices := c.choices()
	if len(choices) == 0 {
		return false
	}
	picked := choices[min(max(c.menu.picked, 1), len(choices))-1].value
	switch name {
	case "down", "ctrl+n":
		c.menu.move(+1, len(choices))
	case "up", "ctrl+p", "shift+tab":
		c.menu.move(-1, len(choices))
	case "tab":
		if c.menu = (menu{}); len(c.service.Complete(picked+" ")) > 0 {
			picked += " "
		}
		c.editor.Set(picked)
	case "enter":
		if c.menu.picked > 0 {
			c.editor.Set(picked)
		}
		return false
	default:
		return false
	}
	return true
}

func (c *interactive) enter(ctx context.Context, text string) {
	if c.editor.Continue() || c.answerPrompt(text) {
		return
	}
	if c.editor.Set(""); strings.TrimSpace(text) != "" {
		text = strings.TrimRight(text, " \n")
		c.send(ctx, text)
		c.editor.History.Add(text)
	}
}

// interrupt does the first of these that applies: stop the work, clear the line, decline a prompt, offer to exit.
func (c *interactive) interrupt(warned bool) {
	switch {
	case c.stop():
	case c.editor.Text() != "":
		c.editor.Set("")
	case c.prompt() != nil:
		c.settlePrompt("", errDeclined)
	default:
		c.warned, c.leaving = true, warned
	}
}
