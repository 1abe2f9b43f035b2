package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/document"
)

const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"

	// wholeBody is the argument for a body that cannot be spread out by name.
	wholeBody     = "body"
	maxParameters = 1000
)

// A parameter is a value with a place outside the body.
type parameter struct {
	Name, In, Description, Style string

	Required bool
	Explode  *bool
	Schema   json.RawMessage
	Content  document.Object

	argument string // its name in the input
}

var styles = map[string][]string{ // the default comes first
	inPath:   {"simple", "label", "matrix"},
	inQuery:  {"form", "spaceDelimited", "pipeDelimited", "deepObject"},
	inHeader: {"simple"},
}

// inputJSON is the schema of an operation's arguments.
type inputJSON struct {
	Type       string          `json:"type"`
	Properties document.Object `json:"properties"`
	Required   []string        `json:"required,omitempty"`
	Others     json.RawMessage `json:"additionalProperties"`
}

func (in *inputJSON) add(name string, schema json.RawMessage, required bool) {
	if in.Properties = append(in.Properties, document.Member{Name: name, Value: schema}); required {
		in.Required = append(in.Required, name)
	}
}

// NewOperation makes an operation of a description that gives only a method, a path
// and an object's schema. What the path does not take goes to the query for GET,
// HEAD and DELETE, and otherwise to a JSON body.
func NewOperation(method, path, effect string, input json.RawMessage) *Operation {
	o := newOperation(strings.ToUpper(strings.TrimSpace(method)), path, effect)
	in, inPaths := document.Lenient[inputJSON](input), o.template.names()
	for _, name := range inPaths {
		o.parameters = append(o.parameters, parameter{Name: name, In: inPath, Style: "simple", argument: name})
		if in.Properties.Get(name) == nil {
			in.add(name, json.RawMessage(`{"type":"string"}`), true)
		} else if !slices.Contains(in.Required, name) {
			in.Required = append(in.Required, name)
		}
	}
	if o.openQuery = o.Method == http.MethodGet || o.Method == http.MethodHead || o.Method == http.MethodDelete; !o.openQuery {
		o.body = &body{mediaType: jsonType}
	}
	if in.Type = "object"; in.Others == nil {
		in.Others = json.RawMessage("true")
	}
	o.Input, _ = json.Marshal(in) // its parts are JSON
	return o
}

// input gives o its parameters, its body and the schema of both.
func (l *loader) input(o *Operation, parameters []json.RawMessage, requestBody json.RawMessage) (err error) {
	declared, err := l.parameters(o, parameters)
	if err != nil {
		return err
	}
	var content objectSchema
	if o.body, content, err = l.body(o, requestBody); err != nil {
		return fmt.Errorf("its body: %w", err)
	}
	declared = slices.DeleteFunc(declared, func(p parameter) bool {
		why := p.leftOut(o)
		if why != "" {
			o.Notes = append(o.Notes, fmt.Sprintf("%.20s parameter %.100q is left out: %s", p.In, p.Name, why))
		}
		return why != ""
	})
	taken := map[string]bool{}
	if o.body != nil {
		o.body.whole = o.body.whole || slices.ContainsFunc(declared, func(p parameter) bool { return content.needs(p.Name) })
		taken[wholeBody] = o.body.whole
	}

	in := inputJSON{Type: "object", Others: json.RawMessage("false")}
	for _, p := range declared {
		if len(p.Content) > 0 {
			p.Schema = document.Lenient[mediaJSON](p.Content[0].Value).Schema
		}
		schema, err := l.refs.Schema(p.Schema)
		if err == nil && !slices.Contains(styles[p.In], p.Style) {
			err = fmt.Errorf("style %.40q in %.20q is not supported", p.Style, p.In)
		}
		if err != nil && p.Required {
			return fmt.Errorf("parameter %.100q: %w", p.Name, err)
		} else if err != nil {
			o.Notes = append(o.Notes, fmt.Sprintf("parameter %.100q is left out: %v", p.Name, err))
			continue
		}
		for p.argument = p.Name; taken[p.argument]; {
			p.argument = p.In + "." + p.argument
		}
		in.add(p.argument, described(schema, p.Description), p.Required)
		taken[p.argument], p.Schema, o.parameters = true, nil, append(o.parameters, p)
	}
	if o.body != nil {
		o.body.addTo(&in, content, taken)
	}
	o.Input, err = json.Marshal(in)
	return err
}

// parameters returns one for each place: the last that is declared for it.
func (l *loader) parameters(o *Operation, list []json.RawMessage) (all []parameter, _ error) {
	if len(list) > maxParameters {
		return nil, fmt.Errorf("%w: it has more than %d parameters", document.ErrLimit, maxParameters)
	}
	for _, name := range o.template.names() { // files forget to declare these
		all = append(all, parameter{Name: name, In: inPath, Style: "simple", Required: true, Schema: json.RawMessage(`{"type":"string"}`)})
	}
	for _, raw := range list {
		raw, err := l.follow(raw)
		if err != nil {
			return nil, fmt.Errorf("a parameter: %w", err)
		}
		p := document.Lenient[parameter](raw)
		p.In = cmp.Or(strings.ToLower(strings.TrimSpace(p.In)), inQuery)
		if p.Required = p.Required || p.In == inPath; p.Style == "" {
			p.Style = "form"
			if known := styles[p.In]; known != nil {
				p.Style = known[0]
			}
		}
		if i := slices.IndexFunc(all, func(q parameter) bool {
			return q.In == p.In && (q.Name == p.Name || p.In == inHeader && strings.EqualFold(q.Name, p.Name))
		}); i >= 0 {
			all[i] = p
		} else {
			all = append(all, p)
		}
	}
	return all, nil
}

// leftOut says why a parameter is no argument, even if the file requires it.
func (p parameter) leftOut(o *Operation) string {
	switch {
	case p.Name == "":
		return "it has no name"
	case p.In == inPath && !strings.Contains(o.Path, "{"+p.Name+"}"):
		return "the path has no place for it"
	case p.In == inHeader && reservedHeader(p.Name):
		return "no argument may set that header"
	}
	return ""
}

// reservedHeader knows the headers that say who calls, where a request goes, or how
// it is framed. Many servers read _ as -.
func reservedHeader(name string) bool {
	if !httpguts.ValidHeaderFieldName(name) {
		return true
	}
	name = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
	switch name {
	case "host", "authorization", "cookie", "forwarded", "x-real-ip", "x-original-url", "x-rewrite-url", "x-method-override",
		"accept", "accept-encoding", "content-type", "content-length", "content-encoding", "content-digest",
		"connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "expect", "proxy":
		return true
	}
	return slices.ContainsFunc([]string{"signature", "x-didwba-", "x-forwarded-", "proxy-", "x-http-method"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// described gives a schema the description of the parameter or body that has it.
func described(schema json.RawMessage, description string) json.RawMessage {
	members := document.Lenient[document.Object](schema)
	if description == "" || members == nil {
		return schema
	}
	members = slices.DeleteFunc(members, func(m document.Member) bool { return m.Name == "description" })
	text, _ := append(members, document.Member{Name: "description", Value: document.Quote(description)}).MarshalJSON()
	return text
}
