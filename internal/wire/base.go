package wire

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// The components that did:wba signs.
const (
	Method        = "@method"
	TargetURI     = "@target-uri"
	Authority     = "@authority"
	ContentDigest = "content-digest"
)

// A Message is an HTTP message as a signature sees it.
type Message struct {
	Method    string
	Scheme    string
	Host      string // as sent; part of @target-uri
	Authority string // the value of @authority
	URI       string // the raw path and query
	Status    int    // of a response
	Header    http.Header
}

// AppendBase appends the signature base of RFC 9421, section 2.5. params is
// the serialised list of components with its parameters.
func (m *Message) AppendBase(base []byte, components []string, params string) ([]byte, error) {
	for _, name := range components {
		base = appendAll(base, `"`, name, `": `)
		var ok bool
		if base, ok = m.appendValue(base, name); !ok {
			return nil, fmt.Errorf("the signature covers %.60q, which the request does not have", name)
		}
		base = append(base, '\n')
	}
	return appendAll(base, `"@signature-params": `, params), nil
}

func (m *Message) appendValue(base []byte, component string) (_ []byte, ok bool) {
	switch component {
	case Method:
		return append(base, m.Method...), true
	case TargetURI:
		return appendAll(base, m.Scheme, "://", m.Host, m.URI), true
	case Authority:
		return append(base, m.Authority...), true
	case "@scheme":
		return append(base, m.Scheme...), true
	case "@request-target":
		return append(base, m.URI...), true
	case "@path":
		path, _, _ := strings.Cut(m.URI, "?")
		return append(base, path...), true
	case "@query":
		_, query, _ := strings.Cut(m.URI, "?")
		return appendAll(base, "?", query), true
	case "@status":
		return strconv.AppendInt(base, int64(m.Status), 10), m.Status != 0
	case ContentDigest:
		component = HeaderContentDigest // spares the lookup an allocation
	}
	if strings.HasPrefix(component, "@") { // no header may stand in for a derived component
		return base, false
	}
	if strings.EqualFold(component, "host") { // net/http keeps it out of Header
		return append(base, m.Host...), true
	}
	values := m.Header.Values(component)
	for i, value := range values {
		if i > 0 {
			base = append(base, ", "...)
		}
		base = append(base, strings.Trim(value, " \t")...)
	}
	return base, len(values) > 0
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}
