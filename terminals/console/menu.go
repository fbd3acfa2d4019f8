package console

import (
	"slices"
	"strings"

	"mcp-agent/terminals/console/render"
)

const menuRows = 8

// menu is the state of the list under the line: a prompt's choices, or the completions of a slash command.
type menu struct {
	// picked counts from 1. Nothing is picked until an arrow is pressed, so that a stray Enter chooses nothing.
	picked int
	closed bool
}

// choices are those that fit what has been typed.
func (c *interactive) choices() (choices []choice) {
	text := c.editor.Text()
	if c.menu.closed || c.editor.Recalled() {
		return nil
	}
	if p := c.prompt(); p != nil && !strings.HasPrefix(text, "/") {
		return slices.DeleteFunc(slices.Clone(p.choices), func(choice choice) bool {
			return !strings.HasPrefix(strings.ToLower(choice.value), strings.ToLower(text))
		})
	}
	for _, completion := range c.sender.complete(text) {
		choices = append(choices, choice{completion.Text, completion.Help})
	}
	return choices
}

func (m *menu) move(step, count int) {
	if m.picked += step; m.picked > count {
		m.picked = 1
	} else if m.picked < 1 {
		m.picked = count
	}
}

func (m *menu) rows(choices []choice, height int) (rows []render.Line) {
	var widest int
	for _, choice := range choices {
		widest = max(widest, render.Plain.Of(choice.value).Width())
	}
	if len(choices) <= menuRows/2 {
		height = len(choices)
	}
	for i := max(0, m.picked-height); i < len(choices) && len(rows) < height; i++ {
		mark, style := margin(), render.Plain
		if i == m.picked-1 {
			mark, style = render.Magenta.Of("› "), render.Magenta|render.Bold
		}
		value := style.Of(choices[i].value)
		rows = append(rows, render.Join(mark, value, render.Spaces(widest-value.Width()+2), render.Dim.Of(choices[i].help)))
	}
	return rows
}
