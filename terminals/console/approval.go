package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/approval"
	"mcp-agent/terminals/console/render"
)

// pollTime is how soon the prompt goes when its request is answered elsewhere.
const pollTime = 500 * time.Millisecond

// reviewRequests drops the prompts of requests that are no longer open, and asks about the open ones that are wanted.
func (c *interactive) reviewRequests(wanted func(approval.Open) bool) {
	requests, err := c.service.Approvals.Requests(context.Background())
	if c.polled = time.Now(); err != nil {
		c.note(render.Red, err.Error())
		return
	}
	c.prompts = slices.DeleteFunc(c.prompts, func(p *prompt) bool {
		return p.request != 0 && !slices.ContainsFunc(requests, func(request approval.Open) bool { return request.ID == p.request })
	})
	for _, request := range requests {
		if wanted(request) && !slices.ContainsFunc(c.prompts, func(p *prompt) bool { return p.request == request.ID }) {
			c.prompts = append(c.prompts, c.approvalPrompt(request))
		}
	}
	c.raisePrompt()
}

func (c *interactive) pollRequests() {
	if len(c.prompts) > 0 && time.Since(c.polled) > pollTime {
		c.reviewRequests(func(approval.Open) bool { return false })
	}
}

func (c *interactive) approvalPrompt(request approval.Open) *prompt {
	choices := []choice{{"yes", "this once"}}
	if request.MayLast {
		covered := cmp.Or(request.Scope, request.Tool)
		choices = append(choices, choice{"session", "for " + covered + ", in this session"}, choice{"always", "for " + covered + ", from now on"})
		if request.OncePerSession {
			choices = slices.Delete(choices, 1, 2)
			choices[0].help = "for " + covered + ", in this session"
		}
	}
	return &prompt{
		question: question{title: "Allow " + request.Tool + "?", hint: "Type a letter or ↑↓, then Enter · ", choices: append(choices, choice{value: "no"})},
		request:  request.ID,
		details:  func() []render.Line { return card(request, c.width) },
		answer: func(text string, err error) {
			answer := approval.Answer(text)
			if err != nil {
				answer = approval.No
			} else if text == "yes" {
				answer = approval.Once
			}
			if outcome, err := c.service.Approvals.Answer(context.Background(), request.ID, answer); err != nil {
				c.note(render.Red, err.Error())
			} else {
				c.note(render.Dim, outcome)
			}
		},
	}
}

// card shows what a request would do. Every row has the bar, so that no argument can pass for anything else.
func card(request approval.Open, width int) []render.Line {
	bar := render.Join(margin(), render.Yellow.Of("│ "))
	about := fmt.Sprintf("  approval %d", request.ID)
	if request.Guest {
		about += ", for a guest"
	}
	rows := render.Join(render.Bold.Of(request.Tool), render.Dim.Of(about)).Wrap(width, bar, bar)
	if request.Reason != "" {
		rows = append(rows, render.Yellow.Paragraphs(request.Reason, width, bar, bar)...)
	}
	indented := render.Join(bar, margin())
	for _, arg := range arguments(string(request.Args)) {
		label := render.Join(bar, render.Dim.Of(arg.name+": ").Fit(width/2))
		switch multiline := strings.Contains(strings.TrimRight(arg.text, "\n"), "\n"); {
		case multiline && request.Preview != "": // the diff shows it
			rows = append(rows, render.Join(label, render.Plain.Of(arg.short())).Fit(width))
		case multiline:
			rows = append(append(rows, label), render.Plain.Paragraphs(arg.text, width, indented, indented)...)
		default:
			rows = append(rows, render.Plain.Paragraphs(arg.text, width, label, indented)...)
		}
	}
	if request.Preview == "" {
		return rows
	}
	rows = append(rows, bar)
	lines := strings.Split(strings.TrimRight(request.Preview, "\n"), "\n")
	if len(lines) > 2 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") {
		lines = lines[2:]
	}
	for _, line := range lines {
		rows = append(rows, render.Code(line, "diff").Wrap(width, bar, indented)...)
	}
	return rows
}
