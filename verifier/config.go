package verifier

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

const (
	defaultMaxBodySize = 10 << 20

	minTokenLifetime = time.Second
	maxTokenLifetime = 24 * time.Hour
)

// Config describes a [Verifier]. Origins and Authorize are required. The zero
// value of every other field is the strict choice.
type Config struct {
	// Origins are the public origins that this server answers for, such as
	// "https://api.example.com". Without them, a request signed for another site
	// could be replayed here. Plain http is allowed for loopback hosts.
	Origins []string

	// Authorize decides who is admitted. Anyone can make a DID, so a valid
	// signature proves who called and nothing more.
	Authorize Authorizer

	// MayAdmit, if set, returns an error for a DID that Authorize would refuse for
	// every request. Such a DID gets a 403 before its document is fetched. MayAdmit
	// therefore sees DIDs that are not authenticated yet.
	//
	// It need not be set if Authorize is [AllowDIDs], [AllowPrefix] or a method of
	// a policy, unless a function of your own wraps them.
	MayAdmit func(did.DID) error

	// Open, if set, picks the requests that pass unchecked and with no caller.
	Open func(*http.Request) bool

	// Resolver finds callers' documents. The default is [resolver.New] with a zero
	// config. If the resolver also has a method Refresh with the signature of
	// Resolve, Refresh is called when a cached document does not verify a request.
	Resolver Resolver

	// Store keeps spent nonces and quotas. The default is this process's memory,
	// which a restart empties. With the default, a signature dated before the second
	// in which the verifier was made gets a challenge, which an honest client answers.
	Store Store

	// Journal, if set, keeps the nonces of signatures that are dated in the future,
	// which the default store or a [VolatileStore] could forget too soon. Without a
	// journal, such a request waits until its date, or gets a challenge if the date
	// is more than 5 seconds away.
	Journal Journal

	// TokenLifetime, if set, turns on bearer tokens with this lifetime, which may be
	// from a second to a day. A token is issued after each valid signature. It is good
	// for any request to its origin, as long as the key that earned it is in the
	// caller's document and Authorize agrees.
	TokenLifetime time.Duration

	// ServerNonces accepts only nonces from this server's challenges, at the cost
	// of a second round trip for each signed request.
	ServerNonces bool

	// Secrets protect tokens and server nonces, and have 32 bytes or more each. The
	// first is used to issue, and all are accepted. Replicas must share them. The
	// default is one random secret.
	Secrets [][]byte

	// AllowLegacy accepts the old "Authorization: DIDWba" header. That header covers
	// neither method, path nor body, so whoever intercepts one can use it for any request.
	AllowLegacy bool

	// MaxBodySize limits a signed body, which is held in memory until its digest
	// is checked. The default is 10 MiB.
	//
	// Bodies above 64 KiB share 256 MiB, or four times MaxBodySize if that is more.
	// A body that exceeds the share of its caller or its domain waits for up to
	// 15 seconds, and then gets a 503. A body that arrives very slowly gets a 408.
	MaxBodySize int64

	// InsecureSkipBody leaves the body unread and unchecked. It is for forward
	// authentication, which never sees the body. Whoever can alter a request on its
	// way can then replace its body.
	InsecureSkipBody bool

	// InsecureSkipRestartCheck admits signatures whose nonces the store may have
	// forgotten. It is for checking recorded requests.
	InsecureSkipRestartCheck bool

	// Logger gets the whole cause of each refusal, which callers are not told.
	// The default is [slog.Default].
	Logger *slog.Logger

	// Now replaces the clock. The default is [time.Now].
	Now func() time.Time
}

// A Resolver returns the checked document of a DID.
type Resolver interface {
	Resolve(context.Context, did.DID) (*did.Document, error)
}

func (c Config) check() error {
	lifetimeInRange := minTokenLifetime <= c.TokenLifetime && c.TokenLifetime <= maxTokenLifetime

	switch {
	case len(c.Origins) == 0:
		return errors.New("verifier: Origins must list this server's public origins")
	case c.Authorize == nil:
		return errors.New("verifier: Authorize is required; to admit every DID, use verifier.AnyCaller")
	case c.MaxBodySize < 0:
		return errors.New("verifier: MaxBodySize is negative")
	case c.TokenLifetime != 0 && !lifetimeInRange:
		return errors.New("verifier: a token's lifetime must be from a second to a day")
	default:
		return nil
	}
}

// withDefaults fills in every default except the store, which [New] sets up.
func (c Config) withDefaults() Config {
	if c.MaxBodySize == 0 {
		c.MaxBodySize = defaultMaxBodySize
	}

	if c.Logger == nil {
		c.Logger = slog.Default()
	}

	if c.Now == nil {
		c.Now = time.Now
	}

	if c.MayAdmit == nil {
		c.MayAdmit = defaultMayAdmit(c.Authorize)
	}

	if c.Resolver == nil {
		c.Resolver = resolver.New(resolver.Config{})
	}

	if c.Secrets == nil {
		c.Secrets = [][]byte{[]byte(rand.Text() + rand.Text())}
	}

	return c
}
