package calling

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
)

const (
	// maxJSONBody bounds a body with --json, which must be held in memory.
	maxJSONBody = 64 << 20
	// maxRefusalBody is how much of a body is searched for the reason of a refusal.
	maxRefusalBody = 8 << 10
)

// A fetchResult is what 'fetch --json' prints. It has Text if the body is UTF-8, and otherwise Binary.
type fetchResult struct {
	Status  int         `json:"status"`
	URL     string      `json:"url"`
	Headers http.Header `json:"headers"`
	Text    *string     `json:"body,omitempty"`
	Binary  []byte      `json:"body_base64,omitempty"`
}

// printResponse prints a response. It returns the start of the body, in which a server may
// give its reason for a refusal.
func (g *group) printResponse(c *cli.Context, response *http.Response) (bodyStart []byte, err error) {
	var start prefixBuffer

	body := io.TeeReader(response.Body, &start)

	if c.Bool("json") {
		err = g.printResponseAsJSON(response, body)
	} else {
		_, err = io.Copy(g.Stdout, body)
	}

	return start, err
}

func (g *group) printResponseAsJSON(response *http.Response, body io.Reader) error {
	content, err := io.ReadAll(io.LimitReader(body, maxJSONBody+1))
	if err != nil {
		return err
	}

	if len(content) > maxJSONBody {
		return errors.New("--json takes a body of at most 64 MiB")
	}

	result := fetchResult{
		Status:  response.StatusCode,
		URL:     response.Request.URL.String(),
		Headers: response.Header,
	}

	// Servers issue tokens in these two headers.
	result.Headers.Del(wire.HeaderAuthInfo)
	result.Headers.Del(wire.HeaderAuthorization)

	if utf8.Valid(content) {
		result.Text = new(string(content))
	} else {
		result.Binary = content
	}

	return g.JSON(result)
}

// A prefixBuffer keeps the first [maxRefusalBody] bytes that are written to it.
type prefixBuffer []byte

func (b *prefixBuffer) Write(chunk []byte) (int, error) {
	room := maxRefusalBody - len(*b)
	kept := chunk[:min(len(chunk), room)]
	*b = append(*b, kept...)

	return len(chunk), nil
}

// statusError returns nil for a status below 400. Otherwise it returns the server's reason,
// with the next step and the exit status.
func statusError(response *http.Response, body []byte) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}

	origin := wire.OriginOf(response.Request.URL)
	err := fmt.Errorf("%s answered %d %s", origin, response.StatusCode, http.StatusText(response.StatusCode))

	code, description := refusalReason(response.Header, body)
	for _, text := range []string{code, description} {
		if text != "" {
			err = fmt.Errorf("%w: %s", err, text)
		}
	}

	switch code {
	case "invalid_did", "invalid_verification_method":
		err = terminal.WithHint(err,
			"the server must be able to fetch your current document; 'didwba publish' checks that it is live")
	case "invalid_timestamp":
		err = terminal.WithHint(err, "check this machine's clock")
	}

	wait := response.Header.Get("Retry-After")
	if wait != "" {
		err = terminal.WithHint(err, "the server says to retry after %.40s (seconds, or a date)", wait)
	}

	if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return err
	}

	if crossorigin.Crossed(response.Request) {
		err = terminal.WithHint(err, "a redirect to another origin is not signed, and gets none of your headers; "+
			"if you trust %s, fetch from it directly", origin)
	}

	return terminal.WithStatus(err, terminal.ExitRefused)
}

// refusalReason returns what the server says is wrong, from its challenge or else from a JSON body.
func refusalReason(header http.Header, body []byte) (code, description string) {
	for _, challenge := range wire.Challenges(header) {
		if challenge.Params["error"] != "" {
			return challenge.Params["error"], challenge.Params["error_description"]
		}
	}

	var refusal struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}

	_ = json.Unmarshal(body, &refusal) // Any other body gives no reason.

	return refusal.Code, refusal.Description
}
