package agent

import (
	"strings"

	"mcp-agent/runtime/tools"
)

// openTaint gives the turn what its session has seen. A subagent's turn shares its caller's.
func (t *turn) openTaint(stored Session) {
	t.storedPrivate = stored.Private
	private := stored.Private || t.Private || len(stored.Sent) > 0 || len(t.Images) > 0 || t.addition != ""
	if t.Caller.Taint == nil {
		pages := t.session.pages
		if t.Caller.Unattended { // or each event could choose among them anew
			pages = nil
		}
		t.Caller.Taint = tools.NewTaint(pages)
		// An event, an attachment or a policy's data is more than the owner has said.
		private = private || strings.TrimSpace(t.Text) != strings.TrimSpace(t.Caller.Said)
	}
	if private {
		t.Caller.Taint.MarkPrivate()
	}
}

// notePage keeps the addresses of a message for later turns.
func (s *session) notePage(message Message) {
	if message.Given != "" {
		s.pages = tools.WithPage(s.pages, tools.Page{Source: tools.FromOwner, Text: message.Given})
	} else if message.Source != "" {
		s.pages = tools.WithPage(s.pages, tools.Page{Source: message.Source, Text: message.Content})
	}
}
