package intl

import (
	"cmp"
	"strings"
	"time"
)

// FormatRange writes the span between two times in milliseconds, with what they share said once.
func (f *Formatter) FormatRange(from, to string) (string, error) {
	d := f.date
	if d.era {
		return "", unavailable("A range with an era", "format each end, and join them")
	}
	start, startErr := d.timeOf(from)
	end, endErr := d.timeOf(to)
	if err := cmp.Or(startErr, endErr); err != nil {
		return "", err
	}
	parts, err := d.fill(d.rangePattern(start, end), start, end)
	return joinParts(parts), err
}

// rangePattern marks the fields of the end with a leading ">".
func (f *dateFormat) rangePattern(start, end time.Time) string {
	const sameDay = "2006-01-02"
	var pattern string
	switch hasTime := f.timePattern != ""; {
	case hasTime && start.Format(sameDay) == end.Format(sameDay):
		difference := ".hour"
		if start.Hour()/12 != end.Hour()/12 {
			difference = ".dayPeriod"
		}
		if pattern = f.get("range." + f.timeKey + difference); start.Equal(end) {
			return f.pattern
		} else if pattern != "" {
			return f.joined("glue.medium", f.datePattern, pattern)
		}
	case hasTime:
	case start.Year() != end.Year():
		pattern = f.get("range." + f.dateKey + ".year")
	case start.Month() != end.Month():
		pattern = f.get("range." + f.dateKey + ".month")
	case start.Day() != end.Day():
		pattern = f.get("range." + f.dateKey + ".day")
	default:
		return f.pattern
	}
	whole := f.pattern
	if f.datePattern == "" && start.Format(sameDay) != end.Format(sameDay) {
		whole = f.joined("glue.nu.", f.get("date..nu.nu.nu"), whole)
	}
	return cmp.Or(pattern, whole+f.get("range")+strings.ReplaceAll(whole, "{", "{>"))
}
