package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"mcp-agent/runtime/llm"
)

// corrections is how often the model may correct an answer that does not fit the schema.
const corrections = 2

// answerSchema is the shape that a turn's answer must have. Nil takes any text.
type answerSchema struct {
	source    json.RawMessage
	compiled  *jsonschema.Resolved
	corrected int
}

func compileSchema(source json.RawMessage) (*answerSchema, error) {
	if len(source) == 0 || string(source) == "null" {
		return nil, nil //nolint:nilnil // no schema is a valid one
	}
	var document jsonschema.Schema
	schema := &answerSchema{source: source}
	err := json.Unmarshal(source, &document)
	if err == nil {
		schema.compiled, err = document.Resolve(nil) // with no loader, a $ref cannot read a file
	}
	if err != nil {
		return nil, fmt.Errorf("schema is not a valid JSON Schema: %w", err)
	}
	return schema, nil
}

func (s *answerSchema) instruction() string {
	if s == nil {
		return ""
	}
	return "\n\nAnswer with nothing but JSON that fits this JSON Schema:\n" + string(s.source)
}

// parse finds the JSON in an answer, which models tend to put in a code fence or after a sentence.
func (s *answerSchema) parse(text string) (json.RawMessage, error) {
	value := json.RawMessage(strings.TrimSpace(text))
	if !json.Valid(value) {
		if _, fenced, found := strings.Cut(text, "```"); found {
			text, _, _ = strings.Cut(strings.TrimPrefix(fenced, "json"), "```")
		}
		if json.NewDecoder(strings.NewReader(text[max(0, strings.IndexAny(text, "{[")):])).Decode(&value) != nil {
			value, _ = json.Marshal(strings.TrimSpace(text)) // a bare word may be one of an enum
		}
	}
	var document any
	err := json.Unmarshal(value, &document)
	if err == nil {
		err = s.compiled.Validate(document)
	}
	if err != nil {
		return nil, errors.New(Abridge(plainly(err.Error()), 1000))
	}
	return value, nil
}

// plainly rewords the validator's "validating root: minimum: 0/1 is less than 1.000000" for people and models.
func plainly(message string) string {
	message = strings.NewReplacer("validating root: ", "", "validating /properties", "at ").Replace(message)
	return paddedNumber().ReplaceAllString(message, "$1")
}

var paddedNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d)(/1|\.000000)\b`) })

// Conform returns the value that a model's answer gives under a JSON Schema, as a turn with that Schema would.
func Conform(schema json.RawMessage, answer string) (json.RawMessage, error) {
	compiled, err := compileSchema(schema)
	if compiled == nil {
		return nil, err
	}
	return compiled.parse(answer)
}

// answer ends the turn with the model's words, unless they do not fit the schema and the model is asked again.
func (t *turn) answer(ctx context.Context, message llm.Message) (done bool, err error) {
	if t.schema == nil {
		return true, t.end(Answered, message.Content)
	}
	value, err := t.schema.parse(message.Content)
	if err == nil {
		t.outcome.Value = value
		return true, t.end(Answered, message.Content)
	}
	if t.schema.corrected == corrections {
		return true, fmt.Errorf("the model's answer does not fit the schema:\n%w", err)
	}
	t.schema.corrected++
	err = t.append(ctx, userMessage("That does not fit the schema:\n"+err.Error()+"\nAnswer again, with the JSON only."))
	return err != nil, err
}
