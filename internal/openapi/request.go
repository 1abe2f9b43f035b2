package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/document"
)

// ErrOtherOperation is wrapped by the error for a value that makes the path of another operation.
var ErrOtherOperation = errors.New("with that value the path would be that of another operation")

var errPathValue = errors.New("a value in the path cannot be empty, or hold . or .. as a segment")

// Request builds the request to a server, such as https://api.example.com/v1, for arguments that fit
// [Operation.Input]. No value can change the path, add a header or reach another operation of the file.
// Unless the operation has an Err, an error is the fault of the arguments.
func (o *Operation) Request(
	ctx context.Context, server *url.URL, arguments map[string]json.RawMessage,
) (*http.Request, error) {
	if o.Err != nil {
		return nil, o.Err
	}

	remaining, err := compactArguments(arguments)
	if err != nil {
		return nil, err
	}

	parts := requestParts{
		operation:  o,
		pathValues: map[string]string{},
		query:      []string{server.RawQuery, o.template.query},
		header:     http.Header{},
	}
	for _, declared := range o.parameters {
		if err := parts.setParameter(declared, remaining[declared.argument]); err != nil {
			return nil, fmt.Errorf("%.60s: %w", declared.argument, err)
		}
		delete(remaining, declared.argument)
	}

	path, err := o.checkedPath(parts.pathValues)
	if err != nil {
		return nil, err
	}

	var content []byte
	if o.body != nil {
		content = o.body.encode(remaining)
	} else if o.restInQuery {
		parts.query = append(parts.query, formPairs(sortedObject(remaining), nil)...)
	}

	req, err := http.NewRequestWithContext(ctx, o.Method, joinURL(server, path, parts.query), bytes.NewReader(content))
	if err != nil {
		return nil, withoutURL(err)
	}

	req.Header = parts.header
	req.Header.Set("Accept", o.accept())
	if content != nil {
		req.Header.Set("Content-Type", o.body.mediaType)
	}

	return req, nil
}

// compactArguments returns a copy of the arguments in which each is valid JSON of limited depth, with no spaces.
func compactArguments(arguments map[string]json.RawMessage) (map[string]json.RawMessage, error) {
	compacted := make(map[string]json.RawMessage, len(arguments))

	for name, value := range arguments {
		if err := document.CheckDepth(value); err != nil {
			return nil, fmt.Errorf("%.60s: %w", name, err)
		}

		var text bytes.Buffer
		if err := json.Compact(&text, value); err != nil {
			return nil, fmt.Errorf("%.60s: %w", name, err)
		}
		compacted[name] = text.Bytes()
	}

	return compacted, nil
}

// checkedPath fills in the operation's path, and refuses a path that would lead elsewhere.
func (o *Operation) checkedPath(values map[string]string) (string, error) {
	path := o.template.fill(values)

	// Each value has been checked alone, but a value can also make a dot segment with the text beside it.
	if hasDotSegment(unescape(path)) {
		return "", errPathValue
	}

	if other := o.otherOperationAt(path); other != nil {
		return "", fmt.Errorf("%w, %.200q", ErrOtherOperation, other.ID)
	}

	return path, nil
}

// joinURL returns the URL of an escaped path below a server, with a query made of the parts that are not empty.
func joinURL(server *url.URL, path string, query []string) string {
	query = slices.DeleteFunc(query, func(part string) bool { return part == "" })

	address := *server
	address.RawPath = strings.TrimRight(server.EscapedPath(), "/") + path
	address.Path = unescape(address.RawPath)
	address.RawQuery = strings.Join(query, "&")
	address.Fragment = ""

	return address.String()
}

// withoutURL strips the URL from an error of net/url, since the URL holds the arguments.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}

	return err
}

// accept returns the value of the request's Accept header.
func (o *Operation) accept() string {
	if o.Streams {
		return "text/event-stream, application/json;q=0.9, */*;q=0.5"
	}

	return "application/json, */*;q=0.5"
}

// requestParts collects the values of a request's parameters.
type requestParts struct {
	operation *Operation
	// pathValues and query are escaped.
	pathValues map[string]string
	query      []string
	header     http.Header
}

// setParameter puts a value in a parameter's place. A nil or null value is left out, unless the path needs it.
func (r *requestParts) setParameter(declared parameter, value json.RawMessage) error {
	if value == nil || isNull(value) {
		if declared.In == inPath {
			return errPathValue
		}

		return nil
	}

	// A parameter whose content is JSON is sent as the text of that JSON.
	if len(declared.Content) > 0 && strings.Contains(declared.Content[0].Name, "json") {
		value = document.Quote(string(value))
	}

	switch declared.In {
	case inPath:
		return r.setInPath(declared, value)
	case inHeader:
		return r.setInHeader(declared, value)
	default:
		return r.setInQuery(declared, value)
	}
}

func (r *requestParts) setInPath(declared parameter, value json.RawMessage) error {
	// Some servers decode a path twice, so the value is checked as they would see it.
	decodedAgain := strings.Join(declared.items(value, unescape), "/")
	if strings.Trim(decodedAgain, "/") == "" || hasDotSegment(decodedAgain) {
		return errPathValue
	}

	r.pathValues[declared.Name] = declared.pathText(value)

	return nil
}

func (r *requestParts) setInHeader(declared parameter, value json.RawMessage) error {
	verbatim := func(text string) string { return text }

	text := strings.Join(declared.items(value, verbatim), ",")
	if !httpguts.ValidHeaderFieldValue(text) {
		return errors.New("it goes in a header, which cannot hold a line break or a control character")
	}

	r.header.Set(declared.Name, text)

	return nil
}

func (r *requestParts) setInQuery(declared parameter, value json.RawMessage) error {
	for _, pair := range declared.pairs(value) {
		// The members of an exploded object are sent under their own names, which the caller chooses.
		escapedName, _, _ := strings.Cut(pair, "=")
		name := unescape(escapedName)
		if name != declared.Name && r.operation.hasQueryParameter(name) {
			return fmt.Errorf("its member %.60q would be taken for the parameter of that name", name)
		}

		r.query = append(r.query, pair)
	}

	return nil
}

// hasQueryParameter reports whether the operation declares the named query parameter, or fixes it in its path.
func (o *Operation) hasQueryParameter(name string) bool {
	// With an error, ParseQuery still returns the pairs that it can read.
	fixed, _ := url.ParseQuery(o.template.query)
	if fixed.Has(name) {
		return true
	}

	return slices.ContainsFunc(o.parameters, func(declared parameter) bool {
		return declared.In == inQuery && declared.Name == name
	})
}

// sortedObject returns arguments as an object whose members are sorted by name.
func sortedObject(arguments map[string]json.RawMessage) document.Object {
	var members document.Object
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		members = append(members, document.Member{Name: name, Value: arguments[name]})
	}

	return members
}
