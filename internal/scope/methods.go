package scope

import (
	"net/url"
	"strings"

	"github.com/didwba/didwba/internal/wire"
)

// Methods returns each method that a server could take a request for: its own,
// and any that the query names in _method, as several web frameworks allow.
func Methods(method string, t wire.Target) []string {
	methods := []string{method}

	_, query, _ := strings.Cut(t.URI, "?")
	for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")

		// PHP reads a dot in a name as an underscore, and drops spaces before it.
		name = strings.ReplaceAll(strings.TrimSpace(unescape(name)), ".", "_")
		if strings.EqualFold(name, "_method") && value != "" {
			methods = append(methods, strings.ToUpper(unescape(value)))
		}
	}

	return methods
}

// unescape leaves text with a bad escape as it is, as lenient servers do.
func unescape(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}

	return text
}
