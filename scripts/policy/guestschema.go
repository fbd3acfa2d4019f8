package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/google/jsonschema-go/jsonschema"
)

// inputSchema is a tool's input. Arguments are checked in the worker, since a schema that refers to itself can
// exhaust the stack.
type inputSchema struct {
	// object is set for a schema of zod's kind, which checks arguments itself by the Standard Schema interface.
	object *goja.Object
	// text and compiled are set for a JSON Schema.
	text     json.RawMessage
	compiled func() (*jsonschema.Resolved, error)
}

const (
	standardKey = "~standard"
	noArguments = `{"type":"object","properties":{}}`
	inputUsage  = "input must be a JSON Schema with type: 'object', or a schema such as z.object({…})"
	// shownIssues keeps a long array of wrong items from filling the model's context.
	shownIssues = 10
)

// member is value[name] if that is an object or a function, or else nil.
func member(value goja.Value, name string) *goja.Object {
	holder, _ := value.(*goja.Object)
	if holder == nil {
		return nil
	}
	found, _ := holder.Get(name).(*goja.Object)
	return found
}

// callMethod is for native functions: it throws what the method throws, and returns nil if there is none.
func callMethod(holder *goja.Object, name string, args ...goja.Value) goja.Value {
	found := member(holder, name)
	if found == nil {
		return nil
	}
	method, callable := goja.AssertFunction(found)
	if !callable {
		return nil
	}
	result, err := method(holder, args...)
	if err != nil {
		panic(err)
	}
	return result
}

func (r *realm) readInput(input goja.Value) inputSchema {
	if member(input, standardKey) != nil {
		return inputSchema{object: input.(*goja.Object)}
	}
	text := json.RawMessage(noArguments)
	if !goja.IsUndefined(input) {
		text = r.jsonSchemaOf(input)
	}
	return inputSchema{text: text, compiled: sync.OnceValues(func() (*jsonschema.Resolved, error) {
		var schema jsonschema.Schema
		if err := json.Unmarshal(text, &schema); err != nil {
			return nil, err
		}
		return schema.Resolve(nil) // with no loader, a $ref cannot read a file
	})}
}

// jsonSchemaOf asks a schema object for its JSON Schema, and takes any other object to be one.
func (r *realm) jsonSchemaOf(input goja.Value) json.RawMessage {
	object, isObject := input.(*goja.Object)
	if !isObject {
		r.throw(inputUsage)
	}
	standard := member(object, standardKey)
	options := r.vm.Runtime.NewObject()
	_ = options.Set("target", "draft-2020-12") // a fresh object takes any property
	given := callMethod(member(standard, "jsonSchema"), "input", options)
	if given == nil {
		given = callMethod(object, "toJSONSchema")
	}
	if given == nil && standard != nil && !goja.IsString(object.Get("$schema")) {
		r.throw("this input cannot give a JSON Schema; use zod 4.2 or later (not zod/mini), or convert it with its library's own function")
	}
	if given == nil {
		given = object
	}
	text, err := r.vm.ToJSON(given)
	if err != nil {
		r.throw("%s: %v", inputUsage, err)
	}
	return text
}

// describeInput checks a schema, and returns it as the providers take it.
func (r *realm) describeInput(input inputSchema) json.RawMessage {
	text := input.text
	if input.object != nil {
		text = r.jsonSchemaOf(input.object)
	}
	var keys map[string]json.RawMessage
	if json.Unmarshal(text, &keys) != nil || keys == nil {
		r.throw(inputUsage)
	}
	untyped := keys["type"] == nil && (len(keys) == 0 || keys["properties"] != nil || input.object != nil)
	if !untyped && string(keys["type"]) != `"object"` {
		r.throw(inputUsage)
	}
	if input.object == nil {
		if _, err := input.compiled(); err != nil {
			r.throw("input is not a JSON Schema that can be checked: %v", err)
		}
	}
	delete(keys, "$schema")
	if keys["type"] = json.RawMessage(`"object"`); keys["properties"] == nil {
		keys["properties"] = json.RawMessage("{}")
	}
	text, _ = json.Marshal(keys) // it was JSON
	return text
}

// checkArguments returns what the tool's function is to get. A schema object may fill in defaults and convert.
func (r *realm) checkArguments(input inputSchema, text []byte) (goja.Value, error) {
	args, err := r.vm.FromJSON(text)
	if err != nil {
		return nil, err
	}
	if input.object != nil {
		return r.checkByStandard(input.object, args)
	}
	var plain any
	schema, err := input.compiled()
	if err = errors.Join(err, json.Unmarshal(text, &plain)); err == nil {
		err = schema.Validate(plain)
	}
	if err != nil {
		return nil, fmt.Errorf("bad arguments: %w", err)
	}
	return args, nil
}

func (r *realm) checkByStandard(schema *goja.Object, args goja.Value) (goja.Value, error) {
	var problems []string
	unpack := func(outcome goja.Value) goja.Value {
		if issues := member(outcome, "issues"); issues != nil {
			problems = r.describeIssues(issues)
		} else if value := outcome.ToObject(r.vm.Runtime).Get("value"); value != nil {
			return value
		}
		return goja.Undefined()
	}
	checked, err := r.vm.Call(r.vm.Runtime.ToValue(func(goja.FunctionCall) goja.Value {
		outcome := callMethod(member(schema, standardKey), "validate", args)
		if outcome == nil {
			r.throw("the tool's input has no %s.validate", standardKey)
		}
		if promise, _ := outcome.(*goja.Object); member(promise, "then") != nil {
			return callMethod(promise, "then", r.vm.Runtime.ToValue(func(c goja.FunctionCall) goja.Value { return unpack(c.Argument(0)) }))
		}
		return unpack(outcome)
	}))
	if err == nil {
		checked, err = r.vm.Await(checked)
	}
	if problems != nil {
		return nil, errors.New("bad arguments: " + strings.Join(problems, "; "))
	}
	return checked, err
}

// describeIssues words each {message, path} of a failed check. It never returns nil.
func (r *realm) describeIssues(issues *goja.Object) []string {
	problems := []string{}
	r.vm.Runtime.ForOf(issues, func(issue goja.Value) bool {
		var steps []string
		if path := member(issue, "path"); path != nil {
			r.vm.Runtime.ForOf(path, func(step goja.Value) bool {
				if segment, isObject := step.(*goja.Object); isObject {
					step = segment.Get("key")
				}
				steps = append(steps, fmt.Sprint(step))
				return true
			})
		}
		problem := fmt.Sprint(issue.ToObject(r.vm.Runtime).Get("message"))
		if len(steps) > 0 {
			problem = strings.Join(steps, ".") + ": " + problem
		}
		problems = append(problems, problem)
		return len(problems) < shownIssues
	})
	return problems
}
