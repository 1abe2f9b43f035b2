package gateway

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

const (
	// streamCheckInterval is how long a stream can outlast the policy or the document that admitted it.
	streamCheckInterval = time.Second
	// maxUnwatchedLength is the largest known length of an answer that is not worth watching.
	maxUnwatchedLength = 1 << 20
)

// isStream reports whether an answer may stay open for long.
func isStream(response *http.Response) bool {
	return response.StatusCode == http.StatusSwitchingProtocols ||
		response.ContentLength < 0 || response.ContentLength > maxUnwatchedLength
}

// watchStream calls closeStream if a policy newer than admittedBy would not admit the request at the same level, or
// if the caller's key is withdrawn. The function that it returns stops the watch, and returns why the stream was
// closed, if it was.
func (g *Gateway) watchStream(
	r *http.Request, caller verifier.Caller, admittedBy *policy.Policy, closeStream func() error,
) (stop func() *verifier.Refusal) {
	ctx, cancel := context.WithCancel(r.Context())
	result := make(chan *verifier.Refusal, 1)

	// Most answers end before the first check, and so cost no goroutine.
	firstCheck := time.AfterFunc(streamCheckInterval, func() {
		refusal := g.awaitRefusal(r.WithContext(ctx), caller, admittedBy)
		if refusal != nil {
			_ = closeStream() // The stream is over either way.
		}

		result <- refusal
	})

	return func() *verifier.Refusal {
		cancel()

		if firstCheck.Stop() {
			return nil
		}

		return <-result
	}
}

// awaitRefusal checks a request under each new policy and against its caller's document, until one of them refuses
// the request or its context ends.
func (g *Gateway) awaitRefusal(r *http.Request, caller verifier.Caller, checkedBy *policy.Policy) *verifier.Refusal {
	ticker := time.NewTicker(streamCheckInterval)
	defer ticker.Stop()

	for {
		rules := g.policy.Load()
		if rules != checkedBy {
			checkedBy = rules

			if refusal := recheckPolicy(rules, caller, r); refusal != nil {
				return refusal
			}
		}

		if refusal := g.recheckKey(r); refusal != nil {
			return refusal
		}

		select {
		case <-ticker.C:
		case <-r.Context().Done():
			return nil
		}
	}
}

// recheckPolicy returns a refusal if a new policy would not admit a request at its caller's level.
func recheckPolicy(rules *policy.Policy, caller verifier.Caller, r *http.Request) *verifier.Refusal {
	level, err := upstream.Permitted(rules, caller, r)

	// The service was told the old level, and still believes it.
	if level != "" && level != caller.Level {
		err = fmt.Errorf("the DID has the level %s in place of %s", level, caller.Level)
	}

	if err == nil {
		return nil
	}

	return &verifier.Refusal{Code: verifier.ForbiddenDID, Cause: fmt.Errorf("a new policy ended it: %w", err)}
}

// recheckKey returns a refusal if the caller's key has left its document.
//
// It does not wait for a slow document host, which could otherwise delay a new policy.
// The fetch goes on, and a later check gets its result.
func (g *Gateway) recheckKey(r *http.Request) *verifier.Refusal {
	ctx, cancel := context.WithTimeout(r.Context(), streamCheckInterval)
	defer cancel()

	return g.verifier.Recheck(r.WithContext(ctx))
}
