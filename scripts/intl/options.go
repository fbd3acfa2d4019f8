package intl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// options reads what a script passed, and notes what resolvedOptions will say. The first mistake is kept in err.
type options struct {
	owner    string // such as Intl.NumberFormat
	given    map[string]any
	resolved [][2]any
	err      error
}

func (o *options) fail(err error) { o.err = cmp.Or(o.err, err) }

func (o *options) resolve(name string, value any) {
	o.resolved = append(o.resolved, [2]any{name, value})
}

func (o *options) has(name string) bool { return o.given[name] != nil }

func (o *options) text(name string) string {
	if !o.has(name) {
		return ""
	}
	return fmt.Sprint(o.given[name])
}

// oneOf returns an option that must be among the choices, of which the first is the default.
func (o *options) oneOf(name string, choices ...string) string {
	value := cmp.Or(o.text(name), choices[0])
	if !slices.Contains(choices, value) {
		o.fail(rangeError("Value %s out of range for %s options property %s", value, o.owner, name))
		return choices[0]
	}
	return value
}

// settle is oneOf for an option that resolvedOptions shows.
func (o *options) settle(name string, choices ...string) string {
	value := o.oneOf(name, choices...)
	if value != "" {
		o.resolve(name, value)
	}
	return value
}

func (o *options) flag(name string) bool {
	value := o.given[name]
	return value != nil && value != false && value != "" && value != 0.0
}

func (o *options) integer(name string, least, most, fallback int) int {
	if !o.has(name) {
		return fallback
	}
	value, err := strconv.ParseFloat(o.text(name), 64)
	if err != nil || value < float64(least) || value > float64(most) {
		o.fail(rangeError("%s value is out of range.", name))
		return fallback
	}
	return int(math.Floor(value))
}

// only refuses an option, or its key in the locale's tag, unless it has the one value that is supported.
func (o *options) only(name, tagged, supported string) {
	if value := cmp.Or(o.text(name), tagged, supported); value != supported {
		o.fail(unavailable(fmt.Sprintf("%s with %s %s", o.owner, name, value), "leave that option out"))
	}
}

// Part is a piece of formatted text, as formatToParts returns it.
type Part struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

// Formatter is a number format, a date format or a collator. It is safe for concurrent use.
type Formatter struct {
	resolved [][2]any
	number   *numberFormat
	date     *dateFormat
	collator *collator
}

// maxCached bounds the formatters that a worker keeps.
const maxCached = 1000

var (
	formatters sync.Map
	cached     atomic.Int32
)

// New returns the formatter for a kind: number, collator, or for dates any, date, time or all, which says what is
// shown by default. tags are separated by spaces, and the options are a JSON object.
func New(kind, tags, encodedOptions string) (*Formatter, error) {
	key := [3]string{kind, tags, encodedOptions}
	if f, ok := formatters.Load(key); ok {
		return f.(*Formatter), nil
	}
	f, o := &Formatter{}, &options{}
	_ = json.Unmarshal([]byte(encodedOptions), &o.given) // anything but an object has no options
	if kind == "collator" {
		f.collator = newCollator(tags, o)
	} else if l, err := findLocale(tags); err != nil {
		return nil, err
	} else if o.resolve("locale", l.tag.String()); kind == "number" {
		f.number = newNumberFormat(l, o)
	} else {
		f.date = newDateFormat(l, o, kind)
	}
	if o.err != nil {
		return nil, o.err
	}
	if f.resolved = o.resolved; cached.Add(1) > maxCached {
		formatters.Clear()
		cached.Store(0)
	}
	formatters.Store(key, f)
	return f, nil
}

// parts takes a number as JavaScript writes it, or a time in milliseconds.
func (f *Formatter) parts(value string) ([]Part, error) {
	if f.number != nil {
		return f.number.parts(value), nil
	}
	return f.date.parts(value)
}

// Format returns the value as text.
func (f *Formatter) Format(value string) (string, error) {
	parts, err := f.parts(value)
	if f.date != nil {
		return strings.ReplaceAll(joinParts(parts), "\u202f", " "), err // V8 keeps the narrow space only in parts and ranges
	}
	return joinParts(parts), err
}

func joinParts(parts []Part) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Value)
	}
	return text.String()
}

// Parts returns the value's parts as JSON.
func (f *Formatter) Parts(value string) (string, error) {
	parts, err := f.parts(value)
	encoded, _ := json.Marshal(parts) // plain strings
	return string(encoded), err
}

// Resolved returns the names and values of resolvedOptions as JSON.
func (f *Formatter) Resolved() string {
	encoded, _ := json.Marshal(f.resolved) // plain values
	return string(encoded)
}

// fields yields the literal text and the {field} names of a pattern, in turn. Either may be empty.
func fields(pattern string) func(yield func(literal, field string) bool) {
	return func(yield func(literal, field string) bool) {
		for pattern != "" {
			literal, rest, _ := strings.Cut(pattern, "{")
			var field string
			if field, pattern, _ = strings.Cut(rest, "}"); !yield(literal, field) {
				return
			}
		}
	}
}
