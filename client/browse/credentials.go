package browse

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

// Credentials are secret headers, each for one origin. No error quotes one.
type Credentials map[wire.Origin]http.Header

// Read adds lines of "ORIGIN TOKEN" or "ORIGIN Name: value". A # starts a comment, at the
// start of a line or after a space. A header replaces the one from an earlier call.
func (c Credentials) Read(text []byte) error {
	comment := regexp.MustCompile(`(^|\s)#.*`)
	read := Credentials{}

	for i, line := range textfile.Lines(text) {
		line = comment.ReplaceAllString(line, "")
		if line == "" {
			continue
		}

		if err := read.addLine(line); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}

	for origin, header := range read {
		maps.Copy(c.headersOf(origin), header)
	}

	return nil
}

func (c Credentials) addLine(line string) error {
	words := strings.Fields(line)

	origin, err := wire.ParseOrigin(words[0])
	if err != nil {
		return err
	}

	if len(words) == 2 && strings.Contains(words[1], ":") {
		return errors.New("this could be a token or a header; write 'Name: value' with its space, or 'Bearer TOKEN'")
	}

	name, value, err := parseSecret(strings.TrimPrefix(line, words[0]))
	if err != nil {
		return err
	}

	header := c.headersOf(origin)
	if earlier := header.Get(name); earlier != "" && earlier != value {
		return fmt.Errorf("an earlier entry gives %s another value for the same header; keep one", origin)
	}
	header.Set(name, value)

	return nil
}

// Add takes a bearer token, or a whole header as "Name: value".
func (c Credentials) Add(originText, secret string) error {
	origin, err := wire.ParseOrigin(originText)
	if err != nil {
		return err
	}

	name, value, err := parseSecret(secret)
	if err != nil {
		return err
	}

	c.headersOf(origin).Set(name, value)

	return nil
}

func (c Credentials) headersOf(origin wire.Origin) http.Header {
	if c[origin] == nil {
		c[origin] = http.Header{}
	}

	return c[origin]
}

// parseSecret returns the header that carries a secret.
func parseSecret(secret string) (name, value string, err error) {
	errShape := errors.New("want a token with no space in it, or a header as 'Name: value'")
	secret = strings.TrimSpace(secret)

	name, value, isHeader := strings.Cut(secret, ": ")
	if !isHeader {
		token, hasScheme := wire.CutScheme(secret, "Bearer")
		if !hasScheme {
			token = secret
		}

		if token == "" || strings.ContainsFunc(token, unicode.IsSpace) {
			return "", "", errShape
		}

		name = wire.HeaderAuthorization
		value = "Bearer " + token
	}

	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", errShape
	}

	return name, strings.TrimSpace(value), nil
}
