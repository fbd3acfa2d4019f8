package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/store"
)

const (
	// lateAfter is the delay from which a timer or a tick is marked as late.
	lateAfter = time.Minute
	// punctuality is added to every grace, since no tick is seen at the very moment that it is due.
	punctuality = 2 * time.Second
)

// routeDueEvents finds the handlers of the delayed events whose time has come, and of those that other processes added.
func (q *Queue) routeDueEvents(ctx context.Context) error {
	for now := q.now(); ; {
		due, err := q.store.DueEvents(ctx, now)
		if len(due) == 0 || err != nil {
			return err
		}
		routed := make([]store.RoutedEvent, len(due))
		for i := range due {
			routed[i] = store.RoutedEvent{Event: due[i], Routes: q.routing.Load().routes(&due[i], now)}
		}
		if err := q.store.RouteEvents(ctx, routed, now); err != nil {
			return err
		}
		q.Wake(routed...)
	}
}

// endDueWaits wakes the runs whose sleeps and timeouts are over.
func (q *Queue) endDueWaits(ctx context.Context) error {
	for now := q.now(); ; q.Wake() {
		if ended, err := q.store.EndDueWaits(ctx, now); !ended || err != nil {
			return err
		}
	}
}

// scheduleSteps brings the stored schedules into line with the handlers and the time.
func (q *Queue) scheduleSteps(stored map[string]store.Time, now store.Time) (steps []store.ScheduleStep) {
	if q.replaying {
		return nil
	}
	removed := maps.Clone(stored)
	for _, h := range q.routing.Load().handlers {
		if h.Every == "" {
			continue
		}
		step := store.ScheduleStep{Name: h.ScheduleName()}
		step.From = stored[step.Name]
		delete(removed, step.Name)
		switch {
		case step.From == 0 || tooFarAhead(h.Schedule, step.From, now):
			step.To = store.At(h.Schedule.Next(now.Time()))
		case step.From <= now:
			step.To, step.Tick = store.At(h.Schedule.Following(step.From.Time(), now.Time())), tick(h, step.From, now)
		default:
			continue
		}
		steps = append(steps, step)
	}
	for name, due := range removed {
		steps = append(steps, store.ScheduleStep{Name: name, From: due})
	}
	return steps
}

// tooFarAhead reports whether a due time was set by a clock that has since been set back. It allows one time to be
// passed over, so that a small correction does not make the same time come twice.
func tooFarAhead(s schedule.Schedule, due, now store.Time) bool {
	return due > now && due.Time().After(s.Next(s.Next(now.Time())))
}

// tick returns the event of a schedule that is due, or nil if its grace has passed.
func tick(h *run.Handler, due, now store.Time) *store.RoutedEvent {
	missed, inGrace := h.Schedule.Missed(due.Time(), now.Time().Add(-h.GracePeriod()-punctuality), now.Time())
	if !inGrace {
		return nil
	}
	data := store.Encode(struct {
		Handler string     `json:"handler"`
		Due     store.Time `json:"due"`
		Late    bool       `json:"late"`
	}{h.ID, store.At(missed), now.Time().Sub(missed) > lateAfter})
	return &store.RoutedEvent{
		Event:  store.Event{Type: events.Tick, Origin: events.Tick, Time: now, Data: data},
		Routes: []store.Route{{Lane: store.Lane{Handler: h.ID}, Due: now}},
	}
}

// correctForClock undoes the delays that a clock which was ahead has left in the store.
func (q *Queue) correctForClock(ctx context.Context) error {
	now := q.now()
	timers, err := q.store.RepeatingTimers(ctx)
	var moves []store.TimerFiring
	for _, timer := range timers {
		if s, err := schedule.Parse(timer.Cron, q.zoneOf(timer)); err == nil && tooFarAhead(s, timer.Due, now) {
			moves = append(moves, store.TimerFiring{Timer: timer, Next: store.At(s.Next(now.Time()))})
		}
	}
	return errors.Join(err, q.store.FireTimers(ctx, moves, now), q.store.CorrectDueTimes(ctx, now))
}

func (q *Queue) zoneOf(timer store.Timer) *time.Location {
	if zone, err := schedule.Zone(timer.Zone); err == nil {
		return zone
	}
	return q.Runs.Config.Get().Agent.Location
}

// fireTimers turns the timers that are due into reminders and events.
func (q *Queue) fireTimers(ctx context.Context) error {
	defer q.Runs.Outbox.Wake()
	for now := q.now(); ; {
		timers, err := q.store.DueTimers(ctx, now)
		if len(timers) == 0 || err != nil {
			return err
		}
		firings := make([]store.TimerFiring, len(timers))
		for i, timer := range timers {
			firings[i] = q.firing(timer, now)
		}
		if err := q.store.FireTimers(ctx, firings, now); err != nil {
			return err
		}
	}
}

func (q *Queue) firing(timer store.Timer, now store.Time) store.TimerFiring {
	firing, zone := store.TimerFiring{Timer: timer}, q.zoneOf(timer)
	if s, err := schedule.Parse(timer.Cron, zone); err == nil {
		firing.Next = store.At(s.Next(now.Time()))
	}
	late := now > timer.Due.Add(lateAfter)
	dueText := timer.Due.Time().In(zone).Format("2006-01-02 15:04")
	if timer.Task {
		data := store.Encode(events.Task{ID: timer.ID, Message: timer.Message, Due: dueText, Late: late, Given: timer.Given})
		firing.Event = new(q.route(store.Event{Type: events.TimerTask, Time: now, Chat: timer.Chat, Owner: !timer.Guest, Data: data}, now))
		return firing
	}
	if !timer.Reminder {
		data := map[string]any{"id": timer.ID, "message": timer.Message, "due": timer.Due, "late": late}
		firing.Event = new(q.route(store.Event{Type: events.TimerFired, Time: now, Chat: timer.Chat, Owner: !timer.Guest, Data: store.Encode(data)}, now))
		return firing
	}
	language := q.Runs.Outbox.Language(timer.Chat)
	text := language.T("Reminder: %s", timer.Message)
	if late {
		text += language.T(" (late: it was due %s)", dueText)
	}
	firing.Message = new(q.Runs.Outbox.Address(store.OutboxMessage{Kind: store.KindReminder, Chat: timer.Chat, Text: text}, !timer.Guest))
	return firing
}

// DescribeTimers lists timers for a model.
func DescribeTimers(timers []store.Timer) string {
	if len(timers) == 0 {
		return "There are no timers."
	}
	lines := make([]string, len(timers))
	for i, timer := range timers {
		lines[i] = fmt.Sprintf("%d. %s", timer.ID, DescribeTimer(i18n.English, timer))
	}
	return strings.Join(lines, "\n")
}

// DescribeTimer says when a timer is due, in its own time zone, and what for.
func DescribeTimer(language i18n.Language, timer store.Timer) string {
	due := timer.Due.Time()
	if zone, err := schedule.Zone(timer.Zone); err == nil {
		due = due.In(zone)
	}
	text := due.Format(language.T("Mon 2006-01-02 15:04:05 MST"))
	if timer.Cron != "" {
		text += " (cron " + timer.Cron + ")"
	}
	if timer.Task {
		text += language.T(" (task)")
	}
	return text + ": " + timer.Message
}
