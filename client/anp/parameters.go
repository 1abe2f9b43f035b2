package anp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

const maxParameters = 1000

// inputOf returns the schema of an action's arguments, and their names in order.
// Parameters come as a list, as an object keyed by name, or as one schema. With none
// at all any argument is allowed, since loose documents leave them out.
func inputOf(refs *document.Refs, parameters json.RawMessage) (_ json.RawMessage, names []string, err error) {
	keyed := document.Lenient[document.Object](parameters)
	if string(keyed.Get("type")) == `"object"` || keyed.Get("$ref") != nil {
		schema, err := refs.Schema(parameters)
		return schema, nil, err
	}
	for _, raw := range document.Lenient[[]json.RawMessage](parameters) {
		keyed = append(keyed, document.Member{Value: raw})
	}
	if len(keyed) > maxParameters {
		return nil, nil, fmt.Errorf("%w: it has more than %d parameters", document.ErrLimit, maxParameters)
	}
	input := struct {
		Type       string          `json:"type"`
		Properties document.Object `json:"properties"`
		Required   []string        `json:"required,omitempty"`
		Open       bool            `json:"additionalProperties"`
	}{Type: "object", Open: len(keyed) == 0}
	for _, m := range keyed {
		name, schema, required, err := parameterOf(refs, m)
		if err != nil {
			return nil, nil, err
		}
		if name == "" || slices.Contains(names, name) {
			input.Open = true
			continue
		}
		names, input.Properties = append(names, name), append(input.Properties, document.Member{Name: name, Value: schema})
		if required {
			input.Required = append(input.Required, name)
		}
	}
	schema, err := json.Marshal(input)
	return schema, names, err
}

// parameterOf reads one that has its schema as a member, or is its own schema. A
// lone word is a name in a list, and a type in an object.
func parameterOf(refs *document.Refs, m document.Member) (name string, schema json.RawMessage, required bool, err error) {
	if m.Value[0] == '"' && m.Name == "" {
		return document.Lenient[string](m.Value), json.RawMessage("{}"), false, nil
	} else if m.Value[0] == '"' {
		m.Value = fmt.Appendf(nil, `{"type":%s}`, m.Value)
	}
	// This inlines a descriptor that is a reference too, within the document's budget.
	whole, err := refs.Schema(m.Value)
	if ref := nodeOf(m.Value).text("$ref"); ref != "" && err == nil {
		m.Value, err = refs.Find(ref)
	}
	n := nodeOf(m.Value)
	if schema = whole; n.get("schema") != nil && err == nil {
		schema, err = refs.Schema(n.get("schema"))
	}
	if name = cmp.Or(m.Name, n.text("name")); err != nil {
		return "", nil, false, fmt.Errorf("parameter %.100q: %w", name, err)
	}
	members := document.Object{}
	description := n.text("description", "summary")
	for _, keyword := range document.Lenient[document.Object](schema) {
		if keyword.Name == "type" && keyword.Value[0] == '"' {
			keyword.Value = typeOf(document.Lenient[string](keyword.Value))
		}
		if keyword.Value != nil && keyword.Name != "name" && (keyword.Name != "description" || description == "") {
			members = append(members, keyword)
		}
	}
	if description != "" {
		members = append(members, document.Member{Name: "description", Value: document.Quote(description)})
	}
	schema, err = members.MarshalJSON()
	return name, schema, strings.EqualFold(strings.Trim(string(n.get("required")), `"`), "true"), err
}

// typeOf also knows Python's names, and returns nil for a word such as "date".
func typeOf(word string) json.RawMessage {
	word = strings.ToLower(strings.TrimSpace(word))
	for _, names := range [][]string{{"string", "str"}, {"integer", "int"}, {"number", "float"}, {"boolean", "bool"}, {"array", "list"}, {"object", "dict"}, {"null"}} {
		if slices.Contains(names, word) {
			return document.Quote(names[0])
		}
	}
	return nil
}
