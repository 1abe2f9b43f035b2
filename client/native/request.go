package native

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/watchdog"
)

const (
	// maxBody is the contract's limit on a request.
	maxBody = 64 << 10
	// maxSilence bounds the silence of a stream, whose heartbeats come every 15 s.
	maxSilence = 2 * time.Minute
	// attempts is how often a commit or a stream is tried before the caller hears of it.
	attempts = 4
	maxPause = 10 * time.Second
)

var errSlow = fmt.Errorf("the site took longer than %s", maxSilence)

// A request is a GET, or with a body a POST.
type request struct {
	url    *url.URL
	body   any
	header http.Header
	writes bool
}

// send returns only an answer of 2xx.
func (s *Site) send(ctx context.Context, r request) (_ *http.Response, err error) {
	method, effect, header := http.MethodGet, client.Read, http.Header{"Accept": {"application/json"}}
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
		}
		if len(body) > maxBody {
			return nil, fmt.Errorf("%w: they are larger than the limit of %d KiB", client.ErrArguments, maxBody>>10)
		}
		method, header["Content-Type"] = http.MethodPost, []string{"application/json"}
	}
	if r.writes {
		effect = client.Write
	}
	req, err := http.NewRequestWithContext(ctx, method, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(header, r.header)
	req.Header = header
	resp, err := client.Send(s.http, req, effect)
	if err == nil && resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, client.ErrorOf(resp)
	}
	return resp, err
}

// bytes returns an answer exactly as it came.
func (s *Site) bytes(ctx context.Context, r request) ([]byte, http.Header, error) {
	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
	defer cancel()

	resp, err := s.send(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return body, resp.Header, err
}

// decode reads an answer into v, and returns its JSON.
func (s *Site) decode(ctx context.Context, r request, v any) (json.RawMessage, error) {
	body, _, err := s.bytes(ctx, r)
	if err != nil {
		return nil, err
	}
	text, err := textfile.ReadFrom(bytes.NewReader(body), "it", document.MaxSize)
	if text = bytes.TrimSpace(text); err == nil {
		err = unmarshal(text, v)
	}
	if err == nil {
		return text, nil
	}
	err = fmt.Errorf("the answer from %s does not fit the contract: %w", r.url.Path, err)
	if r.writes {
		err = fmt.Errorf("%w: %w", client.ErrUnclear, err)
	}
	return nil, err
}

func unmarshal(text []byte, v any) error {
	if !bytes.HasPrefix(text, []byte("{")) {
		return errors.New("it is not a JSON object")
	}
	if err := document.CheckDepth(text); err != nil {
		return err
	}
	return json.Unmarshal(text, v)
}

// with returns u with a query parameter, unless that is empty.
func with(u *url.URL, name, value string) *url.URL {
	changed, query := *u, u.Query()
	if value != "" {
		query.Set(name, value)
		changed.RawQuery = query.Encode()
	}
	return &changed
}

// refusalOf returns a zero value for an error that is not the site's answer.
func refusalOf(err error) client.Error {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return *refusal
	}
	return client.Error{}
}

// busy reports whether the site has asked for another try.
func busy(err error) bool {
	status := refusalOf(err).Status
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// pause waits longer after each failure, or as long as cause asks. It reports false
// if that is too long, or ctx ends.
func pause(ctx context.Context, failures int, cause error) bool {
	asked := refusalOf(cause).RetryAfter
	if asked > int(maxPause/time.Second) {
		return false
	}
	select {
	case <-time.After(max(50*time.Millisecond<<min(2*failures, 6), time.Duration(asked)*time.Second)):
		return true
	case <-ctx.Done():
		return false
	}
}
