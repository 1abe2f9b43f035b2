package awas

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/internal/wire"
)

// A write with an idempotency key is tried so many times, with a growing pause.
const maxAttempts, retryPause = 3, 200 * time.Millisecond

type runner struct {
	*site
	*entry
	effect      client.Effect
	limits, own robots.Hints // the site's, and this action's
	previewURL  string
}

// Preview sends the arguments to the preview URL. Only the site says that this
// changes nothing, so it waits for a call that somebody can approve.
func (r *runner) Preview(ctx context.Context, c client.Call) (*client.Result, client.Runner, error) {
	if _, err := r.build(r.Method, r.Endpoint, c.Arguments); err != nil || r.previewURL == "" || c.Approve == nil {
		return nil, r, err
	}
	// A preview on the endpoint's own path is a dry run of the same request.
	method, path := r.Method, func(address string) string { return strings.Split(address, "?")[0] }
	if method != http.MethodGet && path(r.previewURL) != path(r.Endpoint) {
		method = http.MethodPost
	}
	req, err := r.build(method, r.previewURL, c.Arguments)
	if err != nil {
		return nil, nil, fmt.Errorf("its preview: %w", err)
	}
	preview, err := r.open(c).send(ctx, req, nil)
	refusal, _ := errors.AsType[*client.Error](err)
	switch {
	case refusal != nil && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusMethodNotAllowed || refusal.Status == http.StatusNotImplemented):
		preview = &client.Result{Text: "There is no preview: " + refusal.Error()}
	case err != nil:
		return nil, nil, fmt.Errorf("the preview failed, so the action was not sent: %w", err)
	}
	preview.State = client.Done
	return preview, r, nil
}

func (r *runner) Run(ctx context.Context, c client.Call) (*client.Result, error) {
	req, err := r.build(r.Method, r.Endpoint, c.Arguments)
	if err != nil {
		return nil, err
	}
	s := r.open(c)
	s.effect = r.effect
	// At L3 every write gets a key, but only a site that says so is trusted to heed it.
	header := cmp.Or(r.IdempotencyKeyHeader, "Idempotency-Key")
	if r.effect == client.Read || !isFreeHeader(header) || !r.IdempotencyKeySupported && r.level() < 3 {
		return s.send(ctx, req, c.OnText)
	}
	if req.header.Get(header) == "" {
		req.header.Set(header, newKey())
	}
	if !r.IdempotencyKeySupported {
		return s.send(ctx, req, c.OnText)
	}
	result, first := s.send(ctx, req, nil) // text that had streamed would come twice
	if !errors.Is(first, client.ErrUnclear) {
		return result, first
	}
	for attempt := 1; attempt < maxAttempts; attempt++ {
		select {
		case <-ctx.Done():
			return nil, first
		case <-time.After(time.Duration(attempt) * retryPause):
		}
		if result, err = s.send(ctx, req, nil); err == nil {
			return result, nil
		}
	}
	// A later refusal says nothing of the first request.
	return nil, fmt.Errorf("%w; sending it again with the same idempotency key failed too: %s", first, err.Error())
}

// newKey returns a random UUID, which is what servers expect.
func newKey() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// A session is the requests of one preview or one run.
type session struct {
	*runner
	http     http.Client
	effect   client.Effect
	deadline time.Time // for waiting on rate limits
}

func (r *runner) open(c client.Call) *session {
	return &session{runner: r, http: *r.visit.Calls, effect: client.Read, deadline: time.Now().Add(c.Wait)}
}

func (s *session) send(ctx context.Context, r *request, onText func(string)) (*client.Result, error) {
	// The meters are those of the describing site, so that none can close another's.
	site := wire.OriginOf(s.manifest.url).String()
	b, pause := budget{{site, ""}: s.limits, {site, s.ID}: s.own}, time.Duration(0)
	if err := s.limiter.acquire(ctx, b, s.deadline); err != nil {
		return nil, err
	}
	defer func() { s.limiter.release(b, pause) }()

	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, fmt.Errorf("%w: its endpoint is no valid URL", client.ErrUnavailable)
	}
	req.Header = r.header.Clone()
	missing := s.addCSRFToken(req)
	resp, err := client.Send(&s.http, req, s.effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}
	pause = pauseOf(resp.Header, 0)
	result, err := client.ResultOf(resp, onText)
	if err == nil && among(resp.Header.Get("X-AI-Action-Success"), "false") {
		return nil, &client.Error{Message: fmt.Sprintf("the action failed: %.500s", cmp.Or(result.Text, string(result.Data))), Data: result.Data}
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		refusal.Message = cmp.Or(refusal.Message, s.Outputs.is.ErrorCodes[strconv.Itoa(refusal.Status)])
		if refusal.Status == http.StatusTooManyRequests {
			pause = pauseOf(resp.Header, refusal.RetryAfter)
		} else if missing != "" && refusal.Status/100 == 4 && refusal.Status != http.StatusUnauthorized {
			err = fmt.Errorf("%w; the site wants a CSRF token in the header %.60s, and its page gave none", err, missing)
		}
	}
	return result, err
}
