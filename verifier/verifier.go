// Package verifier authenticates the callers of an HTTP server by their DIDs.
//
// Call [New], wrap a handler with [Verifier.Middleware], and ask [CallerFrom]
// who called. Package policy adds levels, routes and quotas, package redisstore
// shares state among replicas, and package verifiertest makes callers for tests.
//
// The cheapest checks run first: syntax, origin, coverage and time; whether any
// rule could admit the DID; the caller's document; the signature; the [Authorizer];
// nonce and quotas; and last the body. Only an admitted caller can therefore fill
// the replay store or a buffer.
package verifier

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier/internal/issuer"
)

// A Verifier checks requests. It is safe for concurrent use.
type Verifier struct {
	config     Config
	origins    []wire.Origin
	issuer     atomic.Pointer[issuer.Issuer]
	bodyMemory *bodyMemory

	// storeIsVolatile turns on the rules of replay.go for a store that can lose nonces.
	storeIsVolatile bool
	// draining is set by Drain.
	draining atomic.Bool

	// startedAt is when the in-memory store began to record nonces. It is zero with
	// any other store.
	startedAt time.Time
	// nonceScope is random with the in-memory store, so that no other process accepts
	// this one's challenge nonces. It is empty with any other store.
	nonceScope string
}

// New checks config and returns a verifier. With the default store, New waits until
// the second in which the process started is over, because a signature dated in that
// second could be a replay of one that the previous process admitted.
func New(config Config) (*Verifier, error) {
	if err := config.check(); err != nil {
		return nil, err
	}

	config = config.withDefaults()

	origins, err := parseOrigins(config.Origins)
	if err != nil {
		return nil, err
	}

	verifier := &Verifier{
		config:     config,
		origins:    origins,
		bodyMemory: newBodyMemory(bodyMemorySize(config.MaxBodySize)),
	}
	if config.Store == nil {
		verifier.nonceScope = rand.Text()
	}

	if err := verifier.SetSecrets(config.Secrets); err != nil {
		return nil, err
	}
	verifier.config.Secrets = nil // Only the keys derived from the secrets are kept.

	switch store := config.Store.(type) {
	case nil:
		if err := verifier.useMemoryStore(); err != nil {
			return nil, err
		}
	case VolatileStore:
		verifier.storeIsVolatile = !config.InsecureSkipRestartCheck
		if config.Journal != nil {
			store.RestoreFrom(config.Journal)
		}
	}

	return verifier, nil
}

func parseOrigins(texts []string) ([]wire.Origin, error) {
	var origins []wire.Origin
	for _, text := range texts {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, fmt.Errorf("verifier: bad origin: %w", err)
		}

		origins = append(origins, origin)
	}

	return origins, nil
}

// SetSecrets replaces [Config.Secrets] in a running verifier. Tokens and nonces
// from a secret that is no longer listed stop working at once.
func (v *Verifier) SetSecrets(secrets [][]byte) error {
	next, err := issuer.New(secrets, v.nonceScope)
	if err != nil {
		return fmt.Errorf("verifier: %w", err)
	}

	v.issuer.Store(next)

	return nil
}

// Ready returns nil if the store can take another request, or else the reason why
// it cannot. It is meant for a readiness probe.
func (v *Verifier) Ready(ctx context.Context) error {
	switch store := v.config.Store.(type) {
	case *memoryStore:
		return store.ready(v.config.Now())
	case pinger:
		return store.Ping(ctx)
	default:
		return nil
	}
}
