package inbox

import (
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/store"
)

const (
	// scheduled is the origin and the type of a tick of every().
	scheduled = "schedule"
	// TimerFired is the type of a timer's event.
	TimerFired = "timer.fired"
	// lateAfter is the delay from which a timer or a tick is marked as late.
	lateAfter = time.Minute
	// punctuality is added to every grace, since no tick is seen at the very moment that it is due.
	punctuality = 2 * time.Second
	// firingLimit keeps one transaction short when many things are due at once.
	firingLimit = 500
)

type tick struct {
	Handler string     `json:"handler"`
	Due     store.Time `json:"due"`
	Late    bool       `json:"late"`
}

func (r *routing) matchTick(event *store.Event) []target {
	var data struct{ Handler string }
	if event.Data.Decode(&data) != nil || r.byName[data.Handler] == nil {
		return nil
	}
	return []target{{handler: r.byName[data.Handler]}}
}

// fireDue routes the delayed events, timers and ticks whose time has come, and reports whether there may be more.
func (in *Inbox) fireDue(tx *store.Tx, now store.Time) (more bool) {
	unrouted := tx.TakeUnrouted(now, firingLimit)
	for _, id := range unrouted {
		event, _ := tx.Event(id)
		in.enqueue(tx, id, in.routes().match(&event))
	}
	timers := tx.DueTimers(now, firingLimit)
	for _, timer := range timers {
		in.fireTimer(tx, timer, now)
	}
	if in.Rehearsal == nil || !in.Rehearsal.Inert {
		in.fireSchedules(tx, now)
	}
	return len(unrouted) == firingLimit || len(timers) == firingLimit
}

func (in *Inbox) fireSchedules(tx *store.Tx, now store.Time) {
	stored := tx.Schedules()
	for _, h := range in.routes().handlers {
		if h.Every == "" {
			continue
		}
		key := h.scheduleKey()
		due, known := stored[key]
		delete(stored, key)
		switch {
		case !known:
			tx.SetSchedule(key, store.At(h.schedule.Next(now.Time())))
		case due <= now:
			tx.SetSchedule(key, store.At(h.schedule.Following(due.Time(), now.Time())))
			missed, inGrace := h.schedule.Missed(due.Time(), now.Time().Add(-h.grace()-punctuality), now.Time())
			if inGrace && !tx.LaneBusy(store.Lane{Handler: h.name}) {
				data := tick{Handler: h.name, Due: store.At(missed), Late: now.Time().Sub(missed) > lateAfter}
				in.addEvent(tx, store.Event{Type: scheduled, Origin: scheduled, Time: now, Data: store.Encode(data)})
			}
		}
	}
	for removed := range stored {
		tx.SetSchedule(removed, 0)
	}
}

func (in *Inbox) fireTimer(tx *store.Tx, timer store.Timer, now store.Time) {
	zone, err := schedule.Zone(timer.Zone)
	if err != nil {
		zone = in.Config.Agent.Location
	}
	if repeat, err := schedule.Parse(timer.Cron, zone); err == nil {
		tx.MoveTimer(timer.ID, store.At(repeat.Next(now.Time())))
	} else {
		tx.DeleteTimer(timer.ID, "")
	}
	late := now > timer.Due.Add(lateAfter)
	if !timer.Reminder {
		data := map[string]any{"id": timer.ID, "message": timer.Message, "due": timer.Due, "late": late}
		in.addEvent(tx, store.Event{Type: TimerFired, Time: now, Chat: timer.Chat, Owner: !timer.Guest, Data: store.Encode(data)})
		return
	}
	text := "Reminder: " + timer.Message
	if late {
		text += fmt.Sprintf(" (late: it was due %s)", timer.Due.Time().In(zone).Format("2006-01-02 15:04"))
	}
	in.outbox.post(tx, store.Letter{Kind: KindReminder, Chat: timer.Chat, Text: text}, !timer.Guest)
}

// DescribeTimers lists timers for people and models, each in its own time zone.
func DescribeTimers(timers []store.Timer) string {
	if len(timers) == 0 {
		return "There are no timers."
	}
	lines := make([]string, len(timers))
	for i, timer := range timers {
		due := timer.Due.Time()
		if zone, err := schedule.Zone(timer.Zone); err == nil {
			due = due.In(zone)
		}
		lines[i] = fmt.Sprintf("%d. %s", timer.ID, due.Format("Mon 2006-01-02 15:04:05 MST"))
		if timer.Cron != "" {
			lines[i] += " (cron " + timer.Cron + ")"
		}
		lines[i] += ": " + timer.Message
	}
	return strings.Join(lines, "\n")
}
