// Package jsonschema takes the place of the validator that mcp-go's server imports, by a replace line in go.mod.
//
// That one compiles five meta-schemas in its init, which is a third of the start of every command and every worker.
// This gives the few names that mcp-go uses, on the validator that mcp-go links anyway and that has no such cost.
package jsonschema

import (
	"encoding/json"
	"io"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/text/message"
)

// UnmarshalJSON reads a schema or a value to validate.
func UnmarshalJSON(r io.Reader) (value any, err error) {
	err = json.NewDecoder(r).Decode(&value)
	return value, err
}

// Compiler holds schemas by their addresses.
type Compiler struct {
	resources map[string]*jsonschema.Schema
}

// NewCompiler returns an empty one.
func NewCompiler() *Compiler {
	return &Compiler{resources: map[string]*jsonschema.Schema{}}
}

// AddResource keeps a decoded schema.
func (c *Compiler) AddResource(address string, document any) error {
	text, err := json.Marshal(document)
	if err != nil {
		return err
	}
	c.resources[address] = &jsonschema.Schema{}
	return json.Unmarshal(text, c.resources[address])
}

// Compile prepares a schema that was added. Its references cannot lead outside it.
func (c *Compiler) Compile(address string) (*Schema, error) {
	resolved, err := c.resources[address].Resolve(nil)
	return &Schema{resolved}, err
}

// Schema validates values.
type Schema struct {
	resolved *jsonschema.Resolved
}

// Validate returns a *ValidationError for a value that does not fit.
func (s *Schema) Validate(value any) error {
	if err := s.resolved.Validate(value); err != nil {
		return &ValidationError{ErrorKind: Reason(err.Error())}
	}
	return nil
}

// ValidationError has no Causes and no InstanceLocation, since its ErrorKind says where the fault is.
type ValidationError struct {
	ErrorKind        Reason
	InstanceLocation []string
	Causes           []*ValidationError
}

func (e *ValidationError) Error() string { return string(e.ErrorKind) }

// Reason is why a value does not fit.
type Reason string

// LocalizedString is always English.
func (r Reason) LocalizedString(*message.Printer) string { return string(r) }
