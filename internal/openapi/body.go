package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
	textType = "text/plain"
)

// A body is what an operation sends.
type body struct {
	mediaType   string
	description string
	// whole says that it is the argument named body, not the arguments that are left.
	whole bool
	// optional takes "required: false", since files leave the word out by oversight.
	optional bool
	fields   map[string]parameter // the styles of a form's
}

type mediaJSON struct {
	Schema   json.RawMessage
	Encoding map[string]parameter
}

func (l *loader) body(o *Operation, raw json.RawMessage) (_ *body, content objectSchema, err error) {
	if raw, err = l.follow(raw); err != nil {
		return nil, content, err
	}
	source := document.Lenient[struct {
		Description string
		Required    *bool
		Content     document.Object
	}](raw)
	if len(source.Content) == 0 {
		return nil, content, nil
	}
	b := &body{description: source.Description, optional: source.Required != nil && !*source.Required}
	var media mediaJSON
	if b.mediaType, media = chooseMedia(source.Content); b.mediaType == "" {
		err = fmt.Errorf("%.100q is not supported, only JSON, forms and plain text", source.Content[0].Name)
	} else if b.mediaType == textType {
		media.Schema = json.RawMessage(`{"type":"string"}`)
	}
	if err == nil {
		content, err = l.object(media.Schema)
	}
	if err != nil && b.optional {
		o.Notes = append(o.Notes, "its body is left out: "+err.Error())
		return nil, content, nil
	} else if err != nil {
		return nil, content, err
	}
	b.whole, b.fields = !content.flat, media.Encoding
	return b, content, nil
}

// object reads a body's schema once, however many operations share it.
func (l *loader) object(schema json.RawMessage) (objectSchema, error) {
	s, known := l.objects[string(schema)]
	if !known {
		text, err := l.refs.Schema(schema)
		if err != nil {
			return s, err
		}
		s = objectSchema{text: forRequests(text), members: map[string]json.RawMessage{}, required: map[string]bool{}}
		s.flat = s.merge(s.text)
		l.objects[string(schema)] = s
	}
	return s, l.spend(len(s.text))
}

// chooseMedia prefers JSON to a form, and a form to text.
func chooseMedia(content document.Object) (string, mediaJSON) {
	for _, wanted := range []string{jsonType, "+json", "/json", formType, "*/*", "application/*", textType} {
		for _, m := range content {
			name, _, _ := mime.ParseMediaType(m.Name)
			if !strings.HasSuffix(name, wanted) {
				continue
			}
			if strings.Contains(name, "*") {
				name = jsonType
			}
			return name, document.Lenient[mediaJSON](m.Value)
		}
	}
	return "", mediaJSON{}
}

func (b *body) addTo(in *inputJSON, content objectSchema, taken map[string]bool) {
	if b.whole {
		in.add(wholeBody, described(content.text, b.description), !b.optional)
		return
	}
	for _, name := range content.names {
		if !taken[name] {
			in.add(name, content.members[name], content.required[name] && !b.optional)
		}
	}
	if content.others != nil {
		in.Others = content.others
	} else if len(content.names) == 0 {
		in.Others = json.RawMessage("true")
	}
}

// An objectSchema is the members of a schema and of those that it is made of.
type objectSchema struct {
	text     json.RawMessage
	flat     bool // the members are all there is to it
	names    []string
	members  map[string]json.RawMessage
	required map[string]bool
	others   json.RawMessage
}

type schemaJSON struct {
	Type                          document.List[string]
	Properties, PatternProperties document.Object
	Required                      []string
	AdditionalProperties, Items   json.RawMessage
	AllOf, AnyOf, OneOf           []json.RawMessage
	ReadOnly                      bool
}

// merge adds a schema's members, and reports whether they are all there is to it.
func (s *objectSchema) merge(schema json.RawMessage) bool {
	part := document.Lenient[schemaJSON](schema)
	// "This or null" is how generators write an optional body.
	choices := slices.DeleteFunc(slices.Concat(part.AnyOf, part.OneOf), func(choice json.RawMessage) bool {
		return slices.Equal(document.Lenient[schemaJSON](choice).Type, []string{"null"})
	})
	if len(choices) > 1 || part.Items != nil || part.PatternProperties != nil ||
		slices.ContainsFunc(part.Type, func(t string) bool { return t != "object" && t != "null" }) {
		return false
	}
	for _, other := range slices.Concat(part.AllOf, choices) {
		if !s.merge(other) {
			return false
		}
	}
	for _, m := range part.Properties {
		s.add(m.Name, m.Value)
	}
	for _, name := range part.Required {
		s.add(name, json.RawMessage("{}"))
		s.required[name] = true
	}
	if part.AdditionalProperties != nil {
		s.others = part.AdditionalProperties
	}
	return true
}

func (s *objectSchema) add(name string, schema json.RawMessage) {
	switch earlier := s.members[name]; {
	case earlier == nil:
		s.names = append(s.names, name)
	case string(schema) == "{}" || bytes.Equal(earlier, schema):
		return
	case string(earlier) != "{}" && len(earlier) < 16<<10:
		schema = fmt.Appendf(nil, `{"allOf":[%s,%s]}`, earlier, schema)
	}
	s.members[name] = schema
}

// needs reports whether a request may have to send a member of that name.
func (s *objectSchema) needs(name string) bool {
	return s.members[name] != nil && !document.Lenient[schemaJSON](s.members[name]).ReadOnly
}

// forRequests makes readOnly members optional: only an answer must have them.
func forRequests(schema json.RawMessage) json.RawMessage { return relax(schema, nil) }

// relax takes the readOnly names of the object that schema is a part of, if any.
func relax(schema json.RawMessage, readOnly map[string]bool) json.RawMessage {
	if len(readOnly) == 0 && !bytes.Contains(schema, []byte(`"readOnly"`)) || schema[0] != '{' {
		return schema
	}
	if readOnly == nil {
		readOnly = map[string]bool{}
	}
	findReadOnly(schema, readOnly)
	members := document.Lenient[document.Object](schema)
	for i, m := range members {
		var value any
		switch m.Name {
		case "required":
			value = slices.DeleteFunc(append([]string{}, document.Lenient[[]string](m.Value)...), func(name string) bool { return readOnly[name] })
		case "items", "additionalProperties":
			value = relax(m.Value, nil)
		case "properties":
			properties := document.Lenient[document.Object](m.Value)
			for j := range properties {
				properties[j].Value = relax(properties[j].Value, nil)
			}
			value = properties
		case "allOf", "anyOf", "oneOf":
			parts := document.Lenient[[]json.RawMessage](m.Value)
			for j := range parts {
				parts[j] = relax(parts[j], readOnly)
			}
			value = parts
		default:
			continue
		}
		members[i].Value, _ = json.Marshal(value) // its parts are JSON
	}
	text, _ := members.MarshalJSON()
	return text
}

func findReadOnly(schema json.RawMessage, names map[string]bool) {
	s := document.Lenient[schemaJSON](schema)
	for _, m := range s.Properties {
		if document.Lenient[struct{ ReadOnly bool }](m.Value).ReadOnly {
			names[m.Name] = true
		}
	}
	for _, part := range s.AllOf {
		findReadOnly(part, names)
	}
}
