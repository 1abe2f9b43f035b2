// Package verifier authenticates the callers of an HTTP server by their DIDs.
//
// Call [New], wrap a handler with [Verifier.Middleware], and ask [CallerFrom]
// who called. Package policy has levels, routes and quotas, package redisstore
// shares state among replicas, and package verifiertest makes callers for tests.
//
// Checks run from cheap to dear: syntax, origin, coverage and time; whether any
// rule could admit the DID; the caller's document; the signature; the [Authorizer];
// nonce and quotas; the body. So only an admitted caller can fill the replay store or
// a buffer.
package verifier

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/httpcache"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier/internal/issuer"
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
	// MayAdmit, if set, returns an error for a DID that Authorize would refuse every
	// request. That DID gets a 403 before its document is fetched, so it is only a claim.
	// [AllowDIDs], [AllowPrefix] and the methods of a policy need none, unless they are
	// wrapped in a function of your own.
	MayAdmit func(did.DID) error
	// Open, if set, picks the requests that pass unchecked and with no caller.
	Open func(*http.Request) bool
	// Resolver finds callers' documents. The default is [resolver.New] with a zero
	// config. If it also has a method Refresh of the same shape, that is called
	// when a cached document does not verify a request.
	Resolver Resolver
	// Store keeps spent nonces and quotas. The default is this process's memory,
	// which a restart empties. So then a signature dated before the second in which
	// the verifier was made gets a challenge, which an honest client answers.
	Store Store
	// Journal, if set, keeps the nonces of signatures that are dated ahead, which the
	// default store or a [VolatileStore] could forget too soon. Without one, such a
	// signature waits for its date, or gets a challenge if that is over 5 seconds off.
	Journal Journal
	// TokenLifetime, if set, turns on bearer tokens that last so long, from a second
	// to a day. One is issued after each good signature. It is good for any request
	// to its origin while its key is in the caller's document and Authorize agrees.
	TokenLifetime time.Duration
	// ServerNonces accepts only nonces from this server's challenges, at the cost
	// of a second round trip for each signed request.
	ServerNonces bool
	// Secrets, of 32 bytes or more, protect tokens and server nonces. The first
	// issues and all are accepted. Replicas must share them. The default is a random one.
	Secrets [][]byte
	// AllowLegacy accepts the old "Authorization: DIDWba" header. It covers neither
	// method, path nor body: whoever sees one first can spend it on any request.
	AllowLegacy bool
	// MaxBodySize bounds a signed body, which is held in memory until its digest
	// is checked. The default is 10 MiB. Bodies above 64 KiB share 256 MiB, or
	// four times this size if that is more. Past its caller's or its domain's share
	// a body waits up to 15 seconds, and then gets a 503. A very slow one gets a 408.
	MaxBodySize int64
	// InsecureSkipBody leaves the body unread and unchecked, for forward
	// authentication, which cannot see it. Whoever can alter a request on its way
	// can then replace its body.
	InsecureSkipBody bool
	// InsecureSkipRestartCheck admits signatures that the store may have forgotten,
	// for judging recorded requests.
	InsecureSkipRestartCheck bool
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
	issuer  atomic.Pointer[issuer.Issuer]

	bodyMemory *bodyMemory

	storeIsVolatile bool
	draining        atomic.Bool

	// Both are set for the in-memory store, which knows only this process's time.
	startedAt  time.Time
	nonceScope string
}

// New checks c and returns a verifier. With the default store it does not return within
// the second in which the process started: a signature of that second could be a replay.
func New(c Config) (*Verifier, error) {
	if err := c.check(); err != nil {
		return nil, err
	}

	v := &Verifier{config: c.withDefaults()}
	v.bodyMemory = newBodyMemory(bodyMemorySize(v.config.MaxBodySize))

	for _, text := range c.Origins {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, fmt.Errorf("verifier: bad origin: %w", err)
		}
		v.origins = append(v.origins, origin)
	}

	if c.Store == nil {
		v.nonceScope = rand.Text()
	}
	if err := v.SetSecrets(v.config.Secrets); err != nil {
		return nil, err
	}
	v.config.Secrets = nil

	switch store := c.Store.(type) {
	case nil:
		if err := v.useMemoryStore(); err != nil {
			return nil, err
		}
	case VolatileStore:
		v.storeIsVolatile = !c.InsecureSkipRestartCheck
		if c.Journal != nil {
			store.RestoreFrom(c.Journal)
		}
	}

	return v, nil
}

func (c Config) check() error {
	switch {
	case len(c.Origins) == 0:
		return errors.New("verifier: Origins must list this server's public origins")
	case c.Authorize == nil:
		return errors.New("verifier: Authorize is required; to admit every DID, use verifier.AnyCaller")
	case c.MaxBodySize < 0:
		return errors.New("verifier: MaxBodySize is negative")
	case c.TokenLifetime != 0 && (c.TokenLifetime < time.Second || c.TokenLifetime > maxTokenLifetime):
		return errors.New("verifier: a token's lifetime must be from a second to a day")
	default:
		return nil
	}
}

// withDefaults fills in all but the store.
func (c Config) withDefaults() Config {
	c.MaxBodySize = cmp.Or(c.MaxBodySize, defaultMaxBodySize)
	c.Logger = cmp.Or(c.Logger, slog.Default())

	if c.Now == nil {
		c.Now = time.Now
	}
	if c.MayAdmit == nil {
		c.MayAdmit = screenFor(c.Authorize)
	}
	if c.Resolver == nil {
		c.Resolver = resolver.New(resolver.Config{})
	}
	if c.Secrets == nil {
		c.Secrets = [][]byte{[]byte(rand.Text() + rand.Text())}
	}

	return c
}

// Middleware calls next for admitted requests, and answers all others itself.
// An answer to a caller gets "Cache-Control: private", unless next says "public".
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var c claim
		verified, refusal := v.judge(r, &c)
		if refusal != nil {
			v.logRefusal(r, refusal)
			refusal.Write(w)
			return
		}
		defer c.body.release()

		if _, hasCaller := CallerFrom(verified.Context()); !hasCaller {
			next.ServeHTTP(w, verified) // an open route
			return
		}

		v.IssueToken(w.Header(), verified)
		httpcache.ServePrivately(next, w, verified)
	})
}

func (v *Verifier) logRefusal(r *http.Request, refusal *Refusal) {
	level := slog.LevelInfo
	if refusal.Status >= http.StatusInternalServerError {
		level = slog.LevelError
	}
	// Logger.LogAttrs would walk the stack for a source line, which is always this one.
	if log := v.config.Logger.Handler(); log.Enabled(r.Context(), level) {
		line := slog.NewRecord(time.Now(), level, "didwba: request refused", 0)
		line.AddAttrs(slog.String("code", string(refusal.Code)), slog.String("key", refusal.Claimed.KeyID),
			slog.String("method", r.Method), slog.String("path", r.URL.EscapedPath()), slog.String("cause", refusal.Reason()))
		_ = log.Handle(r.Context(), line) // as a Logger does
	}
}
