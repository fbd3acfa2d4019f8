package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// ParseDuration reads a number of seconds, or a string such as "10m", "1h30m" or "30d". It refuses negative values.
func ParseDuration(text string) (time.Duration, error) {
	duration, ok := parseDuration(strings.TrimSpace(text))
	if !ok {
		return 0, fmt.Errorf(`%q is not a duration: write seconds, or a string such as "90s", "10m", "2h" or "30d"`, text)
	}
	return duration, nil
}

func parseDuration(text string) (time.Duration, bool) {
	if duration, ok := scale(text, time.Second); ok {
		return duration, true
	}
	text = strings.ReplaceAll(text, " ", "")
	var days time.Duration
	if count, rest, found := strings.Cut(text, "d"); found {
		var ok bool
		if days, ok = scale(count, day); !ok || rest == "" {
			return days, ok
		}
		text = rest
	}
	duration, err := time.ParseDuration(text)
	return days + duration, err == nil && duration >= 0 && days+duration >= 0
}

func scale(count string, unit time.Duration) (time.Duration, bool) {
	number, err := strconv.ParseFloat(count, 64)
	number = math.Round(number * float64(unit))
	return time.Duration(number), err == nil && number >= 0 && number < math.MaxInt64
}

// FormatDuration writes a duration as people do and as ParseDuration reads it: 1m, 1h30m, 30d.
func FormatDuration(duration time.Duration) string {
	var text strings.Builder
	for _, unit := range []struct {
		size time.Duration
		mark string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if duration >= unit.size {
			fmt.Fprint(&text, int64(duration/unit.size), unit.mark)
			duration %= unit.size
		}
	}
	if duration != 0 || text.Len() == 0 {
		text.WriteString(duration.String())
	}
	return text.String()
}
