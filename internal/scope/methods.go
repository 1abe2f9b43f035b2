package scope

import (
	"net/url"
	"strings"

	"github.com/didwba/didwba/internal/wire"
)

// Methods returns each method that a server could take a request for: its own, and any that the query
// names in _method, as several web frameworks allow.
func Methods(method string, target wire.Target) []string {
	methods := []string{method}

	_, query, _ := strings.Cut(target.URI, "?")
	isSeparator := func(char rune) bool { return char == '&' || char == ';' }

	for _, pair := range strings.FieldsFunc(query, isSeparator) {
		name, value, _ := strings.Cut(pair, "=")

		// PHP drops the spaces before a name, and reads a dot in it as an underscore.
		name = strings.TrimSpace(unescapeQuery(name))
		name = strings.ReplaceAll(name, ".", "_")

		if strings.EqualFold(name, "_method") && value != "" {
			methods = append(methods, strings.ToUpper(unescapeQuery(value)))
		}
	}

	return methods
}

// unescapeQuery leaves text with a bad escape as it is, as lenient servers do.
func unescapeQuery(text string) string {
	decoded, err := url.QueryUnescape(text)
	if err != nil {
		return text
	}

	return decoded
}
