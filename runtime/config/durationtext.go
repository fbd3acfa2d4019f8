package config

import (
	"fmt"
	"strings"
	"time"
)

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
