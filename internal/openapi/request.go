package openapi

import (
	"bytes"
	"cmp"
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

// Request builds the request to a server, such as https://api.example.com/v1, for
// arguments that fit [Operation.Input]. No value can change the path, add a header
// or reach another operation of the file. Unless the operation has an Err, an error
// is the arguments' fault.
func (o *Operation) Request(ctx context.Context, server *url.URL, arguments map[string]json.RawMessage) (*http.Request, error) {
	if o.Err != nil {
		return nil, o.Err
	}
	rest := make(map[string]json.RawMessage, len(arguments))
	for name, value := range arguments {
		var compact bytes.Buffer
		if err := cmp.Or(document.CheckDepth(value), json.Compact(&compact, value)); err != nil {
			return nil, fmt.Errorf("%.60s: %w", name, err)
		}
		rest[name] = compact.Bytes()
	}
	r := request{path: map[string]string{}, header: http.Header{}, query: []string{server.RawQuery, o.template.query}}
	for _, p := range o.parameters {
		if err := r.place(o, p, rest[p.argument]); err != nil {
			return nil, fmt.Errorf("%.60s: %w", p.argument, err)
		}
		delete(rest, p.argument)
	}
	path := o.template.fill(r.path)
	if hasDotSegment(unescape(path)) {
		return nil, errDots
	}
	if other := o.rival(path); other != nil {
		return nil, fmt.Errorf("%w, %.200q", ErrOtherOperation, other.ID)
	}

	var content []byte
	switch {
	case o.body != nil:
		content = o.body.encode(rest)
	case o.openQuery:
		r.query = append(r.query, form(sorted(rest), nil)...)
	}
	address := *server
	address.RawPath = strings.TrimRight(server.EscapedPath(), "/") + path
	address.Path, address.Fragment = unescape(address.RawPath), ""
	address.RawQuery = strings.Join(slices.DeleteFunc(r.query, func(pair string) bool { return pair == "" }), "&")
	req, err := http.NewRequestWithContext(ctx, o.Method, address.String(), bytes.NewReader(content))
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the URL, which holds the arguments
	}
	if req.Header = r.header; content != nil {
		req.Header.Set("Content-Type", o.body.mediaType)
	}
	if req.Header.Set("Accept", "application/json, */*;q=0.5"); o.Streams {
		req.Header.Set("Accept", "text/event-stream, application/json;q=0.9, */*;q=0.5")
	}
	return req, nil
}

// ErrOtherOperation is wrapped by the error for a value that makes the path of another operation.
var ErrOtherOperation = errors.New("with that value the path would be that of another operation")

var errDots = errors.New("a value in the path cannot be empty, or hold . or .. as a segment")

// A request is the parts of one so far. Path and query are escaped.
type request struct {
	path   map[string]string
	query  []string
	header http.Header
}

func (r *request) place(o *Operation, p parameter, value json.RawMessage) error {
	if value == nil || string(value) == "null" {
		if p.In == inPath {
			return errDots
		}
		return nil
	}
	if len(p.Content) > 0 && strings.Contains(p.Content[0].Name, "json") {
		value = document.Quote(string(value))
	}
	switch p.In {
	case inPath:
		// Some servers decode twice.
		if text := strings.Join(p.words(value, unescape), "/"); strings.Trim(text, "/") == "" || hasDotSegment(text) {
			return errDots
		}
		r.path[p.Name] = p.inPath(value)
	case inHeader:
		text := strings.Join(p.words(value, func(s string) string { return s }), ",")
		if !httpguts.ValidHeaderFieldValue(text) {
			return errors.New("it goes in a header, which cannot hold a line break or a control character")
		}
		r.header.Set(p.Name, text)
	default:
		for _, pair := range p.pairs(value) {
			name, _, _ := strings.Cut(pair, "=")
			if name = unescape(name); name != p.Name && o.hasInQuery(name) {
				return fmt.Errorf("its member %.60q would be taken for the parameter of that name", name)
			}
			r.query = append(r.query, pair)
		}
	}
	return nil
}

func (o *Operation) hasInQuery(name string) bool {
	fixed, _ := url.ParseQuery(o.template.query) // what it can read will do
	return fixed.Has(name) || slices.ContainsFunc(o.parameters, func(p parameter) bool { return p.In == inQuery && p.Name == name })
}

// encode returns nil for no body.
func (b *body) encode(arguments map[string]json.RawMessage) []byte {
	value := arguments[wholeBody]
	if !b.whole && (len(arguments) > 0 || !b.optional) {
		value, _ = sorted(arguments).MarshalJSON()
	} else if !b.whole || value == nil {
		return nil
	}
	switch {
	case b.mediaType == formType && value[0] == '{':
		return []byte(strings.Join(form(document.Lenient[document.Object](value), b.fields), "&"))
	case b.mediaType == formType || b.mediaType == textType:
		return []byte(plain(value))
	}
	return value
}

func sorted(arguments map[string]json.RawMessage) (members document.Object) {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		members = append(members, document.Member{Name: name, Value: arguments[name]})
	}
	return members
}

// form returns escaped pairs. An object with no declared style is sent as JSON,
// so that its members cannot pose as other fields.
func form(members document.Object, styled map[string]parameter) (pairs []string) {
	for _, m := range members {
		p := styled[m.Name]
		if p.Name = m.Name; m.Value[0] == '{' && p.Style == "" && p.Explode == nil {
			m.Value = document.Quote(string(m.Value))
		}
		if p.Style = cmp.Or(p.Style, "form"); m.Value[0] != 'n' {
			pairs = append(pairs, p.pairs(m.Value)...)
		}
	}
	return pairs
}
