package native

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/httpstatus"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/watchdog"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// A request is a GET, or a POST if it has a body.
type request struct {
	url *url.URL
	// body is sent as JSON.
	body any
	// header adds to the default headers, or replaces them.
	header http.Header
	// writes is true if the request may change the site. A failure then leaves its outcome unclear.
	writes bool
}

// build makes the HTTP request.
func (r request) build(ctx context.Context) (*http.Request, error) {
	method := http.MethodGet
	header := http.Header{"Accept": {"application/json"}}

	var body []byte
	if r.body != nil {
		encoded, err := encodeBody(r.body)
		if err != nil {
			return nil, err
		}

		body = encoded
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	maps.Copy(header, r.header)

	req, err := http.NewRequestWithContext(ctx, method, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header

	return req, nil
}

// encodeBody returns a message as JSON, if that keeps to the protocol's limit.
func encodeBody(message any) ([]byte, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	if len(body) > nativeprotocol.MaxRequestSize {
		return nil, fmt.Errorf("%w: they are larger than the limit of %d KiB",
			client.ErrArguments, nativeprotocol.MaxRequestSize>>10)
	}

	return body, nil
}

// send sends a request. A status other than 2xx becomes a [*client.Error].
func (s *Site) send(ctx context.Context, outgoing request) (*http.Response, error) {
	req, err := outgoing.build(ctx)
	if err != nil {
		return nil, err
	}

	effect := client.Read
	if outgoing.writes {
		effect = client.Write
	}

	resp, err := client.Send(s.http, req, effect)
	if err != nil {
		return nil, err
	}

	if !httpstatus.IsSuccess(resp.StatusCode) {
		defer resp.Body.Close()
		return nil, client.ErrorOf(resp)
	}

	return resp, nil
}

// fetch sends a request, and returns the body of the answer exactly as it came.
func (s *Site) fetch(ctx context.Context, outgoing request) ([]byte, http.Header, error) {
	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
	defer cancel()

	resp, err := s.send(ctx, outgoing)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()

	body, err := io.ReadAll(resp.Body) // client.Send has limited the size.

	return body, resp.Header, err
}

// fetchJSON sends a request, decodes the answer into message, and returns the answer's JSON text.
func (s *Site) fetchJSON(ctx context.Context, outgoing request, message any) (json.RawMessage, error) {
	body, _, err := s.fetch(ctx, outgoing)
	if err != nil {
		return nil, err
	}

	text, err := textfile.ReadFrom(bytes.NewReader(body), "it", document.MaxSize)
	if err != nil {
		return nil, badAnswer(outgoing, err)
	}

	text = bytes.TrimSpace(text)
	if err := unmarshalObject(text, message); err != nil {
		return nil, badAnswer(outgoing, err)
	}

	return text, nil
}

// badAnswer returns the error for an answer that cannot be read.
func badAnswer(outgoing request, cause error) error {
	err := fmt.Errorf("the answer from %s does not fit the contract: %w", outgoing.url.Path, cause)
	if outgoing.writes {
		return fmt.Errorf("%w: %w", client.ErrUnclear, err)
	}

	return err
}

// unmarshalObject decodes a JSON object of limited depth into message.
func unmarshalObject(text []byte, message any) error {
	if !bytes.HasPrefix(text, []byte("{")) {
		return errors.New("it is not a JSON object")
	}

	if err := document.CheckDepth(text); err != nil {
		return err
	}

	return json.Unmarshal(text, message)
}

// withParameter returns a copy of a URL with a query parameter set. An empty value changes nothing.
func withParameter(address *url.URL, name, value string) *url.URL {
	changed := *address

	if value != "" {
		query := address.Query()
		query.Set(name, value)
		changed.RawQuery = query.Encode()
	}

	return &changed
}

// mediaTypeOf returns the Content-Type without its parameters, or "" if it cannot be read.
func mediaTypeOf(header http.Header) string {
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))

	return mediaType
}
