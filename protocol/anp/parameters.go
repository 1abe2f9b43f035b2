package anp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// maxParameters bounds the parameters of one operation.
const maxParameters = 1000

// Schemas turns the parameters in one document into JSON Schemas. Use one Schemas for all the operations
// of a document, since it bounds the total size to which their "$ref" references expand. It is not safe
// for concurrent use.
type Schemas struct {
	refs *document.Refs
}

// NewSchemas returns the Schemas for root, which is the JSON of a description or of an interface document.
func NewSchemas(root json.RawMessage) *Schemas {
	return &Schemas{refs: document.NewRefs(root)}
}

// An Input describes the arguments of an operation.
type Input struct {
	// Schema is the JSON Schema of an object, with no references left in it.
	Schema json.RawMessage
	// Names are the parameters in their order. It is nil if the document gives only a schema.
	Names []string
}

// objectSchema is the schema that is made from single parameters.
type objectSchema struct {
	Type                 string          `json:"type"`
	Properties           document.Object `json:"properties"`
	Required             []string        `json:"required,omitempty"`
	AdditionalProperties bool            `json:"additionalProperties"`
}

type parameter struct {
	name     string
	schema   json.RawMessage
	required bool
}

// Input reads the Parameters of an [Endpoint] or a [Method]. They may be a list, an object by name, or
// one schema. If there are none, any argument is allowed, since loose documents leave them out.
func (s *Schemas) Input(parameters json.RawMessage) (Input, error) {
	entries := document.Lenient[document.Object](parameters)

	isSchema := string(entries.Get("type")) == `"object"` || entries.Get("$ref") != nil
	if isSchema {
		schema, err := s.refs.Schema(parameters)
		return Input{Schema: schema}, err
	}

	// The items of a list are treated as members with no name.
	for _, item := range document.Lenient[[]json.RawMessage](parameters) {
		entries = append(entries, document.Member{Value: item})
	}
	if len(entries) > maxParameters {
		return Input{}, fmt.Errorf("%w: it has more than %d parameters", document.ErrLimit, maxParameters)
	}

	var names []string
	object := objectSchema{Type: "object", AdditionalProperties: len(entries) == 0}

	for _, entry := range entries {
		parsed, err := s.readParameter(entry)
		if err != nil {
			return Input{}, err
		}

		// A parameter with no name of its own cannot be listed, so the schema must allow unlisted ones.
		if parsed.name == "" || slices.Contains(names, parsed.name) {
			object.AdditionalProperties = true
			continue
		}

		names = append(names, parsed.name)
		object.Properties = append(object.Properties, document.Member{Name: parsed.name, Value: parsed.schema})
		if parsed.required {
			object.Required = append(object.Required, parsed.name)
		}
	}

	schema, err := json.Marshal(object)
	return Input{Schema: schema, Names: names}, err
}

// readParameter reads a member of an object of parameters, or an item of a list, which has no Name.
func (s *Schemas) readParameter(entry document.Member) (parameter, error) {
	// A lone word is a name in a list, and a type in an object.
	if entry.Value[0] == '"' {
		if entry.Name == "" {
			return parameter{name: document.Lenient[string](entry.Value), schema: json.RawMessage("{}")}, nil
		}
		entry.Value = fmt.Appendf(nil, `{"type":%s}`, entry.Value)
	}

	descriptor, schema, err := s.resolveParameter(entry.Value)
	name := cmp.Or(entry.Name, descriptor.text("name"))
	if err != nil {
		return parameter{}, fmt.Errorf("parameter %.100q: %w", name, err)
	}

	return parameter{
		name:     name,
		schema:   propertySchema(schema, descriptor.text("description", "summary")),
		required: strings.EqualFold(descriptor.literal("required"), "true"),
	}, nil
}

// resolveParameter returns a parameter's descriptor and its schema. The descriptor is the object that has
// the parameter's name. It may be behind a reference, and either has a member "schema" or is the schema.
//
// With an error, the descriptor is still returned as far as it is known.
func (s *Schemas) resolveParameter(raw json.RawMessage) (descriptor node, schema json.RawMessage, err error) {
	descriptor = nodeOf(raw)

	// Inlining comes first, so that a descriptor behind a reference counts against the document's limit.
	schema, err = s.refs.Schema(raw)
	if err != nil {
		return descriptor, nil, err
	}

	if ref := descriptor.text("$ref"); ref != "" {
		target, err := s.refs.Find(ref)
		if err != nil {
			return nil, nil, err
		}
		descriptor = nodeOf(target)
	}

	if descriptor.has("schema") {
		schema, err = s.refs.Schema(descriptor.get("schema"))
	}
	return descriptor, schema, err
}

// propertySchema makes a parameter's schema fit for "properties". It drops the parameter's name and a
// type that JSON Schema does not know, and sets the description if one is given.
func propertySchema(schema json.RawMessage, description string) json.RawMessage {
	var keywords document.Object

	for _, keyword := range document.Lenient[document.Object](schema) {
		if keyword.Name == "name" || (keyword.Name == "description" && description != "") {
			continue
		}

		if keyword.Name == "type" && keyword.Value[0] == '"' {
			standard := standardType(document.Lenient[string](keyword.Value))
			if standard == "" {
				continue
			}
			keyword.Value = document.Quote(standard)
		}
		keywords = append(keywords, keyword)
	}

	if description != "" {
		keywords = append(keywords, document.Member{Name: "description", Value: document.Quote(description)})
	}
	return keywords.JSON()
}

// standardType returns JSON Schema's name for a type, and knows Python's names too. For any other word,
// such as "date", it returns "".
func standardType(name string) string {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "string", "str":
		return "string"
	case "integer", "int":
		return "integer"
	case "number", "float":
		return "number"
	case "boolean", "bool":
		return "boolean"
	case "array", "list":
		return "array"
	case "object", "dict":
		return "object"
	case "null":
		return "null"
	default:
		return ""
	}
}
