package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Validator checks arguments against a schema from [Refs.Schema]. It is safe for
// concurrent use.
type Validator struct {
	members map[string]*jsonschema.Resolved
	rest    *jsonschema.Resolved
	closed  bool
}

// NewValidator compiles each member of an object's schema apart. A part that the
// library cannot use, such as a pattern with a look-ahead, then spares only itself.
func NewValidator(schema json.RawMessage) *Validator {
	root := Lenient[Object](schema)
	v := &Validator{members: map[string]*jsonschema.Resolved{}}
	v.closed = string(root.Get("additionalProperties")) == "false" && root.Get("patternProperties") == nil
	properties := Lenient[Object](root.Get("properties"))
	for i, m := range properties {
		v.members[m.Name], properties[i].Value = compile(m.Value), json.RawMessage("{}")
	}
	for i := range root {
		if root[i].Name == "properties" {
			root[i].Value, _ = properties.MarshalJSON()
		}
	}
	rest, _ := root.MarshalJSON()
	v.rest = compile(rest)
	return v
}

func compile(text json.RawMessage) *jsonschema.Resolved {
	var schema jsonschema.Schema
	if json.Unmarshal(text, &schema) != nil {
		return nil
	}
	resolved, _ := schema.Resolve(nil) // nil checks nothing
	return resolved
}

// Check returns the first fault of the arguments.
func (v *Validator) Check(arguments map[string]json.RawMessage) error {
	whole := make(map[string]any, len(arguments))
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		var value any
		err := errors.Join(CheckDepth(arguments[name]), json.Unmarshal(arguments[name], &value))
		schema, known := v.members[name]
		if !known && v.closed {
			return fmt.Errorf("there is no argument %.60q; there are: %.500s", name, strings.Join(slices.Sorted(maps.Keys(v.members)), ", "))
		}
		if err == nil {
			err = validate(schema, value)
		}
		if err != nil {
			return fmt.Errorf("%.60s: %w", name, err)
		}
		whole[name] = value
	}
	return validate(v.rest, whole)
}

func validate(schema *jsonschema.Resolved, value any) error {
	if schema == nil {
		return nil
	}
	if err := schema.Validate(value); err != nil {
		return fmt.Errorf("%.500s", strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return nil
}
