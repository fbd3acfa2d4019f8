package platforms

import (
	"net/http"
	"slices"
	"strconv"
	"time"
)

const feishuCalendar = "feishu.cn_app@group.calendar.feishu.cn"

// CalendarEvent is one in the app's calendar.
type CalendarEvent struct {
	ID          string                `json:"event_id"`
	Summary     string                `json:"summary"`
	Description string                `json:"description"`
	Start       EventTime             `json:"start_time"`
	End         EventTime             `json:"end_time"`
	Location    struct{ Name string } `json:"location"`
	Status      string                `json:"status"`
	Invited     []string              `json:"-"`
}

// EventTime is seconds in a string, or a date.
type EventTime struct {
	Date      string `json:"date,omitempty"`
	Timestamp string `json:"timestamp,omitempty"`
	Timezone  string `json:"timezone,omitempty"`
}

func (e EventTime) time() time.Time {
	if date, err := time.Parse(time.DateOnly, e.Date); err == nil {
		return date
	}
	seconds, _ := strconv.ParseInt(e.Timestamp, 10, 64)
	return time.Unix(seconds, 0)
}

func (f *Feishu) openCalendar() {
	const events = "/calendar/v4/calendars/" + feishuCalendar + "/events"
	f.api("POST /calendar/v4/calendars/primary", func(w http.ResponseWriter, _ *http.Request) {
		feishuData(w, object{"calendars": []object{{"calendar": object{"calendar_id": feishuCalendar}}}})
	})
	f.api("POST "+events, func(w http.ResponseWriter, r *http.Request) { f.saveEvent(w, r, &CalendarEvent{ID: f.newID("event_")}) })
	f.api("GET "+events+"/instance_view", f.viewEvents)
	f.api("POST /calendar/v4/freebusy/list", f.freeBusy)
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request, *CalendarEvent){
		"PATCH " + events + "/{id}":          f.saveEvent,
		"POST " + events + "/{id}/attendees": f.invite,
		"DELETE " + events + "/{id}": func(w http.ResponseWriter, _ *http.Request, event *CalendarEvent) {
			event.Status = "cancelled"
			feishuData(w, nil)
		},
	} {
		f.api(pattern, func(w http.ResponseWriter, r *http.Request) {
			if event := f.Events[r.PathValue("id")]; event != nil {
				handle(w, r, event)
			} else {
				feishuError(w, http.StatusNotFound, 193001)
			}
		})
	}
}

func (f *Feishu) saveEvent(w http.ResponseWriter, r *http.Request, event *CalendarEvent) {
	if !f.read(w, r, event) {
		return
	}
	if start, end := event.Start.time(), event.End.time(); start.Year() < 2000 || end.Year() > 2100 || !end.After(start) {
		f.refuse(w, "an event from %+v to %+v", event.Start, event.End)
		return
	}
	f.Events[event.ID] = event
	feishuData(w, object{"event": event})
}

func (f *Feishu) invite(w http.ResponseWriter, r *http.Request, event *CalendarEvent) {
	var given struct{ Attendees []map[string]string }
	if f.read(w, r, &given) {
		for _, attendee := range given.Attendees {
			event.Invited = append(event.Invited, attendee["user_id"])
		}
		feishuData(w, object{})
	}
}

// eventsIn fails the test on a span that is too long, as one in milliseconds is.
func (f *Feishu) eventsIn(start, end time.Time, longestDays float64) (events []*CalendarEvent) {
	if span := end.Sub(start); span <= 0 || span.Hours() > longestDays*24 {
		f.t.Errorf("a calendar was asked for %v to %v", start, end)
	}
	for _, event := range f.Events {
		if event.Start.time().Before(end) && event.End.time().After(start) {
			events = append(events, event)
		}
	}
	return events
}

func (f *Feishu) viewEvents(w http.ResponseWriter, r *http.Request) {
	feishuData(w, object{"items": f.eventsIn(EventTime{Timestamp: r.FormValue("start_time")}.time(), EventTime{Timestamp: r.FormValue("end_time")}.time(), 40)})
}

func (f *Feishu) freeBusy(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Start time.Time `json:"time_min"`
		End   time.Time `json:"time_max"`
		User  string    `json:"user_id"`
	}
	if !f.read(w, r, &given) {
		return
	}
	var busy []object
	for _, event := range f.eventsIn(given.Start, given.End, 14) {
		if event.Status == "" && slices.Contains(event.Invited, given.User) {
			busy = append(busy, object{"start_time": event.Start.time().UTC(), "end_time": event.End.time().UTC()})
		}
	}
	feishuData(w, object{"freebusy_list": busy})
}
