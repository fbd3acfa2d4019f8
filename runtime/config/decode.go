package config

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// decoder fills structs from parsed TOML. It keeps the first fault, so that callers need not check each step.
type decoder struct {
	source *source
	unset  []unsetVariable
	err    *Error
}

func (d *decoder) fail(at keyPath, format string, args ...any) {
	if d.err == nil {
		d.err = d.source.errorAt(at, fmt.Sprintf(format, args...))
	}
}

// check reports a bad value, unless an unset variable is its cause: Require reports that.
func (d *decoder) check(ok bool, at keyPath, format string, args ...any) {
	if !ok && !slices.ContainsFunc(d.unset, func(v unsetVariable) bool { return v.at.hasPrefix(at) }) {
		d.fail(at, "%s %s", at, fmt.Sprintf(format, args...))
	}
}

func (d *decoder) checkChoice(value string, at keyPath, choices []string) {
	d.check(slices.Contains(choices, value), at, "cannot be %q: did you mean %q? It is one of %s",
		value, Nearest(value, choices), strings.Join(choices, ", "))
}

func (d *decoder) wrongType(at keyPath, want string, got any) {
	kind := "a date"
	switch got.(type) {
	case string:
		kind = "a string"
	case int64, float64:
		kind = "a number"
	case bool:
		kind = "true or false"
	case map[string]any:
		kind = "a table"
	case []any, []map[string]any:
		kind = "a list"
	}
	d.fail(at, "%s must be %s, not %s", at, want, kind)
}

// ignoreUnset forgets the unset variables in a part of the config that will not be used.
func (d *decoder) ignoreUnset(at keyPath) {
	d.unset = slices.DeleteFunc(d.unset, func(v unsetVariable) bool { return v.at.hasPrefix(at) })
}

func (d *decoder) expand(text string, at keyPath) string {
	text, unset := expandVariables(text)
	for _, name := range unset {
		d.unset = append(d.unset, unsetVariable{name, at, d.source})
	}
	return text
}

// table returns raw as a table. If keys are given, it may have no others.
func (d *decoder) table(raw any, at keyPath, keys ...string) map[string]any {
	table, ok := raw.(map[string]any)
	if !ok && raw != nil {
		d.wrongType(at, "a table", raw)
	}
	for _, key := range sortedKeys(table) {
		if keys != nil && !slices.Contains(keys, key) {
			d.fail(at.key(key), "unknown key %s: did you mean %q?%s", at.key(key), Nearest(key, keys), homeOfKey(key))
		}
	}
	return table
}

// tables returns raw as an array of tables.
func (d *decoder) tables(raw any, at keyPath) []map[string]any {
	switch raw := raw.(type) {
	case []map[string]any:
		return raw
	case []any:
		var list []map[string]any
		for i, item := range raw {
			list = append(list, d.table(item, at.element(i)))
		}
		return list
	}
	d.wrongType(at, fmt.Sprintf("a list of tables, each headed [[%s]]", at), raw)
	return nil
}

// fill sets the fields of the struct at target that raw has keys for.
func (d *decoder) fill(target, raw any, at keyPath) {
	if raw == nil {
		return
	}
	value := reflect.ValueOf(target).Elem()
	table := d.table(raw, at, keysOf(value.Type())...)
	for i := range value.NumField() {
		key, option, _ := strings.Cut(value.Type().Field(i).Tag.Get("toml"), ",")
		if item, ok := table[key]; ok && key != "" {
			d.set(value.Field(i).Addr().Interface(), item, at.key(key), option)
		}
	}
}

func keysOf(structType reflect.Type) (keys []string) {
	for i := range structType.NumField() {
		if key, _, _ := strings.Cut(structType.Field(i).Tag.Get("toml"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d *decoder) set(target, raw any, at keyPath, option string) {
	switch target := target.(type) {
	case *string:
		*target = d.text(raw, at, option == "verbatim")
	case *bool:
		*target = d.flag(raw, at)
	case **bool:
		*target = new(d.flag(raw, at))
	case *int:
		*target = d.integer(raw, at, option)
	case **float64:
		*target = new(d.number(raw, at))
	case *time.Duration:
		*target = d.duration(raw, at)
		d.check(*target > 0 || option != "positive", at, "must be more than 0")
	case **time.Duration:
		*target = new(d.duration(raw, at))
	case *[]string:
		*target = d.texts(raw, at)
	case *map[string]string:
		*target = d.textTable(raw, at)
	case *map[string]any:
		*target, _ = d.expandAll(d.table(raw, at), at).(map[string]any)
	case *CommandLine:
		*target = d.commandLine(raw, at)
	default:
		d.fill(target, raw, at)
	}
}

func (d *decoder) text(raw any, at keyPath, verbatim bool) string {
	text, ok := raw.(string)
	if !ok {
		d.wrongType(at, "a string in quotes", raw)
	}
	if verbatim {
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	return d.expand(text, at)
}

// variable returns the expansion of a string such as "${PORT}", which may stand for a value of any type.
func (d *decoder) variable(raw any, at keyPath) (string, bool) {
	if text, ok := raw.(string); ok && strings.Contains(text, "${") {
		return d.expand(text, at), true
	}
	return "", false
}

func (d *decoder) flag(raw any, at keyPath) bool {
	if text, ok := d.variable(raw, at); ok {
		value, err := strconv.ParseBool(text)
		d.check(err == nil, at, "must expand to true or false")
		return value
	}
	value, ok := raw.(bool)
	if !ok {
		d.wrongType(at, "true or false, without quotes", raw)
	}
	return value
}

func (d *decoder) number(raw any, at keyPath) float64 {
	if text, ok := d.variable(raw, at); ok {
		value, err := strconv.ParseFloat(text, 64)
		d.check(err == nil, at, "must expand to a number")
		raw = value
	}
	switch value := raw.(type) {
	case int64:
		return float64(value)
	case float64:
		d.check(!math.IsNaN(value) && !math.IsInf(value, 0), at, "must be a finite number")
		return value
	}
	d.wrongType(at, "a number, without quotes", raw)
	return 0
}

func (d *decoder) integer(raw any, at keyPath, option string) int {
	value := d.number(raw, at)
	d.check(value == math.Trunc(value), at, "must be a whole number")
	d.check(value <= math.MaxInt32, at, "must be at most %d", math.MaxInt32)
	if least, err := strconv.Atoi(strings.TrimPrefix(option, "min=")); err == nil {
		d.check(value >= float64(least), at, "must be at least %d", least)
	}
	return int(value)
}

func (d *decoder) duration(raw any, at keyPath) time.Duration {
	switch raw.(type) {
	case string, int64, float64:
	default:
		d.wrongType(at, `seconds, or a string such as "10m"`, raw)
	}
	value, err := ParseDuration(d.expand(fmt.Sprint(raw), at))
	d.check(err == nil, at, "is wrong: %v", err)
	return value
}

func (d *decoder) texts(raw any, at keyPath) []string {
	items, ok := raw.([]any)
	if !ok {
		d.wrongType(at, `a list of strings, as in ["a", "b"]`, raw)
	}
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = d.text(item, at.element(i), false)
	}
	return list
}

func (d *decoder) textTable(raw any, at keyPath) map[string]string {
	table, texts := d.table(raw, at), map[string]string{}
	for _, key := range sortedKeys(table) {
		texts[key] = d.text(table[key], at.key(key), false)
	}
	return texts
}

// expandAll expands, in place, the strings of a value whose shape is the user's own.
func (d *decoder) expandAll(raw any, at keyPath) any {
	switch raw := raw.(type) {
	case string:
		return d.expand(raw, at)
	case map[string]any:
		for _, key := range sortedKeys(raw) {
			raw[key] = d.expandAll(raw[key], at.key(key))
		}
	case []any:
		for i, item := range raw {
			raw[i] = d.expandAll(item, at.element(i))
		}
	case []map[string]any:
		for i, item := range raw {
			d.expandAll(item, at.element(i))
		}
	}
	return raw
}

func sortedKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }
