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

// A Message holds the parts of an HTTP message that a signature can cover.
type Message struct {
	Method    string
	Scheme    string
	Host      string // as sent; part of @target-uri
	Authority string // the value of @authority
	URI       string // the raw path and query
	Status    int    // zero for a request
	Header    http.Header
}

// AppendBase appends the signature base, which is the text that is signed (RFC 9421, section 2.5).
// params is the serialised list of components with its parameters.
func (m *Message) AppendBase(base []byte, components []string, params string) ([]byte, error) {
	for _, name := range components {
		base = appendAll(base, `"`, name, `": `)

		var present bool
		base, present = m.appendValue(base, name)
		if !present {
			return nil, fmt.Errorf("the signature covers %.60q, which the request does not have", name)
		}

		base = append(base, '\n')
	}

	return appendAll(base, `"@signature-params": `, params), nil
}

// appendValue appends the value of a component, and reports whether the message has that component.
func (m *Message) appendValue(base []byte, component string) ([]byte, bool) {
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
		// Looking a header up by its canonical name saves an allocation.
		return m.appendHeader(base, HeaderContentDigest)
	}

	// No header may stand in for a derived component that is not supported.
	if strings.HasPrefix(component, "@") {
		return base, false
	}

	// net/http keeps Host apart from the other headers.
	if strings.EqualFold(component, "host") {
		return append(base, m.Host...), true
	}

	return m.appendHeader(base, component)
}

// appendHeader appends all lines of a header as one value, and reports whether there are any.
func (m *Message) appendHeader(base []byte, name string) ([]byte, bool) {
	values := m.Header.Values(name)

	for i, value := range values {
		if i > 0 {
			base = append(base, ", "...)
		}
		base = append(base, strings.Trim(value, " \t")...)
	}

	return base, len(values) > 0
}

func appendAll(out []byte, parts ...string) []byte {
	for _, part := range parts {
		out = append(out, part...)
	}

	return out
}
