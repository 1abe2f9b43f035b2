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
)

// A request can be sent more than once.
type request struct {
	method, url string
	header      http.Header
	body        []byte
}

// build puts each argument in its place: a placeholder, the location that its
// parameter names, or else the body of a method that has one, or the query.
func (r *runner) build(method, template string, given client.Arguments) (*request, error) {
	arguments := client.Arguments{}
	maps.Copy(arguments, r.preset)
	maps.Copy(arguments, given)
	address, err := fill(template, arguments)
	if err != nil {
		return nil, err
	}
	req := &request{method: method, header: http.Header{}}
	req.header.Set("Accept", "application/json")
	req.header.Set("AWAS-Version", "1.1")
	req.header.Set("X-AI-Agent", "true")
	req.header.Set("X-AI-Agent-Name", cmp.Or(r.AgentName, product+"/1"))
	req.header.Set("X-AI-Agent-Purpose", cmp.Or(r.Purpose, "user-request"))
	req.header.Set("User-Agent", product)

	locations := map[string]string{}
	for _, p := range r.parameters {
		locations[p.Name] = p.Location
	}
	hasBody := among(method, "post", "put", "patch")
	query, body := url.Values{}, client.Arguments{}
	for name, value := range arguments {
		switch location := locations[name]; {
		case among(location, "header"):
			text := strings.Join(texts(value), ", ")
			if !isFreeHeader(name) || !httpguts.ValidHeaderFieldValue(text) {
				return nil, fmt.Errorf("%w: %.60q cannot be sent as a header", client.ErrArguments, name)
			}
			req.header.Set(name, text)
		case hasBody && !among(location, "query") || method == http.MethodDelete && among(location, "body"):
			body[name] = value
		default:
			query[name] = texts(value)
		}
	}
	if hasBody && r.isForm {
		form := url.Values{}
		for name, value := range body {
			form[name] = texts(value)
		}
		req.body = []byte(form.Encode())
		req.header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else if hasBody || len(body) > 0 {
		req.body = marshal(body)
		req.header.Set("Content-Type", "application/json")
	}
	// An argument replaces its namesake in the endpoint's query, but must not undo a dry run.
	path, fixed, _ := strings.Cut(address, "?")
	own, _ := url.ParseQuery(fixed)
	for name := range own {
		if query.Has(name) && template != r.Endpoint {
			query.Del(name)
		} else if query.Has(name) {
			own.Del(name)
			fixed = own.Encode()
		}
	}
	req.url = path
	if both := strings.Trim(fixed+"&"+query.Encode(), "&"); both != "" {
		req.url += "?" + both
	}
	if why := r.rules.forbid(req.url); why != "" {
		return nil, fmt.Errorf("%w: %s", client.ErrUnavailable, why)
	}
	return req, nil
}

// fill replaces the placeholders, and takes their arguments out.
func fill(template string, arguments client.Arguments) (address string, err error) {
	path, query, hasQuery := strings.Cut(strings.ReplaceAll(template, " ", "%20"), "?")
	var used []string
	replace := func(text string, inPath bool) string {
		return placeholder.ReplaceAllStringFunc(text, func(name string) string {
			name = strings.ReplaceAll(name[1:len(name)-1], "%20", " ")
			value := strings.Join(texts(arguments[name]), ",")
			if used = append(used, name); !inPath {
				return url.QueryEscape(value)
			}
			// Many a server decodes a path before it routes it.
			for part := range strings.SplitSeq(strings.ReplaceAll(value, `\`, "/"), "/") {
				if value == "" || part == "." || part == ".." {
					err = fmt.Errorf("%w: %.60s is a part of the path, so it cannot be empty or hold a . or .. segment", client.ErrArguments, name)
				}
			}
			return url.PathEscape(value)
		})
	}
	if address = replace(path, true); hasQuery {
		address += "?" + replace(query, false)
	}
	for _, name := range used {
		delete(arguments, name)
	}
	return address, err
}

// texts gives a list one text for each item, null none, and an object its JSON.
func texts(value json.RawMessage) (list []string) {
	for _, item := range document.Lenient[document.List[json.RawMessage]](value) {
		var compact bytes.Buffer
		if bytes.HasPrefix(item, []byte(`"`)) {
			list = append(list, document.Lenient[string](item))
		} else if json.Compact(&compact, item) == nil {
			list = append(list, compact.String())
		}
	}
	return list
}

// isFreeHeader reports whether a site may have us set a header: not one that frames,
// routes, signs or identifies the request.
func isFreeHeader(name string) bool {
	lower := strings.ToLower(name)
	for _, prefix := range []string{"content-", "proxy-", "signature", "x-ai-agent", "x-forwarded-", "x-http-method", "x-method-"} {
		if strings.HasPrefix(lower, prefix) {
			return false
		}
	}
	return httpguts.ValidHeaderFieldName(name) &&
		!among(name, "host", "authorization", "cookie", "connection", "transfer-encoding", "te", "trailer", "upgrade", "expect", "forwarded")
}
