package gateway

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

const (
	// streamCheckInterval is how long a stream can outlast the policy or the document that admitted it.
	streamCheckInterval = time.Second
	// An answer with a known length up to this is not worth watching.
	maxUnwatchedLength = 1 << 20
)

func isStream(response *http.Response) bool {
	return response.StatusCode == http.StatusSwitchingProtocols ||
		response.ContentLength < 0 || response.ContentLength > maxUnwatchedLength
}

// watchStream calls end if a later policy than admittedBy would not pass the request as it was
// passed, or if the caller's key is ended. The stop function waits for the watch to end, and
// returns why it called end, if it did.
func (g *Gateway) watchStream(
	r *http.Request, caller verifier.Caller, admittedBy *policy.Policy, end func() error,
) (stop func() *verifier.Refusal) {
	ctx, cancel := context.WithCancel(r.Context())
	verdict := make(chan *verifier.Refusal, 1)

	// Most answers end before the first check, and so cost no goroutine.
	firstCheck := time.AfterFunc(streamCheckInterval, func() {
		refusal := g.awaitRefusal(r.WithContext(ctx), caller, admittedBy)
		if refusal != nil {
			_ = end() // the stream is over either way
		}

		verdict <- refusal
	})

	return func() *verifier.Refusal {
		cancel()

		if firstCheck.Stop() {
			return nil
		}

		return <-verdict
	}
}

// awaitRefusal judges r under each new policy and against its caller's document, until one of
// them refuses it or r's context ends.
func (g *Gateway) awaitRefusal(r *http.Request, caller verifier.Caller, judgedBy *policy.Policy) *verifier.Refusal {
	checks := time.NewTicker(streamCheckInterval)
	defer checks.Stop()

	for {
		if rules := g.policy.Load(); rules != judgedBy {
			judgedBy = rules

			if refusal := rejudge(rules, caller, r); refusal != nil {
				return refusal
			}
		}

		if refusal := g.recheckKey(r); refusal != nil {
			return refusal
		}

		select {
		case <-checks.C:
		case <-r.Context().Done():
			return nil
		}
	}
}

// rejudge returns a refusal if a new policy would not pass r as it was passed.
func rejudge(rules *policy.Policy, caller verifier.Caller, r *http.Request) *verifier.Refusal {
	level, err := permitted(rules, caller, r)
	if level != "" && level != caller.Level { // the service still believes the old one
		err = fmt.Errorf("the DID has the level %s in place of %s", level, caller.Level)
	}

	if err == nil {
		return nil
	}

	return &verifier.Refusal{Code: verifier.ForbiddenDID, Cause: fmt.Errorf("a new policy ended it: %w", err)}
}

// recheckKey does not wait for a slow document host, which could otherwise put off a new policy.
// The fetch goes on, and a later check gets its result.
func (g *Gateway) recheckKey(r *http.Request) *verifier.Refusal {
	ctx, cancel := context.WithTimeout(r.Context(), streamCheckInterval)
	defer cancel()

	return g.verifier.Recheck(r.WithContext(ctx))
}
