package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/runtime/store"
)

// jsonValue takes any JSON as it is written, null too.
type jsonValue store.JSON

func (v *jsonValue) UnmarshalJSON(text []byte) error {
	*v = jsonValue(text)
	return nil
}

// ParseArgs reads a host call's array into its parameters, and leaves the missing ones as they are.
func ParseArgs(call string, args []byte, parameters ...any) error {
	var values []json.RawMessage
	if err := json.Unmarshal(args, &values); err != nil {
		return fmt.Errorf("%s takes an array of arguments: %w", call, err)
	}
	for i, value := range values[:min(len(values), len(parameters))] {
		var err error
		switch parameter := parameters[i].(type) {
		case *jsonValue:
			*parameter = jsonValue(value)
		case *string, *int64, *json.RawMessage:
			err = json.Unmarshal(value, parameter)
		default: // options, of which a misspelt one must not pass unnoticed
			decoder := json.NewDecoder(strings.NewReader(string(value)))
			decoder.DisallowUnknownFields()
			err = decoder.Decode(parameter)
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace("it "+mismatch.Field), mismatch.Value)
		}
		if err != nil {
			return fmt.Errorf("argument %d of %s: %s", i+1, call, strings.Replace(err.Error(), "json: unknown field", "there is no option", 1))
		}
	}
	return nil
}
