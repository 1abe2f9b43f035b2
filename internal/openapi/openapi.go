// Package openapi turns an OpenAPI 3 file into operations that take named arguments.
//
// Call [Load], check arguments against [Operation.Input], and then call [Operation.Request].
//
// The package reads the few members that it needs by itself, and uses no OpenAPI library. A fault in the file
// then costs one operation and not the whole file, and no command pays for a library's start-up.
package openapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// A Spec is a loaded OpenAPI file. It is safe for concurrent use.
type Spec struct {
	Title       string
	Description string
	// Version is that of the API, not of OpenAPI.
	Version string
	// Operations are in the file's order. They include those that cannot be called.
	Operations []*Operation
	// Problems name the paths whose operations could not even be listed.
	Problems []error
}

// An Operation is one method of one path.
type Operation struct {
	// ID is the operationId, or else the [Operation.Route]. It is unique in its file.
	ID     string
	Method string
	// Path is the template as the file has it, such as /pets/{id}.
	Path        string
	Summary     string
	Description string
	// Servers are base URLs with their variables filled in. They may be relative, and there may be none.
	Servers []string
	// Writes is false for GET and HEAD and true for other methods, unless x-effect says read or write.
	Writes bool
	// Streams is true if the answer may be a stream of events.
	Streams bool
	// Input is the JSON Schema of the arguments: one object, with no references.
	Input json.RawMessage
	// Err is the reason why the operation cannot be called, or nil.
	Err error
	// Notes say which optional parts of the operation were left out.
	Notes []string

	template   template
	parameters []parameter
	// body is nil if a request has none.
	body *body
	// restInQuery is true if the arguments that have no parameter go to the query.
	restInQuery bool
	// spec has the other operations of the same file. It is nil for an operation from [NewOperation].
	spec *Spec
}

// Route returns the method and the path, as in "GET /pets/{id}".
func (o *Operation) Route() string {
	return o.Method + " " + o.Path
}

// NewOperation makes an operation from a description that gives only a method, a path and an object's schema.
// The effect is "read", "write" or "". The arguments that the path does not take go to the query for GET, HEAD
// and DELETE, and otherwise to a JSON body.
func NewOperation(method, path, effect string, input json.RawMessage) *Operation {
	operation := newBareOperation(strings.ToUpper(strings.TrimSpace(method)), path, effect)

	schema := document.Lenient[inputSchema](input)
	schema.Type = "object"
	if schema.AdditionalProperties == nil {
		schema.AdditionalProperties = json.RawMessage("true")
	}

	for _, name := range operation.template.names() {
		operation.parameters = append(operation.parameters, parameter{
			Name:     name,
			In:       inPath,
			Style:    styleSimple,
			argument: name,
		})

		if schema.Properties.Get(name) == nil {
			schema.add(name, json.RawMessage(stringSchema), true)
		} else if !slices.Contains(schema.Required, name) {
			schema.Required = append(schema.Required, name)
		}
	}
	operation.Input = marshal(schema)

	switch operation.Method {
	case http.MethodGet, http.MethodHead, http.MethodDelete:
		operation.restInQuery = true
	default:
		operation.body = &body{mediaType: jsonType}
	}

	return operation
}

// newBareOperation returns an operation that takes no arguments yet.
func newBareOperation(method, path, effect string) *Operation {
	operation := &Operation{
		Method: method,
		Path:   strings.TrimSpace(path),
		Writes: writes(method, effect),
		Input:  json.RawMessage(`{"type":"object"}`),
	}
	operation.ID = operation.Route()
	operation.template, operation.Err = parseTemplate(operation.Path)

	// TRACE is refused because its answer would echo the request's credentials.
	if !isMethod(method) || method == http.MethodTrace {
		operation.Err = fmt.Errorf("method %.20q is not supported", method)
	}

	return operation
}

// writes reports whether an operation may change something. A misspelt effect counts as a write, which is the
// safe mistake.
func writes(method, effect string) bool {
	switch strings.ToLower(strings.TrimSpace(effect)) {
	case "read":
		return false
	case "":
		return method != http.MethodGet && method != http.MethodHead
	default:
		return true
	}
}

// isMethod reports whether OpenAPI has operations for a method.
func isMethod(method string) bool {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		http.MethodOptions, http.MethodTrace:
		return true
	}

	return false
}

// plainText returns the text of a JSON string, "" for null or no value, and any other value as JSON.
func plainText(value json.RawMessage) string {
	if len(value) == 0 || value[0] == '"' || isNull(value) {
		return document.Lenient[string](value)
	}

	return string(value)
}

// The first byte tells the type of a JSON value. These functions take valid JSON with no space before it.

func isObject(value json.RawMessage) bool { return value[0] == '{' }
func isArray(value json.RawMessage) bool  { return value[0] == '[' }
func isNull(value json.RawMessage) bool   { return value[0] == 'n' }

// marshal encodes a value that is made only of strings and of valid JSON, so that encoding cannot fail.
func marshal(value any) json.RawMessage {
	text, _ := json.Marshal(value)

	return text
}
