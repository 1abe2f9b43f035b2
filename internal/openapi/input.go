package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/document"
)

// The places where a parameter can be sent. A cookie is not one of them.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
)

const (
	maxParameters = 1000
	stringSchema  = `{"type":"string"}`
)

// A parameter is OpenAPI's Parameter Object: a value that is sent outside the body.
type parameter struct {
	Name        string
	In          string
	Description string
	Required    bool
	// Style and Explode say how a list or an object is spelled.
	Style   string
	Explode *bool
	// A parameter has a Schema, or else a Content with the media type and the schema of its value.
	Schema  json.RawMessage
	Content document.Object

	// argument is the parameter's name among the arguments. It differs from Name only if that is taken.
	argument string
}

// An inputSchema is the JSON Schema of an operation's arguments.
type inputSchema struct {
	Type                 string          `json:"type"`
	Properties           document.Object `json:"properties"`
	Required             []string        `json:"required,omitempty"`
	AdditionalProperties json.RawMessage `json:"additionalProperties"`
}

// newInputSchema returns a schema that allows no argument yet.
func newInputSchema() *inputSchema {
	return &inputSchema{Type: "object", AdditionalProperties: json.RawMessage("false")}
}

// add allows one more argument.
func (s *inputSchema) add(name string, schema json.RawMessage, required bool) {
	s.Properties = append(s.Properties, document.Member{Name: name, Value: schema})
	if required {
		s.Required = append(s.Required, name)
	}
}

// loadInput gives an operation its parameters, its body, and the schema of the arguments for both.
func (l *loader) loadInput(operation *Operation, rawParameters []json.RawMessage, rawBody json.RawMessage) error {
	parameters, err := l.readParameters(operation, rawParameters)
	if err != nil {
		return err
	}

	operation.body, err = l.readBody(operation, rawBody)
	if err != nil {
		return fmt.Errorf("its body: %w", err)
	}

	parameters = operation.dropUnusable(parameters)

	// takenNames has the names of the arguments so far.
	takenNames := map[string]bool{}
	if operation.body != nil {
		operation.body.avoidClashes(parameters)
		takenNames[bodyArgument] = operation.body.isOneArgument
	}

	input := newInputSchema()
	for _, declared := range parameters {
		schema, err := l.parameterSchema(declared)
		if err != nil && declared.Required {
			return fmt.Errorf("parameter %.100q: %w", declared.Name, err)
		}
		if err != nil {
			operation.addNote("parameter %.100q is left out: %v", declared.Name, err)
			continue
		}

		declared.argument = freeArgumentName(declared, takenNames)
		takenNames[declared.argument] = true
		input.add(declared.argument, document.WithDescription(schema, declared.Description), declared.Required)
		operation.parameters = append(operation.parameters, declared)
	}

	if operation.body != nil {
		operation.body.addArguments(input, takenNames)
		operation.body.schema = bodySchema{} // Input has it now, so the memory can be freed.
	}

	operation.Input, err = json.Marshal(input)

	return err
}

// freeArgumentName returns a parameter's name. If that is taken, it puts the place before it, as in query.id.
func freeArgumentName(declared parameter, takenNames map[string]bool) string {
	name := declared.Name
	for takenNames[name] {
		name = declared.In + "." + name
	}

	return name
}

// parameterSchema returns the schema of a parameter's value, or the reason why the parameter cannot be sent.
func (l *loader) parameterSchema(declared parameter) (json.RawMessage, error) {
	source := declared.Schema
	if len(declared.Content) > 0 {
		source = document.Lenient[mediaJSON](declared.Content[0].Value).Schema
	}

	schema, err := l.refs.Schema(source)
	if err != nil {
		return nil, err
	}

	if !supportsStyle(declared.In, declared.Style) {
		return nil, fmt.Errorf("style %.40q in %.20q is not supported", declared.Style, declared.In)
	}

	return schema, nil
}

// readParameters returns the parameters of an operation. Of two with the same name and place, the later counts.
func (l *loader) readParameters(operation *Operation, list []json.RawMessage) ([]parameter, error) {
	if len(list) > maxParameters {
		return nil, fmt.Errorf("%w: it has more than %d parameters", document.ErrLimit, maxParameters)
	}

	// Files often forget to declare the placeholders of a path, so each starts as a string.
	var parameters []parameter
	for _, name := range operation.template.names() {
		parameters = append(parameters, parameter{
			Name:     name,
			In:       inPath,
			Style:    styleSimple,
			Required: true,
			Schema:   json.RawMessage(stringSchema),
		})
	}

	for _, item := range list {
		object, err := l.follow(item)
		if err != nil {
			return nil, fmt.Errorf("a parameter: %w", err)
		}

		declared := parseParameter(object)
		earlier := slices.IndexFunc(parameters, declared.overrides)
		if earlier >= 0 {
			parameters[earlier] = declared
		} else {
			parameters = append(parameters, declared)
		}
	}

	return parameters, nil
}

// parseParameter reads a Parameter Object, and fills in the defaults.
func parseParameter(object json.RawMessage) parameter {
	declared := document.Lenient[parameter](object)

	declared.In = strings.ToLower(strings.TrimSpace(declared.In))
	declared.In = cmp.Or(declared.In, inQuery)

	if declared.In == inPath {
		declared.Required = true
	}
	if declared.Style == "" {
		declared.Style = defaultStyle(declared.In)
	}

	return declared
}

// overrides reports whether two parameters have the same place and name. Only a header's name ignores case.
func (p parameter) overrides(other parameter) bool {
	if p.In != other.In {
		return false
	}
	if p.In == inHeader {
		return strings.EqualFold(p.Name, other.Name)
	}

	return p.Name == other.Name
}

// dropUnusable returns the parameters that can be arguments, and notes the others. It drops required ones too.
func (o *Operation) dropUnusable(parameters []parameter) []parameter {
	var usable []parameter

	for _, declared := range parameters {
		var reason string

		switch {
		case declared.Name == "":
			reason = "it has no name"
		case declared.In == inPath && !strings.Contains(o.Path, "{"+declared.Name+"}"):
			reason = "the path has no place for it"
		case declared.In == inHeader && isReservedHeader(declared.Name):
			reason = "no argument may set that header"
		default:
			usable = append(usable, declared)
			continue
		}

		o.addNote("%.20s parameter %.100q is left out: %s", declared.In, declared.Name, reason)
	}

	return usable
}

// isReservedHeader reports whether a header is invalid, or says who calls, where a request goes or how it is framed.
func isReservedHeader(name string) bool {
	if !httpguts.ValidHeaderFieldName(name) {
		return true
	}

	// Many servers read _ and . in a header's name as -.
	name = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))

	switch name {
	case "host", "authorization", "cookie", "forwarded",
		"x-real-ip", "x-original-url", "x-rewrite-url", "x-method-override",
		"accept", "accept-encoding", "content-type", "content-length", "content-encoding", "content-digest",
		"connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "expect", "proxy":
		return true
	}

	for _, prefix := range []string{"signature", "x-didwba-", "x-forwarded-", "proxy-", "x-http-method"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}

	return false
}
