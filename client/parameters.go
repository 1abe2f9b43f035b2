package client

import (
	"encoding/json"
	"slices"

	"github.com/didwba/didwba/internal/document"
)

// A Parameter is one member of an action's input.
type Parameter struct {
	Name string
	// Types are those of JSON Schema. With none, any type is allowed.
	Types       []string
	Required    bool
	Description string

	// items is the schema of a list's items, or nil.
	items *schemaOutline
}

// A schemaOutline is as much of a JSON Schema as it takes to list parameters and to convert words.
type schemaOutline struct {
	Type        document.List[string]
	Description string
	Properties  document.Object
	Required    []string
	Items       *schemaOutline
	Enum        []json.RawMessage
	AllOf       []schemaOutline
	AnyOf       []schemaOutline
	OneOf       []schemaOutline
}

// Parameters returns the members that the input schema names, in the schema's order.
func (a *Action) Parameters() []Parameter {
	root := document.Lenient[schemaOutline](a.InputSchema)

	var parameters []Parameter
	for _, part := range append([]schemaOutline{root}, root.AllOf...) {
		for _, property := range part.Properties {
			schema := document.Lenient[schemaOutline](property.Value)

			parameters = append(parameters, Parameter{
				Name:        property.Name,
				Types:       schema.types(),
				Required:    slices.Contains(part.Required, property.Name),
				Description: schema.Description,
				items:       schema.Items,
			})
		}
	}

	return parameters
}

// types returns the sorted types that the schema or its alternatives name. A schema that only
// lists values has the type of the first value.
func (s *schemaOutline) types() []string {
	if s == nil {
		return nil
	}

	types := slices.Clone(s.Type)
	for _, alternative := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		types = append(types, alternative.types()...)
	}

	if len(types) == 0 && len(s.Enum) > 0 {
		types = append(types, typeOf(s.Enum[0]))
	}
	slices.Sort(types)

	return slices.Compact(types)
}

// typeOf returns the JSON Schema type of valid JSON that has no space before it.
func typeOf(value json.RawMessage) string {
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}
