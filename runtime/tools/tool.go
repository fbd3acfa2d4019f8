// Package tools holds every tool that the agent can call, and the one gate that judges each call.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"unicode"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/i18n"
)

// Risk says which approval mode lets a tool that is not read-only run without asking.
type Risk int

const (
	// Dangerous tools (commands, git writes, deletes) run unasked only under full-access.
	Dangerous Risk = iota
	// Edits (file edits, memory, outside servers) also run under accept-edits.
	Edits
	// Harmless tools (timers, and those whose own calls are judged) also run under the default mode.
	Harmless
)

// Tool is one callable tool of a Server.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	ReadOnly    bool
	Risk        Risk
	// Parallel lets the calls of one round run side by side, as those of read-only tools do.
	Parallel bool
	// Public says that its results hold no private data. Those of any other tool taint the conversation.
	Public bool
	// Skill keeps it out of every list of tools, and from the model until that has read the skill of this name, so that it
	// costs other conversations nothing. It can be called all the same.
	Skill string
	// Lists is "resources" or "prompts" for the tool that lists those of its server.
	Lists string
	// Run must return soon after ctx ends. An error becomes a failed Result, which keeps only NotSent.
	Run func(ctx context.Context, args json.RawMessage) (Result, error)
	// Review, if set, tells the gate what this call would do. An error fails the call without asking anyone.
	Review func(ctx context.Context, args json.RawMessage) (Review, error)
}

// Review is what a tool knows about one call that bears on its approval.
type Review struct {
	// Scope is what a lasting answer covers beside the tool: a program and subcommand, or a root.
	Scope string
	// Host is set by a call that can carry data to it. It takes the place of Scope.
	Host string
	// Address is set with Host if the call carries nothing else, such as headers. It is from ParseAddress.
	Address *url.URL
	// MustAsk is the reason, if any, to ask in every mode.
	MustAsk i18n.Phrase
	// Preview and Fingerprint are optional, and called only when somebody is asked.
	// Preview shows the change. An approved call fails if its Fingerprint is no longer the same.
	Preview, Fingerprint func() string
	// Harmless lowers the Risk of this call, such as for a message to the owner.
	Harmless bool
	// Opened is what the review had to open, such as a file, for Run to take with the function Opened. The gate closes
	// it when the call ends, or before it asks anyone.
	Opened io.Closer
}

// Result is a tool's answer.
type Result struct {
	Text       string          `json:"text"`
	Structured json.RawMessage `json:"structured,omitempty"`
	Images     []Image         `json:"images,omitempty"`
	IsError    bool            `json:"is_error,omitempty"`
	// TextIsComplete says that Structured, which is for scripts, adds nothing that a model needs.
	TextIsComplete bool `json:"-"`
	// Source is set by a Public tool whose Text may offer links to follow: see Page.Source.
	Source string `json:"-"`
	// Skill is set, to its name, if Text is a skill's instructions.
	Skill string `json:"-"`
	// NotSent marks a failure that provably came before the call reached its server. A tool must set it itself:
	// an error that wraps ErrNotSent may be that of one nested call among several.
	NotSent bool `json:"not_sent,omitempty"`
	// Cut marks a failure that is not the tool's own answer, such as a timeout. The call may have taken effect.
	Cut bool `json:"cut,omitempty"`
	// Pending and Denied tell a turn's two failures that are no faults: the request that the call awaits, and the owner's no.
	Pending int64 `json:"-"`
	Denied  bool  `json:"-"`
}

// Image is a picture in a Result.
type Image struct {
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// Textf makes a successful Result.
func Textf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...)}
}

// Define makes a built-in tool from its MCP definition and a function on typed arguments.
// mcp.WithReadOnlyHintAnnotation(true) makes it read-only.
func Define[A any](definition mcp.Tool, risk Risk, run func(context.Context, A) (Result, error)) Tool {
	schema := definition.RawInputSchema
	if schema == nil {
		schema, _ = json.Marshal(definition.InputSchema) // plain maps and strings
	}
	readOnly := definition.Annotations.ReadOnlyHint
	return Tool{
		Name:        definition.Name,
		Description: definition.Description,
		Schema:      schema,
		ReadOnly:    readOnly != nil && *readOnly,
		Risk:        risk,
		Run: func(ctx context.Context, raw json.RawMessage) (Result, error) {
			args, err := Decode[A](raw, definition.InputSchema.Required...)
			if err != nil {
				return Result{}, err
			}
			return run(ctx, args)
		},
	}
}

// Decode reads a call's arguments into the struct A, with errors that a model can act on.
func Decode[A any](raw json.RawMessage, required ...string) (A, error) {
	var args A
	var given map[string]presence
	if err := json.Unmarshal(raw, &given); err != nil {
		return args, fmt.Errorf("bad arguments: %w", err)
	}
	for name := range given {
		// encoding/json would take "Path" for "path", which a hook that checks args.path never sees.
		if strings.ContainsFunc(name, func(r rune) bool { return unicode.IsUpper(r) || r > unicode.MaxASCII }) {
			return args, fmt.Errorf("there is no argument %q; names are lower case, see the tool's schema", name)
		}
	}
	for _, name := range required {
		if !given[name] {
			return args, fmt.Errorf("argument %q is required", name)
		}
	}
	err := json.Unmarshal(raw, &args)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("argument %q cannot be a JSON %s; see the tool's schema", mismatch.Field, mismatch.Value)
	}
	return args, err
}

// presence records that a value is not null, without copying it.
type presence bool

func (p *presence) UnmarshalJSON(value []byte) error {
	*p = string(value) != "null"
	return nil
}
