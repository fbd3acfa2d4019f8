package wasm

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"mcp-agent/wasm/longjson"
)

// argumentChecker returns a check of the names in a call against a schema. Typed guests need it: they take a missing
// argument for a zero, and Go takes "Path" for "path", which a hook that checks args.path never sees.
func argumentChecker(schema json.RawMessage) func(args json.RawMessage) error {
	type outline struct {
		Properties map[string]unread
		Required   []string
	}
	parse := sync.OnceValue(func() (o outline) {
		_ = json.Unmarshal(schema, &o) // what is malformed is left for the guest to check
		return o
	})
	return func(args json.RawMessage) error {
		var given map[string]unread
		if err := json.Unmarshal(longjson.Outline(args), &given); err != nil {
			return fmt.Errorf("bad arguments: %w", err)
		}
		known := parse()
		for name := range given {
			if _, exact := known.Properties[name]; exact {
				continue
			}
			for property := range known.Properties {
				if strings.EqualFold(name, property) {
					return fmt.Errorf("there is no argument %q; it is spelled %q", name, property)
				}
			}
		}
		for _, name := range known.Required {
			if _, ok := given[name]; !ok {
				return fmt.Errorf("argument %q is required", name)
			}
		}
		return nil
	}
}

// unread stands for a value without copying it.
type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }
