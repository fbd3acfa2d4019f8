package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/tools"
)

// Otherwise is the name of the handler for outside events that no other takes.
const Otherwise = "otherwise"

// ScheduledTasks is the name of the handler for the tasks that set_timer sets.
const ScheduledTasks = "scheduled tasks"

const defaultGrace = time.Hour

// Handler is a checked Subscription.
type Handler struct {
	Subscription
	Source *Source
	// ID is its identity in the store, so that it keeps its lanes when the code around it changes.
	ID string
	// Schedule is set for a handler with Every.
	Schedule schedule.Schedule
	// Task is set for a handler that takes tasks, and no events.
	Task TaskFunc

	index int
}

// ToTheModel returns a handler that gives its events to the model: for ScheduledTasks, or for a policy with no otherwise.
func ToTheModel(id string) *Handler {
	source := &Source{Handle: func(ctx context.Context, job Job) (json.RawMessage, error) {
		return job.Host(ctx, "agent.handle", []byte("[]"))
	}}
	return &Handler{Subscription: Subscription{Otherwise: true}, Source: source, ID: id}
}

// Check reports what Handlers would refuse.
func (s Source) Check() error {
	_, err := s.Handlers(time.UTC)
	return err
}

// Ungranted returns the patterns of a plugin that match nothing which it may hear.
func (s Source) Ungranted() (patterns []string) {
	if s.Grants == nil {
		return nil
	}
	name := strings.TrimPrefix(s.Name, "plugin.")
	audible := append([]string{"webhook." + name, "webhook." + name + ".*", "command." + name, s.Name + ".*"}, s.Grants.Events...)
	for _, subscription := range s.Subscriptions {
		overlaps := func(glob string) bool {
			return tools.Match(glob, subscription.On) || tools.Match(subscription.On, glob)
		}
		if subscription.On != "" && !slices.ContainsFunc(audible, overlaps) {
			patterns = append(patterns, subscription.On)
		}
	}
	return patterns
}

// Handlers checks the subscriptions. zone is that of a schedule which names none.
func (s Source) Handlers(zone *time.Location) ([]*Handler, error) {
	var handlers []*Handler
	for index, subscription := range s.Subscriptions {
		h := &Handler{Subscription: subscription, Source: &s, index: index, ID: s.HandlerName(subscription)}
		err := cmp.Or(h.check(zone), h.checkRespond(handlers))
		if err == nil && slices.ContainsFunc(handlers, func(other *Handler) bool { return other.ID == h.ID }) {
			err = errors.New("it is there twice; give each its own {name: '…'}, or join them into one")
		}
		if err != nil {
			return nil, fmt.Errorf("the handler %q: %w", h.ID, err)
		}
		handlers = append(handlers, h)
	}
	return handlers, nil
}

// HandlerName is how a subscription of the source is known in the store and in traces.
func (s Source) HandlerName(subscription Subscription) string {
	name := "on " + subscription.On
	switch {
	case subscription.Otherwise:
		name = Otherwise
	case subscription.Watch != "":
		name = "watch " + subscription.Watch
	case subscription.Every != "":
		name = "every " + subscription.Every
	}
	if subscription.Name != "" && !subscription.Otherwise {
		name += " (" + subscription.Name + ")"
	}
	if s.Name != "" {
		name = s.Name + ": " + name
	}
	return name
}

func (h *Handler) check(zone *time.Location) (err error) {
	if err := h.Retry.check(); err != nil {
		return err
	}
	switch {
	case h.Otherwise && h.Source.Grants != nil:
		return errors.New("only the policy has an otherwise")
	case h.Otherwise:
		return nil
	case h.Watch != "":
		return h.checkWatch()
	case (h.On == "") == (h.Every == ""):
		return errors.New("it needs either a pattern, such as 'webhook.alert', or a schedule")
	case h.Every == "":
		return checkPath("key", h.Key)
	}
	if h.Timezone != "" {
		if zone, err = schedule.Zone(h.Timezone); err != nil {
			return err
		}
	}
	h.Schedule, err = schedule.Parse(h.Every, zone)
	return err
}

// GracePeriod is how late a missed tick may still fire.
func (h *Handler) GracePeriod() time.Duration {
	if h.Grace == nil {
		return defaultGrace
	}
	return time.Duration(*h.Grace)
}

// ScheduleName changes with anything that moves the next tick.
func (h *Handler) ScheduleName() string {
	return h.ID + " @" + h.Schedule.Location().String()
}

// SplitScheduleName returns the handler's ID and the time zone.
func SplitScheduleName(name string) (id, zone string) {
	at := strings.LastIndex(name, " @")
	if at < 0 {
		return name, ""
	}
	return name[:at], name[at+len(" @"):]
}

// Matches reports whether the handler gets events of a type.
func (h *Handler) Matches(eventType string) bool {
	if h.On == "" || !tools.Match(h.On, eventType) {
		return false
	}
	grants := h.Source.Grants
	return grants == nil || h.Source.owns(eventType) || tools.MatchAny(grants.Events, eventType)
}

// OnlyWatches is true of a plugin's wildcard, which takes nothing away from otherwise.
func (h *Handler) OnlyWatches() bool {
	return h.Source.Grants != nil && strings.Contains(h.On, "*")
}

// owns reports whether events of this type are a plugin's own.
func (s *Source) owns(eventType string) bool {
	name := strings.TrimPrefix(s.Name, "plugin.")
	return eventType == "webhook."+name || eventType == "command."+name ||
		strings.HasPrefix(eventType, "webhook."+name+".") || strings.HasPrefix(eventType, s.Name+".")
}

func (s *Source) mayReply(eventType string) bool {
	return s.Grants == nil || s.Grants.Send || s.owns(eventType)
}

// origin marks the events that the source emits.
func (s *Source) origin() string { return cmp.Or(s.Name, "policy") }

var keyRoots = []string{"data", "headers", "query", "type", "chat", "sender", "owner", "group", "time", "id"}

func checkPath(option, path string) error {
	if root, _, _ := strings.Cut(strings.Replace(path, "[", ".", 1), "."); path != "" && !slices.Contains(keyRoots, root) {
		return fmt.Errorf("%s %q is not a path into the event; did you mean 'data.%s'?", option, path, path)
	}
	return nil
}
