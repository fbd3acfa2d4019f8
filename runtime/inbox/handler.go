package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/tools"
)

const (
	otherwise    = "otherwise"
	defaultGrace = time.Hour
)

// handler is a checked Subscription.
type handler struct {
	Subscription
	source *Source
	index  int
	// name is its identity in the store, so that it keeps its lanes when the code around it changes.
	name     string
	schedule schedule.Schedule
}

// Check reports what SetSource would refuse.
func (s Source) Check() error {
	_, err := s.handlers(time.UTC)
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

func (s Source) handlers(zone *time.Location) ([]*handler, error) {
	var handlers []*handler
	for index, subscription := range s.Subscriptions {
		h := &handler{Subscription: subscription, source: &s, index: index, name: s.HandlerName(subscription)}
		err := h.check(zone)
		if err == nil && slices.ContainsFunc(handlers, func(other *handler) bool { return other.name == h.name }) {
			err = errors.New("it is there twice; give each its own {name: '…'}, or join them into one")
		}
		if err != nil {
			return nil, fmt.Errorf("the handler %q: %w", h.name, err)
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
		name = otherwise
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

func (h *handler) check(zone *time.Location) (err error) {
	switch {
	case h.Otherwise && h.source.Grants != nil:
		return errors.New("only the policy has an otherwise")
	case h.Otherwise:
		return nil
	case (h.On == "") == (h.Every == ""):
		return errors.New("it needs either a pattern, such as 'webhook.alert', or a schedule")
	case h.Every == "":
		return checkKey(h.Key)
	}
	if h.Timezone != "" {
		if zone, err = schedule.Zone(h.Timezone); err != nil {
			return err
		}
	}
	h.schedule, err = schedule.Parse(h.Every, zone)
	return err
}

func (h *handler) grace() time.Duration {
	if h.Grace == nil {
		return defaultGrace
	}
	return time.Duration(*h.Grace)
}

// scheduleKey changes with anything that moves the next tick.
func (h *handler) scheduleKey() string {
	return h.name + " @" + h.schedule.Location().String()
}

func (h *handler) matches(eventType string) bool {
	if h.On == "" || !tools.Match(h.On, eventType) {
		return false
	}
	grants := h.source.Grants
	return grants == nil || h.source.owns(eventType) || tools.MatchAny(grants.Events, eventType)
}

// watches is true of a plugin's wildcard, which takes nothing away from otherwise.
func (h *handler) watches() bool {
	return h.source.Grants != nil && strings.Contains(h.On, "*")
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
