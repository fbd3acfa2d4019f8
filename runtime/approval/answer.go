package approval

import (
	"context"
	"slices"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Answer is the owner's reply to a request.
type Answer string

// The answers.
const (
	Once    Answer = "once"
	Session Answer = "session"
	Always  Answer = "always"
	No      Answer = "no"
)

// Open is a request that awaits its answer.
type Open struct {
	ID    int64      `json:"id"`
	Time  store.Time `json:"time"`
	Chat  string     `json:"chat,omitempty"`
	Guest bool       `json:"guest,omitempty"`
	// Session is the stored session that asked first, if one did.
	Session int64 `json:"session,omitempty"`
	// Askers are all who wait for it, since identical requests are one.
	Askers []Place `json:"-"`
	tools.Request
}

// Place is where a request was made: a chat and a stored session, either of which may be absent.
type Place struct {
	Chat    string `json:"chat"`
	Session int64  `json:"session"`
}

// Requests lists the open requests, oldest first.
func (s *Service) Requests(ctx context.Context) (requests []Open, err error) {
	asked, err := s.store.Approvals(ctx, store.Asked)
	for _, approval := range asked {
		if approval.Expired(s.now()) {
			continue
		}
		request := Open{ID: approval.ID, Time: approval.Time, Request: s.shown(decodeRequest(approval))}
		if len(approval.Askers) > 0 {
			first := decodeAsker(approval.Askers[0])
			request.Chat, request.Guest, request.Session = first.Chat, first.Guest, approval.Askers[0].Session
		}
		for _, waiter := range approval.Askers {
			request.Askers = append(request.Askers, Place{decodeAsker(waiter).Chat, waiter.Session})
		}
		requests = append(requests, request)
	}
	return requests, err
}

func decodeRequest(approval store.Approval) (request tools.Request) {
	_ = approval.Request.Decode(&request) // only file writes it
	return request
}

func decodeAsker(stored store.Asker) (decoded asker) {
	_ = stored.Caller.Decode(&decoded) // only file writes it
	return decoded
}

// Answer durably settles a request, and returns a sentence that says what will happen, in the language of ctx.
func (s *Service) Answer(ctx context.Context, id int64, answer Answer) (outcome string, err error) {
	if !slices.Contains([]Answer{Once, Session, Always, No}, answer) {
		return "", i18n.Errorf("%q is no answer; there are once, session and always", answer)
	}
	approval, err := s.look(ctx, id)
	if err != nil {
		return "", err
	} else if approval.ID == 0 {
		return "", i18n.Errorf("there is no request %d", id)
	}
	request := decodeRequest(approval)
	change, outcome := store.ApprovalChange{ID: id, From: store.Asked, To: store.Denied}, i18n.From(ctx).T("Denied %s.", request.Tool)
	if answer != No {
		change.To = store.Approved
		change.Grants, outcome = grantsFor(i18n.From(ctx), request, answer, attendedSessions(approval.Askers))
	}
	if changed, err := s.store.ChangeApproval(ctx, change); err != nil {
		return "", err
	} else if !changed {
		return "", i18n.Errorf("request %d is no longer open: it was answered, withdrawn, or is over 24 hours old", id)
	}
	s.announceAnswer()
	return outcome, nil
}

func attendedSessions(askers []store.Asker) (sessions []int64) {
	for _, waiter := range askers {
		if waiter.Session != 0 && !decodeAsker(waiter).Unattended {
			sessions = append(sessions, waiter.Session)
		}
	}
	return sessions
}

// grantsFor returns the lasting part of a yes, and a sentence that says how far it reaches.
func grantsFor(language i18n.Language, request tools.Request, answer Answer, sessions []int64) (grants []store.Grant, outcome string) {
	covered := request.Tool
	if request.Scope != "" {
		covered = language.T("%s for %s", request.Tool, request.Scope)
	}
	if answer == Once && request.OncePerSession {
		answer = Session
	}
	switch {
	case !request.MayLast && answer != Once:
		return nil, language.T("Approved %s once: this kind of call asks every time.", request.Tool)
	case answer == Always:
		return []store.Grant{{Tool: request.Tool, Scope: request.Scope}}, language.T("Approved %s, always.", covered)
	case answer == Session && len(sessions) > 0:
		for _, session := range sessions {
			grants = append(grants, store.Grant{Tool: request.Tool, Scope: request.Scope, Session: session})
		}
		return grants, language.T("Approved %s in this session.", covered)
	}
	return nil, language.T("Approved %s once.", request.Tool)
}
