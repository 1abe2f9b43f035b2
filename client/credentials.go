package client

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

var errSecretShape = errors.New("want a token with no space in it, or a header as 'Name: value'")

// Credentials are secret headers, each for one origin. The zero value has none. No error of
// its methods quotes a secret.
type Credentials struct {
	byOrigin map[wire.Origin]http.Header
}

// Add gives an origin a secret, which is a bearer token or a whole header as "Name: value".
func (c *Credentials) Add(origin, secret string) error {
	parsed, err := wire.ParseOrigin(origin)
	if err != nil {
		return err
	}

	name, value, err := parseSecret(secret)
	if err != nil {
		return err
	}

	c.headerOf(parsed).Set(name, value)

	return nil
}

// Read adds lines of "ORIGIN TOKEN" or "ORIGIN Name: value". A # starts a comment, at the
// start of a line or after a space. A header replaces the one from an earlier call.
func (c *Credentials) Read(text []byte) error {
	comment := regexp.MustCompile(`(^|\s)#.*`)

	var read Credentials
	for i, line := range textfile.Lines(text) {
		line = comment.ReplaceAllString(line, "")
		if line == "" {
			continue
		}

		if err := read.addLine(line); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}

	c.merge(read)

	return nil
}

func (c *Credentials) addLine(line string) error {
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

	header := c.headerOf(origin)
	earlier := header.Get(name)
	if earlier != "" && earlier != value {
		return fmt.Errorf("an earlier entry gives %s another value for the same header; keep one", origin)
	}
	header.Set(name, value)

	return nil
}

// merge adds the headers of other, which replace those of the same name and origin.
func (c *Credentials) merge(other Credentials) {
	for origin, header := range other.byOrigin {
		maps.Copy(c.headerOf(origin), header)
	}
}

// clone returns a copy that later changes to c do not reach.
func (c *Credentials) clone() Credentials {
	var copied Credentials
	copied.merge(*c)

	return copied
}

// headerOf returns an origin's headers for writing.
func (c *Credentials) headerOf(origin wire.Origin) http.Header {
	if c.byOrigin == nil {
		c.byOrigin = map[wire.Origin]http.Header{}
	}
	if c.byOrigin[origin] == nil {
		c.byOrigin[origin] = http.Header{}
	}

	return c.byOrigin[origin]
}

// parseSecret returns the header that carries a secret.
func parseSecret(secret string) (name, value string, err error) {
	secret = strings.TrimSpace(secret)

	name, value, isHeader := strings.Cut(secret, ": ")
	if !isHeader {
		token, hasScheme := wire.CutScheme(secret, "Bearer")
		if !hasScheme {
			token = secret
		}

		if token == "" || strings.ContainsFunc(token, unicode.IsSpace) {
			return "", "", errSecretShape
		}

		name = wire.HeaderAuthorization
		value = "Bearer " + token
	}

	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", errSecretShape
	}

	return name, strings.TrimSpace(value), nil
}
