package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/didwba/didwba/internal/document"
)

const (
	// anySchema allows any value.
	anySchema = "{}"
	// maxCombinedSize is the size past which further schemas for one member replace the earlier, and are no
	// longer combined with it.
	maxCombinedSize = 16 << 10
)

// schemaJSON has the keywords of a JSON Schema that decide the shape of a body.
type schemaJSON struct {
	Type                 document.List[string]
	Properties           document.Object
	PatternProperties    document.Object
	Required             []string
	AdditionalProperties json.RawMessage
	Items                json.RawMessage
	AllOf                []json.RawMessage
	AnyOf                []json.RawMessage
	OneOf                []json.RawMessage
}

// A bodySchema is the schema of a body, with the members that it and the schemas it is composed of declare.
type bodySchema struct {
	// text is the whole schema, with no references.
	text json.RawMessage
	// isPlainObject is true if the members describe the body fully, so that each can be an argument.
	isPlainObject bool

	// names are the members' names, in the file's order.
	names                []string
	members              map[string]json.RawMessage
	required             map[string]bool
	additionalProperties json.RawMessage
}

// newBodySchema reads a schema that has no references.
func newBodySchema(inlined json.RawMessage) bodySchema {
	schema := bodySchema{
		text:     unrequireReadOnly(inlined, nil),
		members:  map[string]json.RawMessage{},
		required: map[string]bool{},
	}
	schema.isPlainObject = schema.merge(schema.text)

	return schema
}

// merge adds the members of a schema and of those that it is composed of. It returns false as soon as it finds
// that the schema is not of a plain object.
func (s *bodySchema) merge(text json.RawMessage) bool {
	schema := document.Lenient[schemaJSON](text)

	// Generators write an optional body as a choice between an object and null, which is still plain.
	choices := slices.DeleteFunc(slices.Concat(schema.AnyOf, schema.OneOf), allowsOnlyNull)
	hasOtherType := slices.ContainsFunc(schema.Type, func(name string) bool {
		return name != "object" && name != "null"
	})
	if len(choices) > 1 || hasOtherType || schema.Items != nil || schema.PatternProperties != nil {
		return false
	}

	for _, part := range slices.Concat(schema.AllOf, choices) {
		if !s.merge(part) {
			return false
		}
	}

	for _, property := range schema.Properties {
		s.addMember(property.Name, property.Value)
	}
	for _, name := range schema.Required {
		s.addMember(name, json.RawMessage(anySchema))
		s.required[name] = true
	}
	if schema.AdditionalProperties != nil {
		s.additionalProperties = schema.AdditionalProperties
	}

	return true
}

func allowsOnlyNull(schema json.RawMessage) bool {
	types := document.Lenient[struct{ Type document.List[string] }](schema).Type

	return len(types) == 1 && types[0] == "null"
}

// addMember declares a member. If it was declared before, its value must fit both schemas.
func (s *bodySchema) addMember(name string, schema json.RawMessage) {
	earlier := s.members[name]

	switch {
	case earlier == nil:
		s.names = append(s.names, name)
		s.members[name] = schema
	case string(schema) == anySchema || bytes.Equal(earlier, schema):
		// The new schema adds nothing.
	case string(earlier) == anySchema || len(earlier) >= maxCombinedSize:
		s.members[name] = schema
	default:
		s.members[name] = fmt.Appendf(nil, `{"allOf":[%s,%s]}`, earlier, schema)
	}
}

// hasWritable reports whether the body has the named member, and that member is not readOnly.
func (s *bodySchema) hasWritable(name string) bool {
	return s.members[name] != nil && !isReadOnly(s.members[name])
}

func isReadOnly(schema json.RawMessage) bool {
	return document.Lenient[struct{ ReadOnly bool }](schema).ReadOnly
}

// unrequireReadOnly makes the readOnly members of a schema optional, at every level: only a response must have
// them. If the schema is one part of a composed object, readOnly has the names known from the other parts.
func unrequireReadOnly(schema json.RawMessage, readOnly map[string]bool) json.RawMessage {
	nothingToDo := len(readOnly) == 0 && !bytes.Contains(schema, []byte(`"readOnly"`))
	if nothingToDo || !isObject(schema) {
		return schema
	}

	if readOnly == nil {
		readOnly = map[string]bool{}
	}
	collectReadOnly(schema, readOnly)

	keywords := document.Lenient[document.Object](schema)
	for i, keyword := range keywords {
		keywords[i].Value = unrequireInKeyword(keyword, readOnly)
	}

	return keywords.JSON()
}

// unrequireInKeyword is [unrequireReadOnly] for the value of one keyword.
func unrequireInKeyword(keyword document.Member, readOnly map[string]bool) json.RawMessage {
	switch keyword.Name {
	case "required":
		stillRequired := []string{}
		for _, name := range document.Lenient[[]string](keyword.Value) {
			if !readOnly[name] {
				stillRequired = append(stillRequired, name)
			}
		}

		return marshal(stillRequired)

	case "items", "additionalProperties":
		return marshal(unrequireReadOnly(keyword.Value, nil))

	case "properties":
		properties := document.Lenient[document.Object](keyword.Value)
		for i, property := range properties {
			properties[i].Value = unrequireReadOnly(property.Value, nil)
		}

		return marshal(properties)

	case "allOf", "anyOf", "oneOf":
		parts := document.Lenient[[]json.RawMessage](keyword.Value)
		for i, part := range parts {
			parts[i] = unrequireReadOnly(part, readOnly)
		}

		return marshal(parts)
	}

	return keyword.Value
}

// collectReadOnly adds to names the readOnly members of a schema and of the parts in its allOf.
func collectReadOnly(text json.RawMessage, names map[string]bool) {
	schema := document.Lenient[schemaJSON](text)

	for _, property := range schema.Properties {
		if isReadOnly(property.Value) {
			names[property.Name] = true
		}
	}

	for _, part := range schema.AllOf {
		collectReadOnly(part, names)
	}
}
