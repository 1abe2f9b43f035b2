package browse

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

// Credentials are secret headers, each for one origin.
type Credentials map[wire.Origin]http.Header

// Read adds lines of "ORIGIN TOKEN" or "ORIGIN Name: value". Its errors quote none.
func (c Credentials) Read(text []byte) error {
	for i, line := range textfile.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		origin := strings.Fields(line)[0]
		if err := c.Add(origin, line[len(origin):]); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return nil
}

// Add takes a bearer token, or a whole header as "Name: value".
func (c Credentials) Add(originText, secret string) error {
	origin, err := wire.ParseOrigin(originText)
	if err != nil {
		return err
	}
	secret = strings.TrimSpace(secret)
	name, value, isHeader := strings.Cut(secret, ": ")
	if !isHeader {
		token, _ := wire.CutScheme(secret, "Bearer")
		if token == "" {
			token = secret
		}
		name, value = wire.HeaderAuthorization, "Bearer "+token
	}
	if secret == "" || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return errors.New("want a token, or a header as 'Name: value'")
	}
	if c[origin] == nil {
		c[origin] = http.Header{}
	}
	c[origin].Set(name, strings.TrimSpace(value))
	return nil
}
