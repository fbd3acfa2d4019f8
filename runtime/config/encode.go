package config

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// blockLines writes an entry of an array of tables, with its keys in the given order.
func blockLines(array keyPath, order []string, table map[string]any) []string {
	lines := []string{"[[" + array.String() + "]]"}
	keys := sortedKeys(table)
	slices.SortStableFunc(keys, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
	for _, key := range keys {
		lines = append(lines, assignment(keyPath{key}, table[key]))
	}
	return lines
}

func assignment(key keyPath, value any) string {
	return key.String() + " = " + encodeValue(value)
}

// encodeValue writes a value on one line.
func encodeValue(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range sortedKeys(value) {
			parts = append(parts, assignment(keyPath{key}, value[key]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case []any:
		for _, item := range value {
			parts = append(parts, encodeValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]string:
		table := map[string]any{}
		for key, text := range value {
			table[key] = text
		}
		return encodeValue(table)
	case []string:
		if len(value) == 0 {
			return "[]" // the library leaves a nil one out
		}
	}
	encoded, _ := toml.Marshal(map[string]any{"v": value}) // a failure leaves no value, which reload reports
	return strings.TrimSpace(strings.TrimPrefix(string(encoded), "v = "))
}
