package run

import (
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// failureReason is a failed run's error, as it is stored in English and told in any language.
func (e *execution) failureReason(language i18n.Language, cause error) string {
	reason := e.redact(language.Explain(cause))
	if retry := e.handler.Retry; e.journal.acted() && (retry == nil || e.tries() < *retry.Times) {
		reason += ActedNote.In(language)
	}
	return reason
}

// failureReply answers a person whose message has failed.
func failureReply(language i18n.Language, event store.Event, reason string) store.OutboxMessage {
	reply := store.OutboxMessage{Kind: store.KindReply, Chat: event.Chat, Event: event.ID, Text: language.T("Sorry, I could not answer that. The owner has been told.")}
	if event.Owner {
		reply.Text, reply.Failure = reason, true
	}
	return reply
}

// handlerNotice tells the owner of a handler. Such notices have an hourly_sends of their own, so those of a handler
// that fails and recovers by turns end up in a digest, and hold up none of its sends.
func handlerNotice(handler, text string) store.OutboxMessage {
	return store.OutboxMessage{Kind: store.KindSend, Handler: "notices of " + handler, Text: text}
}

func failureNotice(language i18n.Language, work store.Work, reason string) store.OutboxMessage {
	notice := handlerNotice(work.Run.Handler, language.T(
		"Event %d (%s) failed in %q: %s\nIf this handler keeps failing, you will hear when it recovers.\nTo try again: mcp-agent events retry %[1]d",
		work.Event.ID, work.Event.Type, work.Run.Handler, reason))
	notice.Run = work.Run.ID
	return notice
}

// failureEvent tells the policy of a failure. Like an emitted event, it keeps the chat of its cause.
func failureEvent(claim *store.Claim, cause *store.Event, reason string, now store.Time) store.Event {
	data := store.Encode(map[string]any{"event": claim.Work[0].Event, "handler": claim.Handler, "error": reason})
	return store.Event{
		Type: events.RunFailed, Time: now, Data: data, Origin: "run", Depth: cause.Depth + 1,
		Chat: cause.Chat, Sender: cause.Sender, Owner: cause.Owner, Group: cause.Group,
	}
}

// recoveryNotice is not worth it after one event's failure, which says little of the handler and has been reported.
func (r *Runner) recoveryNotice(streak store.Streak) (notice store.OutboxMessage, worthIt bool) {
	language := r.Outbox.Language("")
	text := language.T("%q has recovered.", streak.Handler)
	if streak.Failures > 1 {
		text = language.T("%q has recovered, after %d failures. To list them: mcp-agent events --status failed", streak.Handler, streak.Failures)
	}
	return handlerNotice(streak.Handler, text), streak.Failures > 1 || streak.Ticks
}
