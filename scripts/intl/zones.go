package intl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// findZone takes an IANA name in any case. No name is the local zone.
func findZone(name string) (zone *time.Location, canonical string, err error) {
	if name == "" {
		return time.Local, localName(), nil
	}
	if slices.Contains([]string{"UTC", "GMT", "ETC/UTC", "ETC/GMT"}, strings.ToUpper(name)) {
		return time.UTC, "UTC", nil
	}
	if zone, err = time.LoadLocation(name); err == nil && name != "Local" {
		return zone, name, nil
	}
	for _, known := range Zones() {
		if strings.EqualFold(known, name) && known != name {
			return findZone(known)
		}
	}
	return time.UTC, name, rangeError("Invalid time zone specified: %s", name)
}

// localName falls back on the offset where the system, such as Windows, has no IANA name for its zone.
func localName() string {
	switch name := time.Local.String(); name {
	case "Local", "Etc/UTC":
		return strings.Replace(time.Now().Format("-07:00"), "+00:00", "UTC", 1)
	default:
		return name
	}
}

// Zones lists the time zones.
func Zones() []string {
	var names []string
	for _, line := range loadTable("zones") {
		name, _, _ := strings.Cut(line, "\t")
		names = append(names, name)
	}
	return names
}

// englishZoneName is such as "Eastern Daylight Time", or empty where there is only an offset.
func englishZoneName(t time.Time, zone string) string {
	standard, summer, _ := strings.Cut(loadTable("zones").get(zone), "|")
	_, offset := t.Zone()
	for _, month := range []time.Month{time.January, time.July} {
		if _, other := time.Date(t.Year(), month, 15, 0, 0, 0, 0, t.Location()).Zone(); other < offset {
			return summer
		}
	}
	return standard
}

func (l *locale) nameZone(t time.Time, zone, style string) (string, error) {
	english := englishZoneName(t, zone)
	if name := l.get("zone." + style + "." + english); name != "" {
		return name, nil
	} else if style == "long" && english != "" {
		return "", unavailable("The long name of "+zone+" in "+l.name, "use timeZoneName 'short', or the locale en-US or zh-CN")
	}
	// The locale's pattern is its word for GMT and its minus sign.
	prefix := l.get("offset")
	_, offset := t.Zone()
	if offset >= 0 {
		prefix = strings.TrimRight(prefix, "-−") + "+"
	}
	minutes := max(offset, -offset) / 60
	switch {
	case strings.HasPrefix(style, "long"):
		return fmt.Sprintf("%s%02d:%02d", prefix, minutes/60, minutes%60), nil
	case minutes%60 != 0:
		return fmt.Sprintf("%s%d:%02d", prefix, minutes/60, minutes%60), nil
	}
	return fmt.Sprint(prefix, minutes/60), nil
}

// LocalZoneName is what Date's toString writes in brackets.
func LocalZoneName(milliseconds int64) string {
	zone, name, _ := findZone("")
	t := time.UnixMilli(milliseconds).In(zone)
	return cmp.Or(englishZoneName(t, name), t.Format("GMT-07:00"))
}
