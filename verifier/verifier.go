// Package verifier authenticates the callers of an HTTP server by their DIDs.
//
// Call [New], wrap a handler with [Verifier.Middleware], and ask [CallerFrom]
// who called. Package verifiertest makes callers for tests.
//
// Checks run from cheap to dear: syntax, origin, coverage and time; the
// caller's document; the signature; the [Authorizer]; the nonce; the body. So
// only an admitted caller can fill the replay store or a buffer.
package verifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

const (
	maxAge  = 300 * time.Second
	maxLead = 60 * time.Second

	defaultMaxBodySize = 10 << 20
)

// Config describes a [Verifier]. Origins and Authorize are required; the zero
// value of every other field is the strict choice.
type Config struct {
	// Origins are the public origins that this server answers for, such as
	// "https://api.example.com". Without them, a request signed for another site
	// could be replayed here. Plain http is allowed for loopback hosts.
	Origins []string
	// Authorize decides who is admitted. Anyone can make a DID, so a good
	// signature proves who called and nothing more.
	Authorize Authorizer
	// Resolver finds callers' documents. The default is [resolver.New] with a zero
	// config. If it also has a method Refresh of the same shape, that is called
	// when a cached document does not verify a request.
	Resolver Resolver
	// Store remembers spent nonces. The default is in this process's memory.
	Store Store
	// AllowLegacy accepts the old "Authorization: DIDWba" header. It covers neither
	// method, path nor body: whoever sees one first can spend it on any request.
	AllowLegacy bool
	// MaxBodySize bounds a signed body, which is held in memory until its digest
	// is checked. The default is 10 MiB.
	MaxBodySize int64
	// Logger gets the whole cause of each refusal, which callers are not told.
	// The default is [slog.Default].
	Logger *slog.Logger
	// Now replaces the clock.
	Now func() time.Time
}

// A Resolver returns the checked document of a DID.
type Resolver interface {
	Resolve(context.Context, did.DID) (*did.Document, error)
}

type refresher interface {
	Refresh(context.Context, did.DID) (*did.Document, error)
}

// A Verifier checks requests. It is safe for concurrent use.
type Verifier struct {
	config  Config
	origins []wire.Origin
}

// New checks c and returns a verifier.
func New(c Config) (*Verifier, error) {
	switch {
	case len(c.Origins) == 0:
		return nil, errors.New("verifier: Origins must list this server's public origins")
	case c.Authorize == nil:
		return nil, errors.New("verifier: Authorize is required; to admit every DID, use verifier.AnyCaller")
	case c.MaxBodySize < 0:
		return nil, errors.New("verifier: MaxBodySize is negative")
	}
	v := &Verifier{}
	for _, s := range c.Origins {
		origin, err := wire.ParseOrigin(s)
		if err != nil {
			return nil, fmt.Errorf("verifier: bad origin: %w", err)
		}
		v.origins = append(v.origins, origin)
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Resolver == nil {
		c.Resolver = resolver.New(resolver.Config{})
	}
	if c.Store == nil {
		c.Store = newMemoryStore(maxNonces)
	}
	c.MaxBodySize = cmp.Or(c.MaxBodySize, defaultMaxBodySize)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	v.config = c
	return v, nil
}

// A Caller is who sent a request.
type Caller struct {
	DID did.DID
	// KeyID is the DID URL of the key that signed.
	KeyID string
	// Via is how the caller proved it. Only [ViaSignature] covers the request.
	Via Via
}

// A Via is a kind of credential.
type Via string

// The kinds of credential.
const (
	ViaSignature Via = "signature"
	ViaLegacy    Via = "legacy"
)

type callerKey struct{}

// CallerFrom returns the caller that [Verifier.Middleware] admitted.
func CallerFrom(ctx context.Context) (Caller, bool) {
	caller, ok := ctx.Value(callerKey{}).(Caller)
	return caller, ok
}

// Middleware calls next for admitted requests, and answers all others itself.
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		verified, refusal := v.Verify(r)
		if refusal != nil {
			v.logRefusal(r, refusal)
			refusal.Write(w)
			return
		}
		next.ServeHTTP(w, verified)
	})
}

func (v *Verifier) logRefusal(r *http.Request, refusal *Refusal) {
	level := slog.LevelInfo
	if refusal.Status >= http.StatusInternalServerError {
		level = slog.LevelError
	}
	v.config.Logger.LogAttrs(r.Context(), level, "didwba: request refused",
		slog.String("code", string(refusal.Code)), slog.String("key", refusal.Claimed.KeyID),
		slog.String("method", r.Method), slog.String("path", r.URL.EscapedPath()), slog.String("cause", refusal.Reason()))
}
