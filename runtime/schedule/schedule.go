// Package schedule reads cron lines, intervals and moments, and works out when they are due in a time zone.
package schedule

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata"

	"github.com/netresearch/go-cron"

	"mcp-agent/runtime/config"
)

// MinInterval is the shortest interval, and so how often whoever fires schedules must look at the clock.
const MinInterval = 100 * time.Millisecond

// cronOptions follow crontab, where a line that restricts both the day and the weekday is due when either matches.
// Extended adds L, W and #.
const cronOptions = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.Extended

// Schedule is a cron line in a time zone, or an interval.
type Schedule struct {
	zone     *time.Location
	interval time.Duration
	cron     cron.Schedule
	// hourly cron lines follow the clock through a repeated hour. The others name times of day, each of which comes once.
	hourly bool
}

// Zone loads a time zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("there is no time zone %q; use an IANA name such as Asia/Shanghai", name)
	}
	return zone, nil
}

// Parse reads a duration such as "10m", or a cron line of five fields.
func Parse(text string, zone *time.Location) (Schedule, error) {
	if interval, err := config.ParseDuration(text); err == nil {
		if interval < MinInterval {
			return Schedule{}, fmt.Errorf("the interval %q is below the shortest, %s", text, MinInterval)
		}
		return Schedule{zone: zone, interval: interval}, nil
	}
	fields := strings.Fields(text)
	parsed, err := cron.MustNewParser(cronOptions).Parse(text)
	if err != nil || strings.HasPrefix(text, "@every") || strings.Contains(text, "TZ=") {
		return Schedule{}, fmt.Errorf("%q is neither a duration such as '10m' nor a cron line such as '0 8 * * 1-5' (minute, hour, day, month, weekday)", text)
	}
	schedule := Schedule{zone: zone, cron: parsed, hourly: text == "@hourly" || len(fields) > 1 && fields[1] == "*"}
	if schedule.Next(time.Now()).IsZero() {
		return Schedule{}, fmt.Errorf("the cron line %q never comes true", text)
	}
	return schedule, nil
}

// Location is the time zone that the schedule was parsed in.
func (s Schedule) Location() *time.Location { return s.zone }

// Next returns the first time after t.
func (s Schedule) Next(t time.Time) time.Time {
	if s.cron == nil {
		return t.Add(s.interval)
	}
	if s.hourly {
		return s.cron.Next(t.In(s.zone))
	}
	for wall := wallClock(t.In(s.zone)); ; {
		if wall = s.cron.Next(wall); wall.IsZero() {
			return wall
		}
		if next := firstInstant(wall, s.zone); next.After(t) {
			return next
		}
	}
}

// wallClock is what a clock shows at t, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstInstant is when the clocks of a zone first reach wall, a reading given as a time in UTC:
// the earlier of a repeated time, and the end of the gap for a skipped one.
func firstInstant(wall time.Time, zone *time.Location) time.Time {
	before := wall.Add(-24 * time.Hour).In(zone)
	instant := before.Add(wall.Sub(wallClock(before)))
	_, change := before.ZoneBounds()
	if change.IsZero() || instant.Before(change) {
		return instant
	}
	return change.Add(max(0, wall.Sub(wallClock(change))))
}

// Missed returns a time of the schedule between from and now, and whether there is one.
// due is any time of the schedule that is not after now.
func (s Schedule) Missed(due, from, now time.Time) (time.Time, bool) {
	switch {
	case s.cron == nil:
		due = due.Add(now.Sub(due).Truncate(s.interval))
	case due.Before(from):
		due = s.Next(from)
	}
	return due, !due.Before(from) && !due.After(now)
}

// Following returns the first time after now. An interval keeps the phase of due, an earlier time of the schedule.
func (s Schedule) Following(due, now time.Time) time.Time {
	if s.cron == nil {
		return due.Add(now.Sub(due).Truncate(s.interval) + s.interval)
	}
	return s.Next(now)
}

// ParseMoment reads a date and time, or a time of day, which is the next one to come.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	stamp := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if moment, err := time.Parse(layout, stamp); err == nil {
			return moment, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if wall, err := time.Parse(layout, stamp); err == nil {
			return firstInstant(wall, now.Location()), nil
		}
	}
	for _, layout := range []string{"15:04:05", "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			wall := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
			if today := firstInstant(wall, now.Location()); today.After(now) {
				return today, nil
			}
			return firstInstant(wall.AddDate(0, 0, 1), now.Location()), nil
		}
	}
	return time.Time{}, fmt.Errorf("cannot read %q as a time; write 15:04, 2006-01-02 15:04 or RFC 3339", text)
}
