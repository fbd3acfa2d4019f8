package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

var errDeclined = errors.New("declined")

// question wants one line from the person.
type question struct {
	// intro is said once, above it. hint is empty or ends with a separator.
	intro, title, hint string
	choices            []choice
}

// choice is a text that the person can pick instead of typing it.
type choice struct{ value, help string }

type asker interface {
	// ask returns what was typed or picked, or errDeclined.
	ask(context.Context, question) (string, error)
}

// forms puts servers' forms to the person, one form and one field at a time.
type forms struct {
	asker
	turn chan struct{}
}

// field is the part of JSON Schema that MCP's forms use.
type field struct {
	Type, Title, Description, Format string
	Default                          json.RawMessage
	Enum, EnumNames                  []string
	OneOf, AnyOf                     []struct{ Const, Title string }
	Items                            *field
}

// fill is the Elicit of tools.Callbacks.
func (f *forms) fill(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error) {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	values, err := f.values(ctx, message, schema)
	if errors.Is(err, errDeclined) {
		return nil, nil
	}
	return json.RawMessage(store.Encode(values)), err
}

func (f *forms) values(ctx context.Context, intro string, schema json.RawMessage) (map[string]json.RawMessage, error) {
	var form struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	if err := json.Unmarshal(schema, &form); err != nil {
		return nil, err
	}
	values := map[string]json.RawMessage{}
	if len(form.Properties) == 0 {
		agreed, err := f.value(ctx, intro, "Go on?", json.RawMessage(`{"type":"boolean"}`), true)
		if err == nil && string(agreed) != "true" {
			err = errDeclined
		}
		return values, err
	}
	for _, required := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(form.Properties)) {
			if slices.Contains(form.Required, name) != required {
				continue
			}
			value, err := f.value(ctx, intro, name, form.Properties[name], required)
			if err != nil {
				return nil, err
			}
			if intro = ""; value != nil {
				values[name] = value
			}
		}
	}
	return values, nil
}

// value asks until the answer fits the schema. It is nil for a field that is left out.
func (f *forms) value(ctx context.Context, intro, name string, schema json.RawMessage, required bool) (json.RawMessage, error) {
	var spec field
	_ = json.Unmarshal(schema, &spec) // what is not understood is asked as text, and still checked
	q := question{intro: intro, title: cmp.Or(spec.Title, name), choices: spec.choices(), hint: spec.hint(required)}
	if spec.Description != "" {
		q.title += ": " + spec.Description
	}
	for {
		text, err := f.ask(ctx, q)
		if text = strings.TrimSpace(text); err != nil || text == "" && (!required || spec.Default != nil) {
			return spec.Default, err
		}
		q.intro = "This one needs an answer."
		if text == "" {
			continue
		}
		value, err := agent.Conform(schema, string(store.Encode(spec.parse(text))))
		if err == nil {
			return value, nil
		}
		q.intro = "That does not fit: " + strings.TrimPrefix(err.Error(), "- at '': ")
	}
}

func (f field) choices() (choices []choice) {
	if f.Type == "boolean" {
		return []choice{{value: "yes"}, {value: "no"}}
	}
	if f.Items != nil {
		return f.Items.choices()
	}
	for i, value := range f.Enum {
		if choices = append(choices, choice{value: value}); i < len(f.EnumNames) {
			choices[i].help = f.EnumNames[i]
		}
	}
	for _, option := range slices.Concat(f.OneOf, f.AnyOf) {
		choices = append(choices, choice{option.Const, option.Title})
	}
	return choices
}

func (f field) hint(required bool) (hint string) {
	switch {
	case f.Type == "array":
		hint = "commas between several · "
	case f.Type == "number" || f.Type == "integer" || f.Format != "":
		hint = cmp.Or(f.Format, f.Type) + " · "
	}
	if f.Default != nil {
		return hint + fmt.Sprintf("Enter keeps %s · ", f.Default)
	}
	if !required {
		return hint + "Enter skips · "
	}
	return hint
}

// parse gives text the field's type, if it can have it.
func (f field) parse(text string) any {
	switch lower := strings.ToLower(text); {
	case f.Type == "boolean" && slices.Contains([]string{"y", "yes", "true"}, lower):
		return true
	case f.Type == "boolean" && slices.Contains([]string{"n", "no", "false"}, lower):
		return false
	case (f.Type == "number" || f.Type == "integer") && json.Valid([]byte(text)):
		return json.RawMessage(text)
	case f.Type == "array":
		items := strings.Split(text, ",")
		for i, item := range items {
			items[i] = strings.TrimSpace(item)
		}
		return items
	}
	return text
}
