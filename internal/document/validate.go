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

// ErrSchema is wrapped by the error for a schema of which some part does not compile.
var ErrSchema = errors.New("the schema does not compile")

// A Validator checks named arguments against the schema of an object. It is safe for concurrent use.
type Validator struct {
	// members has the schema of each property. A nil schema did not compile, and checks nothing.
	members map[string]*jsonschema.Resolved
	// rest is the schema without those of its properties, or nil if that did not compile.
	rest *jsonschema.Resolved
	// closed is true if only the listed properties are allowed.
	closed bool
}

// CompileSchema compiles the schema of an object, such as one from [Refs.Schema]. An empty schema allows anything.
//
// Each property is compiled on its own, so that one unusable part, such as a pattern with a look-ahead, does not
// switch off the checks of the others. The error wraps [ErrSchema] and names the first such part. Even then the
// Validator is not nil: it checks the parts that did compile, for a caller that reports the error and goes on.
func CompileSchema(schema json.RawMessage) (*Validator, error) {
	root := Lenient[Object](schema)
	validator := &Validator{
		members: map[string]*jsonschema.Resolved{},
		closed:  string(root.Get("additionalProperties")) == "false" && root.Get("patternProperties") == nil,
	}

	if root == nil && !allowsAnything(schema) {
		return validator, fmt.Errorf("%w: it is not a JSON object", ErrSchema)
	}

	var firstErr error
	for _, property := range Lenient[Object](root.Get("properties")) {
		compiled, err := compile(property.Value)
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%w: property %.60q: %.300w", ErrSchema, property.Name, err)
		}
		validator.members[property.Name] = compiled
	}

	rest, err := compile(withoutPropertySchemas(root))
	if err != nil && firstErr == nil {
		firstErr = fmt.Errorf("%w: %.300w", ErrSchema, err)
	}
	validator.rest = rest

	return validator, firstErr
}

// allowsAnything reports whether a schema is absent or is the schema true.
func allowsAnything(schema json.RawMessage) bool {
	text := strings.TrimSpace(string(schema))

	return text == "" || text == "null" || text == "true"
}

// withoutPropertySchemas returns a schema whose properties keep their names but allow any value.
func withoutPropertySchemas(schema Object) json.RawMessage {
	properties := Lenient[Object](schema.Get("properties"))
	for i := range properties {
		properties[i].Value = json.RawMessage("{}")
	}

	rest := slices.Clone(schema)
	for i := range rest {
		if rest[i].Name == "properties" {
			rest[i].Value = properties.JSON()
		}
	}

	return rest.JSON()
}

func compile(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}

	return schema.Resolve(nil)
}

// Check returns the first fault of the arguments.
func (v *Validator) Check(arguments map[string]json.RawMessage) error {
	values := make(map[string]any, len(arguments))

	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		schema, known := v.members[name]
		if !known && v.closed {
			names := slices.Sorted(maps.Keys(v.members))
			return fmt.Errorf("there is no argument %.60q; there are: %.500s", name, strings.Join(names, ", "))
		}

		value, err := checkArgument(schema, arguments[name])
		if err != nil {
			return fmt.Errorf("%.60s: %w", name, err)
		}
		values[name] = value
	}

	return validate(v.rest, values)
}

// checkArgument decodes one argument and checks it against its schema.
func checkArgument(schema *jsonschema.Resolved, argument json.RawMessage) (any, error) {
	if err := CheckDepth(argument); err != nil {
		return nil, err
	}

	var value any
	if err := json.Unmarshal(argument, &value); err != nil {
		return nil, err
	}

	if err := validate(schema, value); err != nil {
		return nil, err
	}

	return value, nil
}

// validate checks a value, and shortens the library's message. A nil schema allows anything.
func validate(schema *jsonschema.Resolved, value any) error {
	if schema == nil {
		return nil
	}

	if err := schema.Validate(value); err != nil {
		return fmt.Errorf("%.500s", strings.TrimPrefix(err.Error(), "validating root: "))
	}

	return nil
}
