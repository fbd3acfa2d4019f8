package console

import (
	"encoding/json"
	"slices"
	"strings"
)

// argument is one of a call's. A string is its own text, and anything else is JSON.
type argument struct{ name, text string }

// short marks the line breaks that it takes out.
func (a argument) short() string {
	return oneLine(strings.ReplaceAll(strings.TrimSpace(a.text), "\n", "↵"))
}

// arguments lists those of a JSON object, in the order in which they were written.
func arguments(object string) (list []argument) {
	decoder := json.NewDecoder(strings.NewReader(object))
	decoder.UseNumber()
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return []argument{{text: object}}
	}
	for decoder.More() {
		var value any
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return []argument{{text: object}}
		}
		name, _ := key.(string)
		text, isString := value.(string)
		if !isString || strings.TrimSpace(text) == "" {
			var encoded strings.Builder
			encoder := json.NewEncoder(&encoded)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(value) // it came from JSON
			text = strings.TrimSpace(encoded.String())
		}
		list = append(list, argument{name, text})
	}
	return list
}

// summary is a call's arguments in a line. What the call is about goes first, by its value alone.
func summary(object string) string {
	list := arguments(object)
	subjects := []string{"path", "url", "command", "code", "query", "message"}
	if at := slices.IndexFunc(list, func(arg argument) bool { return slices.Contains(subjects, arg.name) }); at > 0 {
		list = slices.Concat(list[at:at+1], list[:at], list[at+1:])
	}
	var parts []string
	for i, arg := range list {
		if i > 0 {
			arg.text = arg.name + "=" + arg.text
		}
		parts = append(parts, arg.short())
	}
	return oneLine(strings.Join(parts, " "))
}
