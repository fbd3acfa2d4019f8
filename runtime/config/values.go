package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

func (d *decoder) text(raw any, at keyPath, verbatim bool) string {
	text, ok := raw.(string)
	if !ok {
		d.wrongType(at, "a string in quotes", raw)
	}
	if verbatim {
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	if isMangledPath(text) {
		d.fail(at, "%s", backslashAdvice)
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
