package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// The limits on one wait.
const (
	maxWaitArgs = 64 << 10
	maxPatterns = 32
)

// WaitRequest is the arguments of sleep, waitFor or ask.
type WaitRequest struct {
	// The wait ends by itself After a time or At a moment. With neither, it never does.
	After *Duration
	At    time.Time

	filter   store.Filter
	text, to string
	choices  []string
}

// ParseWait checks the arguments of a call whose name is a kind of wait.
func ParseWait(kind string, args []byte) (w WaitRequest, err error) {
	if len(args) > maxWaitArgs {
		return w, fmt.Errorf("the arguments of %s are over the limit of 64 KiB", kind)
	}
	switch kind {
	case store.SleepWait:
		err = w.parseSleep(args)
	case store.EventWait:
		err = w.parseWaitFor(args)
	case store.QuestionWait:
		err = w.parseAsk(args)
	default:
		err = fmt.Errorf("%q is not a wait", kind)
	}
	return w, err
}

func (w *WaitRequest) parseSleep(args []byte) error {
	var length json.RawMessage
	if err := ParseArgs("sleep", args, &length, &struct{}{}); err != nil {
		return err
	}
	if json.Unmarshal(length, &w.At) == nil && !w.At.IsZero() {
		return nil
	}
	if err := json.Unmarshal(length, &w.After); err != nil || w.After == nil {
		return fmt.Errorf("sleep needs a duration such as '10m', a number of seconds or a valid Date, and got %s", cmp.Or(string(length), "nothing"))
	}
	return nil
}

func (w *WaitRequest) parseWaitFor(args []byte) error {
	var patterns json.RawMessage
	var options struct {
		Match   map[string]json.RawMessage
		Timeout *Duration
	}
	if err := ParseArgs("waitFor", args, &patterns, &options); err != nil {
		return err
	}
	w.After, w.filter = options.Timeout, store.Filter{Patterns: make([]string, 1), Match: options.Match}
	if json.Unmarshal(patterns, &w.filter.Patterns[0]) != nil && json.Unmarshal(patterns, &w.filter.Patterns) != nil ||
		len(w.filter.Patterns) == 0 || len(w.filter.Patterns) > maxPatterns ||
		slices.ContainsFunc(w.filter.Patterns, func(pattern string) bool { return events.CheckType(pattern) != nil }) {
		return fmt.Errorf("waitFor needs a pattern such as 'webhook.ci', or a list of 1 to %d", maxPatterns)
	}
	if slices.Contains(w.filter.Patterns, events.FileChanged) {
		return errors.New("waitFor never gets file.changed, which is for its watch alone; have that handler emit an event, and wait for that")
	}
	if w.After == nil {
		return errors.New("waitFor needs a timeout, as in {timeout: '30m'}, since the event may never come")
	}
	for path, value := range options.Match {
		if err := checkPath("match", cmp.Or(path, " ")); err != nil {
			return err
		}
		if value[0] == '{' || value[0] == '[' {
			return fmt.Errorf("match %q needs a string, a number, a boolean or null; give each value inside it a path of its own, as in '%[1]s.id'", path)
		}
	}
	return nil
}

func (w *WaitRequest) parseAsk(args []byte) error {
	var options struct {
		Choices []string
		Timeout *Duration
		To      string
	}
	if err := ParseArgs("ask", args, &w.text, &options); err != nil {
		return err
	}
	w.After, w.choices, w.to = options.Timeout, options.Choices, options.To
	if strings.TrimSpace(w.text) == "" {
		return errors.New("ask needs the text of a question")
	}
	if w.choices != nil && len(w.choices) == 0 {
		return errors.New("the choices of ask are empty; leave them out to take any answer")
	}
	for i, choice := range w.choices {
		if choice == "" || choice != strings.TrimSpace(choice) || strings.ContainsAny(choice, "\r\n") || slices.Contains(w.choices[:i], choice) {
			return fmt.Errorf("the choice %q cannot be told or typed; each is one line, with no blank at its ends, and is there once", choice)
		}
	}
	return nil
}

// newWait checks a wait against the run's rights, and readies it for the store.
func (a *attempt) newWait(open openWait) (wait store.NewWait, err error) {
	if open.number > MaxWaits {
		return wait, ErrTooManyWaits
	}
	request, err := ParseWait(open.kind, open.args)
	if err != nil {
		return wait, err
	}
	wait.Wait = store.Wait{Number: open.number, Kind: open.kind, Due: store.Never}
	wait.Args = store.JSON(config.RedactJSON(string(open.args), a.Config.Secrets()))
	if request.After != nil {
		wait.Due = a.Now().Add(time.Duration(*request.After))
	} else if !request.At.IsZero() {
		wait.Due = max(store.At(request.At), 1)
	}
	switch open.kind {
	case store.EventWait:
		wait.Filter = request.filter
		wait.Filter.Watches = a.source.Grants != nil && slices.ContainsFunc(wait.Filter.Patterns, store.IsWild)
		err = a.source.checkAudible(wait.Filter.Patterns)
	case store.QuestionWait:
		wait.Question = a.question(request)
		if grants := a.source.Grants; grants != nil && !grants.Send {
			return wait, a.source.ungranted("ask", "send = true")
		}
		err = a.checkAddress(request.to)
	}
	return wait, err
}

// checkAudible refuses a plugin's pattern unless a grant covers all that it could match.
func (s *Source) checkAudible(patterns []string) error {
	for _, pattern := range patterns {
		covers := func(grant string) bool {
			return grant == pattern || tools.Match(grant, pattern) && (!store.IsWild(pattern) || !strings.ContainsAny(grant, "?["))
		}
		if s.Grants != nil && !s.owns(pattern) && !slices.ContainsFunc(s.Grants.Events, covers) {
			return s.ungranted("waitFor", fmt.Sprintf("events = [%q]", pattern))
		}
	}
	return nil
}

// question returns what writes the message of an ask.
func (a *attempt) question(request WaitRequest) func(id int64) store.OutboxMessage {
	message := a.Outbox.Address(store.OutboxMessage{Kind: store.KindQuestion, Chat: request.to, Handler: a.claim.Handler}, true)
	if request.choices != nil {
		message.Choices = store.Encode(request.choices)
	}
	language := a.Outbox.Language(message.Chat)
	return func(id int64) store.OutboxMessage {
		asked := message
		asked.Text = fmt.Sprintf("%s\n\n%s", request.text, howToAnswer(language, id, request.choices))
		return asked
	}
}

func howToAnswer(language i18n.Language, id int64, choices []string) string {
	if len(choices) == 0 {
		return language.T("To answer: /answer %d TEXT", id)
	}
	return language.T("Reply with one of: %s. Or: /answer %d CHOICE", strings.Join(choices, ", "), id)
}
