package awas

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/awas"
)

// placeholderPattern matches a {name} in an endpoint.
var placeholderPattern = regexp.MustCompile(`\{[^{}/]+\}`)

// placeholderName returns the name in a match of [placeholderPattern].
func placeholderName(placeholder string) string {
	return placeholder[1 : len(placeholder)-1]
}

// A schemaBuilder adds properties to the JSON Schema of an object.
type schemaBuilder struct {
	// keywords are the schema's members other than "properties" and "required".
	keywords   document.Object
	properties document.Object
	required   []string
	// known holds the names of the properties.
	known map[string]bool
	// changed says that something has been added.
	changed bool
}

func newSchemaBuilder(schema json.RawMessage) *schemaBuilder {
	root := document.Lenient[document.Object](schema)
	builder := &schemaBuilder{
		properties: document.Lenient[document.Object](root.Get("properties")),
		required:   document.Lenient[[]string](root.Get("required")),
		known:      map[string]bool{},
	}

	for _, property := range builder.properties {
		builder.known[property.Name] = true
	}
	builder.keywords = slices.DeleteFunc(root, func(keyword document.Member) bool {
		return keyword.Name == "properties" || keyword.Name == "required"
	})

	return builder
}

// add makes a parameter a property, unless it has no name or the schema has that name already.
func (b *schemaBuilder) add(parameter awas.Parameter) {
	if parameter.Name == "" || b.known[parameter.Name] {
		return
	}

	b.known[parameter.Name] = true
	b.properties = append(b.properties, document.Member{Name: parameter.Name, Value: propertySchemaOf(parameter)})
	if parameter.Required {
		b.required = append(b.required, parameter.Name)
	}
	b.changed = true
}

func (b *schemaBuilder) require(name string) {
	if !slices.Contains(b.required, name) {
		b.required = append(b.required, name)
		b.changed = true
	}
}

func (b *schemaBuilder) schema() json.RawMessage {
	root := slices.Clone(b.keywords)
	root = append(root, document.Member{Name: "properties", Value: marshal(b.properties)})
	if len(b.required) > 0 {
		root = append(root, document.Member{Name: "required", Value: marshal(b.required)})
	}

	return marshal(root)
}

// schemaOf returns the JSON Schema of an object that has the parameters as its properties.
func schemaOf(parameters []awas.Parameter) json.RawMessage {
	builder := newSchemaBuilder(json.RawMessage(`{"type":"object"}`))
	for _, parameter := range parameters {
		builder.add(parameter)
	}
	return builder.schema()
}

// completeSchema adds to the input schema what a call needs besides the body, which is often all that a
// site's schema describes: the parameters in the path, the query and the headers, and the placeholders.
func (e *actionEntry) completeSchema() {
	if len(e.Endpoint) > maxURLLength {
		return
	}

	builder := newSchemaBuilder(e.InputSchema)
	for _, parameter := range e.Parameters {
		if isOneOf(parameter.Location, awas.InPath, awas.InQuery, awas.InHeader) {
			builder.add(parameter)
		}
	}

	e.Endpoint = withBracePlaceholders(e.Endpoint, builder.known)
	e.PreviewURL = withBracePlaceholders(e.PreviewURL, builder.known)

	for _, placeholder := range placeholderPattern.FindAllString(e.Endpoint, -1) {
		name := placeholderName(placeholder)

		builder.add(awas.Parameter{Name: name, Type: "string"})
		if e.preset[name] == nil {
			builder.require(name)
		}
	}

	if builder.changed {
		e.InputSchema = builder.schema()
	}
}

// withBracePlaceholders rewrites each segment of the form :name, as web routers write it, to {name}. It
// does so only for the names of known parameters.
func withBracePlaceholders(endpoint string, known map[string]bool) string {
	segments := strings.Split(endpoint, "/")
	for i, segment := range segments {
		if name, ok := strings.CutPrefix(segment, ":"); ok && known[name] {
			segments[i] = "{" + name + "}"
		}
	}
	return strings.Join(segments, "/")
}

// A propertySchema is the JSON Schema of one parameter.
type propertySchema struct {
	Type        string            `json:"type,omitempty"`
	Description string            `json:"description,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	Items       json.RawMessage   `json:"items,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Minimum     json.Number       `json:"minimum,omitempty"`
	Maximum     json.Number       `json:"maximum,omitempty"`
	MinLength   json.Number       `json:"minLength,omitempty"`
	MaxLength   json.Number       `json:"maxLength,omitempty"`
	MinItems    json.Number       `json:"minItems,omitempty"`
	MaxItems    json.Number       `json:"maxItems,omitempty"`
}

func propertySchemaOf(parameter awas.Parameter) json.RawMessage {
	validation := parameter.Validation
	schema := propertySchema{
		Type:        jsonType(parameter.Type),
		Description: parameter.Description,
		Default:     parameter.Default,
		Items:       parameter.Items,
		Pattern:     validation.Pattern,
		Minimum:     validation.Min,
		Maximum:     validation.Max,
	}

	choices := parameter.Enum
	if len(choices) == 0 {
		choices = validation.Enum
	}

	if schema.Type != "array" {
		schema.Enum = choices
		schema.MinLength = validation.MinLength
		schema.MaxLength = validation.MaxLength
		return marshal(schema)
	}

	// For a list, the lengths count its items, and the choices are those of each item.
	schema.MinItems = validation.MinLength
	schema.MaxItems = validation.MaxLength
	if len(choices) > 0 {
		schema.Items = marshal(propertySchema{Enum: choices})
	}
	return marshal(schema)
}

// jsonType returns JSON Schema's name for a type, and knows the names of programming languages and of
// HTML inputs too. It returns "" for a type that allows anything.
func jsonType(name string) string {
	switch {
	case isOneOf(name, "", "any"):
		return ""
	case isOneOf(name, "integer", "int"):
		return "integer"
	case isOneOf(name, "number", "float", "double", "decimal", "range"):
		return "number"
	case isOneOf(name, "boolean", "bool"):
		return "boolean"
	case isOneOf(name, "array", "list"), strings.HasSuffix(name, "[]"):
		return "array"
	case isOneOf(name, "object", "dict"):
		return "object"
	default:
		return "string"
	}
}
