package native

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/didwba/didwba/client"
)

const (
	// maxAttempts is how often a commit or a stream is tried before the caller gets an error.
	maxAttempts = 4

	// The wait between attempts starts at firstBackoff and grows fourfold, up to maxBackoff.
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 64 * firstBackoff

	// maxRetryAfterSeconds is the longest Retry-After that is waited for.
	maxRetryAfterSeconds = 10
)

// refusalOf returns the site's refusal that err wraps. For any other error, it returns the zero value.
func refusalOf(err error) client.Error {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return *refusal
	}

	return client.Error{}
}

// isClientError reports whether an HTTP status is one of 4xx.
func isClientError(status int) bool {
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError
}

// asksForRetry reports whether err is a refusal by which the site asks for another attempt.
func asksForRetry(err error) bool {
	status := refusalOf(err).Status

	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// waitToRetry waits longer with each earlier retry, or as long as the Retry-After in cause asks.
// It returns false if the site asks for too long a wait, or if ctx ends.
func waitToRetry(ctx context.Context, retries int, cause error) bool {
	retryAfter := refusalOf(cause).RetryAfter
	if retryAfter > maxRetryAfterSeconds {
		return false
	}

	backoff := firstBackoff
	for range retries {
		backoff = min(4*backoff, maxBackoff)
	}
	wait := max(backoff, time.Duration(retryAfter)*time.Second)

	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
