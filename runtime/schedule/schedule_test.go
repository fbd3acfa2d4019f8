package schedule

import (
	"slices"
	"testing"
	"time"
)

func TestDaysOfACronLine(t *testing.T) {
	for line, want := range map[string][]int{
		"0 9 1,15 * 5": {1, 4, 11, 15, 18, 25},
		"0 9 1,15 * *": {1, 15},
		"0 9 * * 5":    {4, 11, 18, 25},
		"0 9 L * *":    {31},
		"0 9 * * 1#1":  {7},
		"0 9 * * 5#L":  {25},
		"0 9 L * 1#1":  {7, 31},
		"0 9 1,L * *":  {1, 31},
		"@monthly":     {1},
	} {
		s, err := Parse(line, time.UTC)
		if err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		var days []int
		for due := s.Next(time.Date(2030, 1, 1, 0, 0, -1, 0, time.UTC)); due.Month() == time.January; due = s.Next(due) {
			days = append(days, due.Day())
		}
		if !slices.Equal(days, want) {
			t.Errorf("in January 2030, %s is due on %v, want %v", line, days, want)
		}
	}
}

func TestParseRefusesWhatCannotBeDue(t *testing.T) {
	for _, text := range []string{"", "often", "1ms", "0 9 * *", "0 9 30 2 *", "0 9 * * 1#6", "@every 1m", "TZ=UTC 0 9 * * *"} {
		if _, err := Parse(text, time.UTC); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestATimeOfDayComesOnceWhenTheClocksChange(t *testing.T) {
	berlin, err := Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse("30 2 * * *", berlin)
	if err != nil {
		t.Fatal(err)
	}
	for after, want := range map[string]string{
		"2030-03-31T00:00:00+01:00": "2030-03-31T03:00:00+02:00",
		"2030-10-27T00:00:00+02:00": "2030-10-27T02:30:00+02:00",
		"2030-10-27T02:30:00+02:00": "2030-10-28T02:30:00+01:00",
	} {
		start, err := ParseMoment(after, time.Now())
		if got := s.Next(start).Format(time.RFC3339); err != nil || got != want {
			t.Errorf("after %s comes %s (%v), want %s", after, got, err, want)
		}
	}
}
