package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
)

// The approval modes, from the strictest.
const (
	AskAll      = "ask-all"
	Default     = "default"
	AcceptEdits = "accept-edits"
	FullAccess  = "full-access"
)

// Modes lists the approval modes.
var Modes = config.ApprovalModes

// Rules are the [approval] section. Deny wins, then Ask, then Allow, then the Mode.
type Rules struct {
	Mode             string
	Allow, Ask, Deny []string
}

// RulesOf reads the config's section.
func RulesOf(section config.Approval) Rules {
	return Rules{Mode: section.Mode, Allow: section.Allow, Ask: section.Ask, Deny: section.Deny}
}

// Request is a call that needs the owner's approval.
type Request struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
	// Reason is a hook's question, or why a path or an address asks. It is empty when the mode or a rule asks.
	Reason string `json:"reason,omitempty"`
	// ChineseReason is its translation, if it has one.
	ChineseReason string `json:"reason_zh,omitempty"`
	Preview       string `json:"preview,omitempty"`
	Fingerprint   string `json:"fingerprint,omitempty"`
	// Scope is what a lasting answer covers beside the tool.
	Scope string `json:"scope,omitempty"`
	// MayLast is false for a call that asks every time.
	MayLast bool `json:"may_last,omitempty"`
	// OncePerSession makes a plain yes last for the session.
	OncePerSession bool `json:"once_per_session,omitempty"`
	// Midway is set for a call that has begun and may have acted, so that it cannot be run later. See Confirm.
	Midway bool `json:"midway,omitempty"`
}

func (r *Request) setReason(reason i18n.Phrase) {
	r.Reason, r.ChineseReason = reason.In(i18n.English), reason.In(i18n.Chinese)
}

// ReasonIn returns the Reason in a language.
func (r Request) ReasonIn(language i18n.Language) string {
	if language == i18n.Chinese {
		return cmp.Or(r.ChineseReason, r.Reason)
	}
	return r.Reason
}

// Approver gets the owner's answer for the Caller in ctx.
type Approver interface {
	// Covers reports whether a lasting answer approves the request.
	Covers(context.Context, Request) bool
	// Ask returns nil, nil for a yes; otherwise a *Refusal, a *Pending, or the result of this very call,
	// if it was approved and run while its caller was not waiting.
	Ask(context.Context, Request) (*Result, error)
}

// Pending says that a call awaits its approval, and will run by itself if that comes.
type Pending struct {
	Tool string
	ID   int64
}

func (p *Pending) Error() string {
	return fmt.Sprintf("%s is pending: it awaits the owner's approval (request %d) and will run by itself once approved; do not repeat it", p.Tool, p.ID)
}

// Unanswerable is the refusal for a request that there is nobody to ask about.
func (r Request) Unanswerable() *Refusal {
	if r.Reason != "" && !r.MayLast {
		return &Refusal{Tool: r.Tool, Reason: "it needs approval every time (" + r.Reason + ") and there is nobody to ask; run it from a terminal"}
	}
	return &Refusal{Tool: r.Tool, ByMode: true, Reason: fmt.Sprintf("it needs approval and there is nobody to ask; add %q to allow under [approval] in the config, or choose a wider mode", r.Tool)}
}

// Denies reports whether a deny rule matches the tool.
func (h *Hub) Denies(name string) bool {
	return MatchAny(h.rules.Load().Deny, name)
}

// Asks reports whether an ordinary call of the tool, by a model with no person present, needs approval.
func (h *Hub) Asks(tool *Entry) bool {
	_, needed := h.rules.Load().request(Caller{}, call{tool: tool}, Review{})
	return needed && !h.Denies(tool.FullName)
}

func (r Rules) request(caller Caller, call call, review Review) (request Request, needed bool) {
	name := call.tool.FullName
	request = Request{Tool: name, Args: call.args, Reason: call.hookAsk, Scope: cmp.Or(review.Host, review.Scope)}
	if caller.Author != Owner && request.Reason == "" && review.MustAsk != nil {
		request.setReason(review.MustAsk)
	}
	switch {
	case request.Reason != "":
		return request, true
	case caller.Author != Untrusted:
		return request, false
	case caller.Guest:
		return request, true
	}
	request.MayLast = true
	mode := cmp.Or(caller.Mode, r.Mode, Default)
	switch {
	case MatchAny(r.Ask, name):
		return request, true
	case mode == FullAccess, MatchAny(r.Allow, name), MatchAny(caller.Allow, name):
		return request, false
	case mode == AskAll:
		return request, true
	case review.Host != "" && !mayFetch(caller, review):
		if namesHost(caller.Said, review.Host) {
			request.setReason(i18n.Text("This conversation holds private data, and the model composed this request."))
		}
		request.OncePerSession = true
		return request, true
	case call.tool.ReadOnly, call.tool.Risk == Harmless, review.Harmless:
		return request, false
	}
	return request, mode != AcceptEdits || call.tool.Risk != Edits
}

// mayFetch reports whether a request can carry nothing private, or nothing that the model chose.
func mayFetch(caller Caller, review Review) bool {
	if !caller.Taint.Private() && namesHost(caller.Said, review.Host) {
		return true
	}
	return review.Address != nil && (holdsAddress(caller.Said, review.Address, false) || caller.Taint.follow(review.Address))
}

// namesHost reports whether text holds the whole host name, and not merely a longer or a shorter one.
func namesHost(text, host string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '-'
	})
	host = strings.TrimPrefix(strings.ToLower(host), "www.")
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.TrimPrefix(strings.Trim(word, "."), "www.") == host
	})
}
