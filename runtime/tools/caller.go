package tools

import (
	"context"
	"slices"
	"time"
)

// Author is who wrote a call.
type Author int

const (
	// Untrusted calls come from a model, a plugin or an MCP client, and need approval as the mode says.
	Untrusted Author = iota
	// Policy calls were written by the owner for data that they have not seen: only hooks and protected paths ask.
	Policy
	// Owner calls were typed by the owner just now: only a hook asks.
	Owner
)

// Caller is on whose behalf calls are made, and with what rights. It travels in the context, so a nested call has its parent's rights.
type Caller struct {
	Author Author
	// Terminal and Chat are where the work began, and where a request for approval is shown. Both may be empty.
	Terminal, Chat string
	// Session names the conversation, as package agent does.
	Session string
	// SessionID is the stored session that answers "for this session" belong to.
	SessionID int64
	// Run is the inbox run that makes the call, if any.
	Run int64
	// Cause is the type of the event that began the work, if one did.
	Cause string
	// Guest is set for anyone but the owner. Everything that a guest does is asked, and they get no memory.
	Guest bool
	// Unattended is set when no person began the work.
	Unattended bool
	// Mode overrides the configured approval mode.
	Mode string
	// Limits are hard boundaries: a tool must match a glob of every list.
	Limits [][]string
	// Off lists the servers that are switched off for this session.
	Off []string
	// Allow lists globs that are approved beforehand.
	Allow []string
	// Said is the owner's own message. Its addresses need no approval, nor do its hosts while nothing is private.
	Said string
	// Taint is what the conversation has seen. Each turn has one, and outside a turn Said is empty.
	Taint *Taint
	// Wait is how long a call waits for its approval.
	Wait time.Duration
}

type callerKey struct{}

// WithCaller returns a context whose calls are made by caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, &caller)
}

// CallerOf returns the caller of ctx, or an untrusted one with nothing approved.
func CallerOf(ctx context.Context) Caller {
	if caller, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return *caller
	}
	return Caller{}
}

// Limited returns the caller with one more hard boundary. No globs means no tools.
func (c Caller) Limited(globs []string) Caller {
	c.Limits = append(slices.Clip(c.Limits), globs)
	return c
}

// May reports whether the tool is within the caller's boundaries.
func (c Caller) May(tool *Entry) bool {
	for _, globs := range c.Limits {
		if !MatchAny(globs, tool.FullName) {
			return false
		}
	}
	return !slices.Contains(c.Off, tool.Server)
}
