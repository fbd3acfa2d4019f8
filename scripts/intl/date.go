package intl

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

type dateFormat struct {
	*locale
	zone      *time.Location
	zoneName  string
	zoneStyle string
	cycle     string
	fraction  int
	era       bool
	pattern   string
	// The two halves of the pattern and their keys, for ranges.
	datePattern, timePattern, dateKey, timeKey string
}

// newDateFormat takes what to show when no field is asked for: any or date, time, or all.
func newDateFormat(l *locale, o *options, shown string) *dateFormat {
	o.owner = "Intl.DateTimeFormat"
	o.only("calendar", l.tag.TypeForKey("ca"), "gregory")
	o.only("numberingSystem", l.tag.TypeForKey("nu"), "latn")
	o.only("dayPeriod", "", "")
	f := &dateFormat{locale: l}
	var err error
	f.zone, f.zoneName, err = findZone(o.text("timeZone"))
	o.fail(err)
	o.resolve("calendar", "gregory")
	o.resolve("numberingSystem", "latn")
	o.resolve("timeZone", f.zoneName)
	f.cycle = cmp.Or(o.oneOf("hourCycle", "", "h11", "h12", "h23", "h24"), l.tag.TypeForKey("hc"), l.get("cycle"))
	if o.has("hour12") {
		f.cycle = l.get(fmt.Sprint("cycle.", o.flag("hour12")))
	}
	if o.has("dateStyle") || o.has("timeStyle") {
		f.readStyles(o, shown)
	} else {
		f.readFields(o, shown)
	}
	return f
}

// clock names the patterns for the hour cycle.
func (f *dateFormat) clock() string {
	if f.cycle == "h11" || f.cycle == "h12" {
		return "h12"
	}
	return "h23"
}

func (f *dateFormat) resolveCycle(o *options) {
	o.resolve("hourCycle", f.cycle)
	o.resolve("hour12", f.clock() == "h12")
}

func (f *dateFormat) readStyles(o *options, shown string) {
	for _, name := range []string{"weekday", "era", "year", "month", "day", "hour", "minute", "second", "fractionalSecondDigits", "timeZoneName"} {
		if o.has(name) {
			o.fail(&Error{"TypeError", "Can't set option " + name + " when dateStyle or timeStyle is used"})
		}
	}
	if other := map[string]string{"date": "timeStyle", "time": "dateStyle"}[shown]; o.has(other) {
		o.fail(&Error{"TypeError", "Invalid option : " + other})
	}
	if o.has("timeStyle") {
		f.resolveCycle(o)
	}
	styles := []string{"", "full", "long", "medium", "short"}
	dateStyle, timeStyle := o.settle("dateStyle", styles...), o.settle("timeStyle", styles...)
	if f.zoneStyle = "short"; timeStyle == "full" {
		f.zoneStyle = "long"
	}
	f.join("glue."+dateStyle, "dateStyle."+dateStyle, "timeStyle."+f.clock()+"."+timeStyle)
}

func (f *dateFormat) readFields(o *options, shown string) {
	addDefaults(o, shown)
	if o.has("hour") {
		f.resolveCycle(o)
	}
	numeric, words := []string{"", "numeric", "2-digit"}, []string{"", "short", "long", "narrow"}
	code := func(name string, choices ...string) string {
		value := o.settle(name, choices...)
		return value[:min(len(value), 2)]
	}
	weekday, era := code("weekday", words...), code("era", words...)
	year, month, day := code("year", numeric...), code("month", slices.Concat(numeric, words)...), code("day", numeric...)
	dateKey := strings.Join([]string{"date", weekday, year, month, day}, ".")
	if f.era = era != ""; f.era {
		if dateKey += "." + era; f.get(dateKey) == "" {
			o.fail(unavailable("An era with these fields", "ask for the year alone, or for year, month and day"))
		}
	}
	timeKey := strings.Join([]string{"time", f.clock(), code("hour", numeric...), code("minute", numeric...), code("second", numeric...)}, ".")
	if f.fraction = o.integer("fractionalSecondDigits", 1, 3, 0); f.fraction > 0 && !o.has("second") {
		o.fail(unavailable("fractionalSecondDigits without second", "add second: '2-digit'"))
	}
	switch f.zoneStyle = o.settle("timeZoneName", "", "short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"); f.zoneStyle {
	case "shortGeneric", "longGeneric":
		o.fail(unavailable("timeZoneName "+f.zoneStyle, "use short, long, shortOffset or longOffset"))
	case "short", "long":
		timeKey += "." + f.zoneStyle
	case "shortOffset", "longOffset":
		timeKey += ".shortOffset"
	}
	// The glue depends on how long the month is, and then on the weekday.
	kind := month + "."
	if month == "lo" {
		kind += weekday
	} else if year+month+day == "" && (f.zoneStyle == "" || !o.has("hour")) {
		kind = "weekday"
	}
	f.join("glue."+kind, dateKey, timeKey)
	if f.timePattern == "" && f.zoneStyle != "" {
		f.pattern = strings.Replace(f.get("zoned."+kind), "{date}", f.datePattern, 1)
	}
}

func addDefaults(o *options, shown string) {
	hasDate := slices.ContainsFunc([]string{"weekday", "year", "month", "day"}, o.has)
	hasTime := slices.ContainsFunc([]string{"hour", "minute", "second", "fractionalSecondDigits"}, o.has)
	if hasDate && shown != "time" || hasTime && shown != "date" {
		return
	}
	var names []string
	if shown != "time" {
		names = append(names, "year", "month", "day")
	}
	if shown == "time" || shown == "all" {
		names = append(names, "hour", "minute", "second")
	}
	if o.given == nil {
		o.given = map[string]any{}
	}
	for _, name := range names {
		o.given[name] = "numeric"
	}
}

func (f *dateFormat) join(glue, dateKey, timeKey string) {
	f.dateKey, f.timeKey, f.datePattern, f.timePattern = dateKey, timeKey, f.get(dateKey), f.get(timeKey)
	f.pattern = f.joined(glue, f.datePattern, f.timePattern)
}

func (f *dateFormat) joined(glue, date, clock string) string {
	if date == "" || clock == "" {
		return date + clock
	}
	return strings.NewReplacer("{date}", date, "{time}", clock).Replace(f.get(glue))
}

func (f *dateFormat) timeOf(value string) (time.Time, error) {
	const farthest = 8.64e15
	milliseconds, err := strconv.ParseFloat(value, 64)
	if err != nil || !(math.Abs(milliseconds) <= farthest) {
		return time.Time{}, rangeError("Invalid time value")
	}
	return time.UnixMilli(int64(milliseconds)).In(f.zone), nil
}

func (f *dateFormat) parts(value string) ([]Part, error) {
	t, err := f.timeOf(value)
	if err != nil {
		return nil, err
	}
	return f.fill(f.pattern, t, t)
}

// fill takes a field from end if it is marked with ">".
func (f *dateFormat) fill(pattern string, start, end time.Time) ([]Part, error) {
	var parts []Part
	for literal, field := range fields(pattern) {
		if literal != "" {
			parts = append(parts, Part{"literal", literal})
		}
		t := start
		if name, ofEnd := strings.CutPrefix(field, ">"); ofEnd {
			t, field = end, name
		}
		switch kind, form, _ := strings.Cut(field, ":"); kind {
		case "":
		case "timeZoneName":
			name, err := f.nameZone(t, f.zoneName, f.zoneStyle)
			if err != nil {
				return nil, err
			}
			parts = append(parts, Part{kind, name})
		default:
			if parts = append(parts, Part{kind, f.field(t, kind, form)}); kind == "second" && f.fraction > 0 {
				digits := fmt.Sprintf("%09d", t.Nanosecond())[:f.fraction]
				parts = append(parts, Part{"literal", f.get("decimal")}, Part{"fractionalSecond", digits})
			}
		}
	}
	return parts, nil
}

// field writes one field. Its form is a number of digits, or the key of a list of names.
func (f *dateFormat) field(t time.Time, kind, form string) string {
	var value int
	switch kind {
	case "era":
		value = min(max(t.Year(), 0), 1)
	case "year":
		if value = max(t.Year(), 1-t.Year()); form == "2" {
			value %= 100
		}
	case "month":
		if value = int(t.Month()); len(form) > 1 {
			value--
		}
	case "weekday":
		value = int(t.Weekday())
	case "day":
		value = t.Day()
	case "dayPeriod":
		value = t.Hour()
	case "hour":
		value = f.hour(t.Hour())
	case "minute":
		value = t.Minute()
	case "second":
		value = t.Second()
	}
	if len(form) > 1 {
		return strings.Split(f.get(form), "|")[value]
	} else if form == "2" && value < 10 {
		return "0" + strconv.Itoa(value)
	}
	return strconv.Itoa(value)
}

func (f *dateFormat) hour(hour int) int {
	switch f.cycle {
	case "h11":
		return hour % 12
	case "h12":
		return (hour+11)%12 + 1
	case "h24":
		return (hour+23)%24 + 1
	}
	return hour
}
