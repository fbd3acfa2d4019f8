package config

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
)

// decoder fills structs from parsed TOML. It keeps the first fault, so that callers need not check each step.
type decoder struct {
	source   *source
	channels channelTypes
	envFile  envFile
	// variables are the names that have been looked up.
	variables []string
	unset     []unsetVariable
	err       *Error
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

// checkGlobs refuses a glob that could never match, which in a deny list would fail without a word.
func (d *decoder) checkGlobs(globs []string, at keyPath) {
	for _, glob := range globs {
		_, err := path.Match(glob, "")
		d.check(err == nil, at, "has a glob, %q, that is not valid", glob)
	}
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
	text, unset := d.expandVariables(text)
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
			d.fail(at.key(key), "unknown key %s: did you mean %q?%s", at.key(key), Nearest(key, keys), d.homeOfKey(key))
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
	for field := range structType.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" {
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
		d.check(**target >= 0 || option != "min=0", at, "must be at least 0")
	case *time.Duration:
		*target = d.duration(raw, at)
		d.check(*target > 0 || option != "positive", at, "must be more than 0")
	case **time.Duration:
		*target = new(d.duration(raw, at))
	case *[]string:
		*target = d.texts(raw, at)
		if option == "globs" {
			d.checkGlobs(*target, at)
		}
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

func sortedKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }
