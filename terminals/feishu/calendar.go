package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

const (
	day = 24 * time.Hour
	// One request covers less than 40 days of events, and at most two weeks of busy times.
	eventSpan   = 39 * day
	busySpan    = 14 * day
	longestSpan = 367 * day
)

type calendarArgs struct {
	Calendar, Event, User, Start, End string
	Summary, Description, Location    *string
	Attendees                         []string
}

// moment is a time in seconds, or a whole day.
type moment struct {
	Date      string `json:"date,omitempty"`
	Timestamp string `json:"timestamp,omitempty"`
	Timezone  string `json:"timezone,omitempty"`
}

type shownEvent struct {
	Event       string `json:"event,omitempty"`
	Summary     string `json:"summary,omitempty"`
	Start       string `json:"start"`
	End         string `json:"end"`
	Location    string `json:"location,omitempty"`
	Description string `json:"description,omitempty"`
}

func (a *App) calendarTools() []tools.Tool {
	text := mcp.WithString
	return []tools.Tool{
		tools.Define(reading("list_events", "List the events of the app's Feishu calendar, or of one shared with it. Times are like 2027-03-01 or 2027-03-01T14:30.",
			required("start"), required("end"), text("calendar")), tools.Harmless, a.listEvents),
		tools.Define(changing("create_event", "Create a calendar event, and invite the owner and the attendees (open ids). With dates alone it lasts whole days, end included.",
			required("summary"), required("start"), required("end"), text("description"), text("location"), text("calendar"),
			mcp.WithArray("attendees", mcp.WithStringItems())), tools.Edits, a.createEvent),
		tools.Define(changing("update_event", "Change a calendar event. Give start and end together.",
			required("event"), text("summary"), text("start"), text("end"), text("description"), text("location"), text("calendar")), tools.Edits, a.updateEvent),
		tools.Define(changing("delete_event", "Delete a calendar event.", required("event"), text("calendar")), tools.Dangerous, a.deleteEvent),
		tools.Define(reading("free_busy", "List when the owner, or the user with this open id, is busy.",
			required("start"), required("end"), text("user")), tools.Harmless, a.freeBusy),
	}
}

// eventsPath is that of the calendar's events. The default calendar is the app's own.
func (a *App) eventsPath(ctx context.Context, calendar string) (string, error) {
	if calendar == "" {
		var primary struct {
			Calendars []struct {
				Calendar struct {
					ID string `json:"calendar_id"`
				}
			}
		}
		if err := a.patiently(ctx, channel.Post("/calendar/v4/calendars/primary", object{}), &primary); err != nil || len(primary.Calendars) == 0 {
			return "", cmp.Or(err, errors.New("the app has no calendar; switch its bot on in the developer console"))
		}
		calendar = primary.Calendars[0].Calendar.ID
	}
	id, err := segment("a calendar", calendar)
	return "/calendar/v4/calendars/" + id + "/events", err
}

func (a *App) eventPath(ctx context.Context, args calendarArgs) (string, error) {
	id, err := segment("an event", args.Event)
	if err != nil {
		return "", err
	}
	path, err := a.eventsPath(ctx, args.Calendar)
	return path + "/" + id, err
}

// span reads start and end. An end that is only a date includes that day.
func (a *App) span(args calendarArgs) (start, end time.Time, wholeDays bool, err error) {
	start, startsWithDay, startErr := a.parseTime(args.Start)
	end, endsWithDay, endErr := a.parseTime(args.End)
	if endsWithDay {
		end = end.AddDate(0, 0, 1)
	}
	if err = cmp.Or(startErr, endErr); err == nil && !end.After(start) {
		err = errors.New("end must be after start")
	}
	return start, end, startsWithDay && endsWithDay, err
}

// gather lists a span piece by piece, in order of time and without the repeats of what crosses two pieces.
func (a *App) gather(args calendarArgs, piece time.Duration, list func(start, end time.Time) ([]shownEvent, error)) ([]shownEvent, error) {
	start, end, _, err := a.span(args)
	if err != nil || end.Sub(start) > longestSpan {
		return nil, cmp.Or(err, errors.New("ask for a year at most"))
	}
	all := []shownEvent{}
	for ; start.Before(end); start = start.Add(piece) {
		some, err := list(start, start.Add(min(piece, end.Sub(start))))
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	slices.SortFunc(all, func(a, b shownEvent) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Event, b.Event))
	})
	return slices.Compact(all), nil
}

func (a *App) listEvents(ctx context.Context, args calendarArgs) (tools.Result, error) {
	path, err := a.eventsPath(ctx, args.Calendar)
	if err != nil {
		return tools.Result{}, err
	}
	events, err := a.gather(args, eventSpan, func(start, end time.Time) (shown []shownEvent, err error) {
		var view struct {
			Items []struct {
				Summary, Description, Status string
				ID                           string `json:"event_id"`
				Start                        moment `json:"start_time"`
				End                          moment `json:"end_time"`
				Location                     struct{ Name string }
			}
		}
		err = a.patiently(ctx, channel.Get(fmt.Sprintf("%s/instance_view?start_time=%d&end_time=%d", path, start.Unix(), end.Unix())), &view)
		for _, one := range view.Items {
			if one.Status != "cancelled" {
				shown = append(shown, shownEvent{one.ID, one.Summary, a.showMoment(one.Start, 0), a.showMoment(one.End, -1), one.Location.Name, one.Description})
			}
		}
		return shown, err
	})
	return structured(object{"events": events}), err
}

// showMoment moves a date by days, since Feishu ends a whole-day event with the day after its last.
func (a *App) showMoment(m moment, days int) string {
	if date, err := time.Parse(time.DateOnly, m.Date); err == nil {
		return date.AddDate(0, 0, days).Format(time.DateOnly)
	}
	seconds, _ := strconv.ParseInt(m.Timestamp, 10, 64)
	return a.showTime(time.Unix(seconds, 0))
}

// eventBody has the fields that were given.
func (a *App) eventBody(args calendarArgs) (object, error) {
	body := object{}
	for name, value := range map[string]*string{"summary": args.Summary, "description": args.Description} {
		if value != nil {
			body[name] = *value
		}
	}
	if args.Location != nil {
		body["location"] = object{"name": *args.Location}
	}
	if args.Start == "" && args.End == "" {
		return body, nil
	}
	start, end, wholeDays, err := a.span(args)
	if wholeDays {
		body["start_time"], body["end_time"] = moment{Date: start.Format(time.DateOnly)}, moment{Date: end.Format(time.DateOnly)}
		return body, err
	}
	zone := a.zone().String()
	if a.zone() == time.Local { // which has no name
		zone = ""
	}
	body["start_time"] = moment{Timestamp: strconv.FormatInt(start.Unix(), 10), Timezone: zone}
	body["end_time"] = moment{Timestamp: strconv.FormatInt(end.Unix(), 10), Timezone: zone}
	return body, err
}

func (a *App) createEvent(ctx context.Context, args calendarArgs) (tools.Result, error) {
	body, bodyErr := a.eventBody(args)
	owner, ownerErr := a.channel.StoredOwner(ctx)
	path, err := a.eventsPath(ctx, args.Calendar)
	var created struct {
		Event struct {
			ID string `json:"event_id"`
		}
	}
	if err = cmp.Or(bodyErr, ownerErr, err); err == nil {
		err = a.patiently(ctx, channel.Post(path, body), &created)
	}
	if err != nil {
		return tools.Result{}, err
	}
	// The event is in the app's calendar, so the owner sees it only as a guest.
	invited := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(append(args.Attendees, owner)))), func(id string) bool { return id == "" })
	attendees := make([]object, len(invited))
	for i, id := range invited {
		attendees[i] = object{"type": "user", "user_id": id}
	}
	if len(attendees) > 0 {
		if err := a.patiently(ctx, channel.Post(path+"/"+created.Event.ID+"/attendees?user_id_type=open_id", object{"attendees": attendees}), nil); err != nil {
			return tools.Result{}, fmt.Errorf("the event %s was created, so do not create it again; but nobody is invited: %w", created.Event.ID, err)
		}
	}
	return structured(object{"event": created.Event.ID, "invited": invited}), nil
}

func (a *App) updateEvent(ctx context.Context, args calendarArgs) (tools.Result, error) {
	body, err := a.eventBody(args)
	if err != nil || len(body) == 0 {
		return tools.Result{}, cmp.Or(err, errors.New("give something to change"))
	}
	return tools.Textf("Updated %s.", args.Event), a.changeEvent(ctx, args, channel.Request{Method: http.MethodPatch, Body: body})
}

func (a *App) deleteEvent(ctx context.Context, args calendarArgs) (tools.Result, error) {
	return tools.Textf("Deleted %s.", args.Event), a.changeEvent(ctx, args, channel.Request{Method: http.MethodDelete})
}

func (a *App) changeEvent(ctx context.Context, args calendarArgs, request channel.Request) (err error) {
	if request.URL, err = a.eventPath(ctx, args); err != nil {
		return err
	}
	return a.patiently(ctx, request, nil)
}

func (a *App) freeBusy(ctx context.Context, args calendarArgs) (tools.Result, error) {
	owner, err := a.channel.StoredOwner(ctx)
	if args.User = cmp.Or(args.User, owner); err != nil || args.User == "" {
		return tools.Result{}, cmp.Or(err, errors.New("the owner is not known yet, so give user"))
	}
	busy, err := a.gather(args, busySpan, func(start, end time.Time) (shown []shownEvent, err error) {
		var answer struct {
			List []struct {
				Start time.Time `json:"start_time"`
				End   time.Time `json:"end_time"`
			} `json:"freebusy_list"`
		}
		body := object{"time_min": a.showTime(start), "time_max": a.showTime(end), "user_id": args.User}
		err = a.patiently(ctx, channel.Post("/calendar/v4/freebusy/list?user_id_type=open_id", body), &answer)
		for _, one := range answer.List {
			shown = append(shown, shownEvent{Start: a.showTime(one.Start), End: a.showTime(one.End)})
		}
		return shown, err
	})
	return structured(object{"busy": busy}), err
}
