package awas

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/httpstatus"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/awas"
)

// A session sends the requests of one preview or one run.
type session struct {
	runner *runner
	// http is a copy of the caller's client, so that the session can give it a cookie jar of its own.
	http http.Client
	// effect is what the session's requests do. For the preview of a write it is [client.Read].
	effect client.Effect
	// deadline is the time until which a request may wait for the site's rate limits.
	deadline time.Time
}

func newSession(owner *runner, call client.Call, effect client.Effect) *session {
	return &session{runner: owner, http: *owner.site.visit.Calls, effect: effect, deadline: time.Now().Add(call.Wait)}
}

// send sends a request once, within the site's rate limits and with a CSRF token if one is needed.
func (s *session) send(ctx context.Context, built *request, onText func(string)) (*client.Result, error) {
	rateLimiter := s.runner.site.protocol.limiter
	limits := s.limits()
	if err := rateLimiter.acquire(ctx, limits, s.deadline); err != nil {
		return nil, err
	}

	var backoff time.Duration
	defer func() { rateLimiter.release(limits, backoff) }()

	req, err := http.NewRequestWithContext(ctx, built.method, built.url, bytes.NewReader(built.body))
	if err != nil {
		return nil, fmt.Errorf("%w: its endpoint is no valid URL", client.ErrUnavailable)
	}
	req.Header = built.header.Clone()
	missingCSRFHeader := s.addCSRFToken(req)

	resp, err := client.Send(&s.http, req, s.effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}
	backoff = backoffOf(resp.Header, 0)

	result, err := client.ResultOf(resp, onText)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusTooManyRequests {
		backoff = backoffOf(resp.Header, refusal.RetryAfter)
	}
	if err != nil {
		return result, s.explain(err, missingCSRFHeader)
	}

	if isOneOf(resp.Header.Get(awas.SuccessHeader), "false") {
		details := cmp.Or(result.Text, string(result.Data))
		return nil, &client.Error{Message: fmt.Sprintf("the action failed: %.500s", details), Data: result.Data}
	}
	return result, nil
}

// limits returns the limits of the site and of the action. They are counted under the origin of the
// manifest and not of the endpoint. Otherwise a manifest could use up another site's limits by naming
// that site's endpoints.
func (s *session) limits() requestLimits {
	origin := wire.OriginOf(s.runner.site.manifest.url).String()
	siteKey := counterKey{origin: origin}
	actionKey := counterKey{origin: origin, action: s.runner.entry.ID}

	return requestLimits{siteKey: s.runner.siteLimits, actionKey: s.runner.actionLimits}
}

// explain adds to a site's refusal what the manifest says of its status, and names a missing CSRF token
// if that may be the cause.
func (s *session) explain(err error, missingCSRFHeader string) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return err
	}

	if refusal.Message == "" {
		refusal.Message = s.runner.entry.Outputs.ErrorCodes[strconv.Itoa(refusal.Status)]
	}

	hasOtherCause := refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusTooManyRequests
	if missingCSRFHeader == "" || !httpstatus.IsClientError(refusal.Status) || hasOtherCause {
		return err
	}
	return fmt.Errorf("%w; the site wants a CSRF token in the header %.60s, and its page gave none",
		err, missingCSRFHeader)
}
