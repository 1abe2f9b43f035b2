package awas

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

type parameter struct {
	Name, Type, Description, Location string
	Required                          word
	Default, Items                    json.RawMessage
	Enum                              []json.RawMessage
	Validation                        spelled[validation]
}

type validation struct {
	Pattern                        string
	Min, Max, MinLength, MaxLength json.Number
	Enum                           []json.RawMessage
}

// readInputs takes the parameters as a list, as a map by name, or as a schema.
// A schema wins over the list, which still says where each argument goes.
func (e *entry) readInputs(refs *document.Refs) (err error) {
	for _, p := range document.Lenient[[]spelled[parameter]](e.Parameters) {
		p.is.Name = cmp.Or(p.is.Name, string(p.word))
		e.parameters = append(e.parameters, p.is)
	}
	byName := document.Lenient[document.Object](e.Parameters)
	if byName.Get("properties") != nil && e.InputSchema == nil {
		e.InputSchema = e.Parameters
	} else if byName.Get("properties") == nil {
		for _, m := range byName {
			p := document.Lenient[spelled[parameter]](m.Value)
			p.is.Name, p.is.Type = m.Name, cmp.Or(p.is.Type, string(p.word))
			e.parameters = append(e.parameters, p.is)
		}
	}
	if len(document.Lenient[document.Object](e.InputSchema)) == 0 {
		e.InputSchema = schemaOf(e.parameters)
	}
	if e.InputSchema, err = refs.Schema(e.InputSchema); err != nil {
		return err
	}
	e.complete()
	return nil
}

var placeholder = regexp.MustCompile(`\{[^{}/]+\}`)

// complete adds to the schema what a call needs besides: placeholders and headers.
func (e *entry) complete() {
	root := document.Lenient[document.Object](e.InputSchema)
	properties, required := document.Lenient[document.Object](root.Get("properties")), document.Lenient[[]string](root.Get("required"))
	known, before := map[string]bool{}, len(properties)+len(required)
	for _, m := range properties {
		known[m.Name] = true
	}
	for _, p := range e.parameters {
		if p.Name != "" && !known[p.Name] && among(p.Location, "path", "query", "header") {
			if known[p.Name], properties = true, append(properties, p.member()); among(p.Required, "true") {
				required = append(required, p.Name)
			}
		}
	}
	if len(e.Endpoint) > maxURLLength {
		return
	}
	segments := strings.Split(e.Endpoint, "/")
	for i, segment := range segments {
		if name, ok := strings.CutPrefix(segment, ":"); ok && known[name] { // as routers write it
			segments[i] = "{" + name + "}"
		}
	}
	e.Endpoint = strings.Join(segments, "/")
	for _, name := range placeholder.FindAllString(e.Endpoint, -1) {
		if name = name[1 : len(name)-1]; !known[name] {
			known[name], properties = true, append(properties, parameter{Name: name, Type: "string"}.member())
		}
		if !slices.Contains(required, name) && e.preset[name] == nil {
			required = append(required, name)
		}
	}
	if len(properties)+len(required) > before {
		root = slices.DeleteFunc(root, func(m document.Member) bool { return m.Name == "properties" || m.Name == "required" })
		e.InputSchema = withMembers(root, properties, required)
	}
}

func schemaOf(parameters []parameter) json.RawMessage {
	var properties document.Object
	var required []string
	seen := map[string]bool{"": true}
	for _, p := range parameters {
		if seen[p.Name] {
			continue
		}
		if seen[p.Name], properties = true, append(properties, p.member()); among(p.Required, "true") {
			required = append(required, p.Name)
		}
	}
	return withMembers(document.Object{{Name: "type", Value: document.Quote("object")}}, properties, required)
}

func withMembers(root, properties document.Object, required []string) json.RawMessage {
	root = append(root, document.Member{Name: "properties", Value: marshal(properties)})
	if len(required) > 0 {
		root = append(root, document.Member{Name: "required", Value: marshal(required)})
	}
	return marshal(root)
}

// marshal is for values whose parts are known to be JSON.
func marshal(v any) json.RawMessage {
	text, _ := json.Marshal(v)
	return text
}

// jsonType reads the type names of programming languages and of HTML inputs too.
func jsonType(name string) string {
	switch {
	case among(name, "", "any"):
		return ""
	case among(name, "integer", "int"):
		return "integer"
	case among(name, "number", "float", "double", "decimal", "range"):
		return "number"
	case among(name, "boolean", "bool"):
		return "boolean"
	case among(name, "array", "list") || strings.HasSuffix(name, "[]"):
		return "array"
	case among(name, "object", "dict"):
		return "object"
	}
	return "string"
}

func (p parameter) member() document.Member {
	v := p.Validation.is
	schema := struct {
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
	}{jsonType(p.Type), p.Description, p.Default, p.Enum, p.Items, v.Pattern, v.Min, v.Max, v.MinLength, v.MaxLength, "", ""}
	if len(schema.Enum) == 0 {
		schema.Enum = v.Enum
	}
	if schema.Type == "array" {
		schema.MinItems, schema.MaxItems, schema.MinLength, schema.MaxLength = v.MinLength, v.MaxLength, "", ""
		if len(schema.Enum) > 0 { // the choices are its items'
			schema.Items, schema.Enum = marshal(document.Object{{Name: "enum", Value: marshal(schema.Enum)}}), nil
		}
	}
	return document.Member{Name: p.Name, Value: marshal(schema)}
}
