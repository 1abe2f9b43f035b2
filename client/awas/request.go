package awas

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/awas"
)

// A request is an HTTP request that can be sent more than once.
type request struct {
	method string
	url    string
	header http.Header
	body   []byte
}

// newRequest builds a request from the page's preset arguments and the given ones. template is the action's
// endpoint or its preview URL, with any placeholders still in it.
func (r *runner) newRequest(method, template string, given client.Arguments) (*request, error) {
	arguments := client.Arguments{}
	maps.Copy(arguments, r.entry.preset)
	maps.Copy(arguments, given)

	address, err := fillPlaceholders(template, arguments)
	if err != nil {
		return nil, err
	}

	req := &request{method: method, header: r.agentHeader()}
	query, body, err := r.placeArguments(req, arguments)
	if err != nil {
		return nil, err
	}
	r.setBody(req, body)

	isPreview := template != r.entry.Endpoint
	req.url = withQuery(address, query, isPreview)

	if reason := r.site.robots.forbids(req.url); reason != "" {
		return nil, fmt.Errorf("%w: %s", client.ErrUnavailable, reason)
	}
	return req, nil
}

// agentHeader returns the headers with which every request says who sends it.
func (r *runner) agentHeader() http.Header {
	protocol := r.site.protocol

	header := http.Header{}
	header.Set("Accept", "application/json")
	header.Set("User-Agent", userAgent)
	header.Set(awas.VersionHeader, awas.Version)
	header.Set(awas.AgentHeader, "true")
	header.Set(awas.AgentNameHeader, cmp.Or(protocol.AgentName, userAgent+"/1"))
	header.Set(awas.AgentPurposeHeader, cmp.Or(protocol.Purpose, "user-request"))
	return header
}

// placeArguments sets the arguments that are headers on req, and returns those of the query and the body.
func (r *runner) placeArguments(req *request, arguments client.Arguments) (url.Values, client.Arguments, error) {
	statedLocations := map[string]string{}
	for _, parameter := range r.entry.Parameters {
		statedLocations[parameter.Name] = parameter.Location
	}

	query := url.Values{}
	body := client.Arguments{}

	for name, value := range arguments {
		switch locationOf(req.method, statedLocations[name]) {
		case awas.InHeader:
			text := strings.Join(textsOf(value), ", ")
			if !isAllowedHeader(name) || !httpguts.ValidHeaderFieldValue(text) {
				return nil, nil, fmt.Errorf("%w: %.60q cannot be sent as a header", client.ErrArguments, name)
			}
			req.header.Set(name, text)

		case awas.InBody:
			body[name] = value

		default:
			query[name] = textsOf(value)
		}
	}
	return query, body, nil
}

// locationOf says where an argument goes. stated is the location that the site gives for it, if any. By
// default, a method that has a body carries the argument there, and any other method in the query.
func locationOf(method, stated string) string {
	switch {
	case isOneOf(stated, awas.InHeader):
		return awas.InHeader
	case isOneOf(stated, awas.InQuery):
		return awas.InQuery
	case alwaysHasBody(method):
		return awas.InBody
	case method == http.MethodDelete && isOneOf(stated, awas.InBody):
		return awas.InBody
	default:
		return awas.InQuery
	}
}

func alwaysHasBody(method string) bool {
	return isOneOf(method, "post", "put", "patch")
}

// setBody encodes the arguments as a form if a page describes the action as one, and otherwise as JSON.
func (r *runner) setBody(req *request, arguments client.Arguments) {
	hasBody := alwaysHasBody(req.method)

	if hasBody && r.entry.isForm {
		form := url.Values{}
		for name, value := range arguments {
			form[name] = textsOf(value)
		}

		req.body = []byte(form.Encode())
		req.header.Set("Content-Type", "application/x-www-form-urlencoded")
		return
	}

	if hasBody || len(arguments) > 0 {
		req.body = marshal(arguments)
		req.header.Set("Content-Type", "application/json")
	}
}

// withQuery adds arguments to the query that an address already has. Where both have a name, the argument
// wins. In a preview the argument is dropped instead, so that it cannot turn a dry run into a real one.
func withQuery(address string, arguments url.Values, isPreview bool) string {
	path, fixedQuery, _ := strings.Cut(address, "?")
	fixed, _ := url.ParseQuery(fixedQuery) // A pair that is malformed has no name to clash with.

	for name := range fixed {
		if !arguments.Has(name) {
			continue
		}

		if isPreview {
			arguments.Del(name)
		} else {
			fixed.Del(name)
			fixedQuery = fixed.Encode()
		}
	}

	query := strings.Trim(fixedQuery+"&"+arguments.Encode(), "&")
	if query == "" {
		return path
	}
	return path + "?" + query
}

// fillPlaceholders puts arguments in the placeholders of a URL, and deletes those from arguments.
func fillPlaceholders(template string, arguments client.Arguments) (string, error) {
	template = strings.ReplaceAll(template, " ", "%20")
	path, query, hasQuery := strings.Cut(template, "?")

	var used []string
	valueFor := func(placeholder string) (name, value string) {
		name = strings.ReplaceAll(placeholderName(placeholder), "%20", " ")
		used = append(used, name)
		return name, strings.Join(textsOf(arguments[name]), ",")
	}

	var err error
	address := placeholderPattern.ReplaceAllStringFunc(path, func(placeholder string) string {
		name, value := valueFor(placeholder)
		if !isSafeInPath(value) {
			err = fmt.Errorf("%w: %.60s is a part of the path, so it cannot be empty or hold a . or .. segment",
				client.ErrArguments, name)
		}
		return url.PathEscape(value)
	})
	if err != nil {
		return "", err
	}

	if hasQuery {
		address += "?" + placeholderPattern.ReplaceAllStringFunc(query, func(placeholder string) string {
			_, value := valueFor(placeholder)
			return url.QueryEscape(value)
		})
	}

	for _, name := range used {
		delete(arguments, name)
	}
	return address, nil
}

// isSafeInPath reports whether a value stays within its place in a path. Escaping is not enough, since
// many servers decode a path before they route it.
func isSafeInPath(value string) bool {
	if value == "" {
		return false
	}

	for segment := range strings.SplitSeq(strings.ReplaceAll(value, `\`, "/"), "/") {
		if segment == "." || segment == ".." {
			return false
		}
	}
	return true
}

// textsOf returns an argument as the texts of a query, a form or a header. A list gives one text for each
// item, null gives none, and an object gives its JSON.
func textsOf(value json.RawMessage) []string {
	var texts []string

	for _, item := range document.Lenient[document.List[json.RawMessage]](value) {
		if bytes.HasPrefix(item, []byte(`"`)) {
			texts = append(texts, document.Lenient[string](item))
			continue
		}

		var compact bytes.Buffer
		if err := json.Compact(&compact, item); err == nil {
			texts = append(texts, compact.String())
		}
	}
	return texts
}

// isAllowedHeader reports whether a site may have us set a header. It may not choose one that frames,
// routes, signs or identifies the request.
func isAllowedHeader(name string) bool {
	if !httpguts.ValidHeaderFieldName(name) {
		return false
	}

	reservedPrefixes := []string{
		"content-", "proxy-", "signature", "x-ai-agent", "x-forwarded-", "x-http-method", "x-method-",
	}
	for _, prefix := range reservedPrefixes {
		if strings.HasPrefix(strings.ToLower(name), prefix) {
			return false
		}
	}

	return !isOneOf(name, "host", "authorization", "cookie", "connection", "transfer-encoding", "te", "trailer",
		"upgrade", "expect", "forwarded")
}
