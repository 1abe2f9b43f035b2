// Package gateway puts package verifier in front of a service that knows
// nothing of DIDs: as its reverse proxy, or as the forward authentication of
// another proxy. Call [New].
package gateway

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent"
)

// Config describes a [Gateway].
type Config struct {
	// Verifier lacks Authorize, MayAdmit, Open and Secrets, which come from the fields below.
	Verifier verifier.Config
	Policy   Rules
	// SecretFile has one secret a line; the first issues.
	SecretFile string
	// CheckSecret, if set, can refuse a well-formed line of that file.
	CheckSecret func(secret string) error

	// Upstream is the service. Without one, the gateway does forward authentication.
	Upstream *Upstream
	// Agent, if set, describes the upstream and takes calls for it in other protocols.
	Agent *webagent.Agent
	// AllowUncheckedBody lets forward authentication pass requests with a body.
	AllowUncheckedBody bool
	// TrustedProxies may say, in X-Forwarded headers, what they were asked.
	TrustedProxies []netip.Prefix
	// RootCAs are for an https upstream.
	RootCAs *x509.CertPool
}

// Rules are where a policy comes from.
type Rules struct {
	File  string
	Allow []string
	Quota verifier.Rate
	// FollowSuccessors and Resolver are those of [policy.Config].
	FollowSuccessors bool
	Resolver         policy.Follower
}

// Load reads the file, if any, and compiles the policy.
func (r Rules) Load() (*policy.Policy, error) {
	config := policy.Config{Allow: r.Allow, Quota: r.Quota, FollowSuccessors: r.FollowSuccessors, Resolver: r.Resolver}
	if r.File == "" {
		return policy.New(config)
	}
	var err error
	if config.File, err = textfile.Read(r.File, policy.MaxFileSize); err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	p, err := policy.New(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.File, err)
	}
	return p, nil
}

// A Gateway is an [http.Handler].
type Gateway struct {
	config   Config
	origins  []wire.Origin
	log      *slog.Logger
	policy   atomic.Pointer[policy.Policy]
	verifier *verifier.Verifier
	metrics  *metrics
	handle   func(http.ResponseWriter, *http.Request, *outcome)
}

// New checks c and reads its files. With the in-memory store it takes up to a
// second, and the caller must not listen before it returns. The end of ctx is the
// start of the drain.
func New(ctx context.Context, c Config) (*Gateway, error) {
	g := &Gateway{config: c, log: cmp.Or(c.Verifier.Logger, slog.Default()), metrics: newMetrics()}
	g.metrics.watchLog(g.log)

	for _, text := range c.Verifier.Origins {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, fmt.Errorf("bad origin: %w", err)
		}
		g.origins = append(g.origins, origin)
	}

	rules, err := c.Policy.Load()
	if err != nil {
		return nil, err
	}
	g.setPolicy(rules)

	if c.Upstream == nil {
		g.handle = g.answerProxy
	} else {
		g.handle = newProxy(g).handle
	}

	if g.verifier, err = g.newVerifier(ctx); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, g.verifier.Drain)

	return g, nil
}

func (g *Gateway) setPolicy(rules *policy.Policy) {
	g.policy.Store(rules)

	// Building the descriptions now logs their problems at once, and spares the next caller.
	if g.config.Agent != nil {
		g.catalog()
	}
}

func (g *Gateway) newVerifier(ctx context.Context) (*verifier.Verifier, error) {
	secrets, err := g.config.readSecrets()
	if err != nil {
		return nil, err
	}

	config := g.config.Verifier
	config.Secrets = secrets
	config.Open = g.open
	config.Authorize = g.authorize
	config.MayAdmit = func(id did.DID) error { return g.policy.Load().MayAdmit(id) }
	config.InsecureSkipBody = g.config.Upstream == nil // forward authentication never sees it

	if config.Store == nil {
		// Signatures are dated to the second. Starting on a new one tells all that
		// an earlier process admitted from all that are signed from now on.
		select {
		case <-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}

	return verifier.New(config)
}

// Reload reads the policy and the secrets again. What fails stays as it was.
func (g *Gateway) Reload() error {
	rules, errPolicy := g.config.Policy.Load()
	if errPolicy == nil {
		g.setPolicy(rules)
	}

	secrets, errSecrets := g.config.readSecrets()
	if secrets != nil {
		errSecrets = g.verifier.SetSecrets(secrets)
	}

	err := errors.Join(errPolicy, errSecrets)
	g.metrics.reloaded(err)

	return err
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o := &outcome{start: time.Now(), request: r}
	defer g.report(o) // also when a broken stream aborts the handler
	g.handle(w, r, o)
}

// admit returns the verified request, or answers and returns nil.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request, o *outcome) *http.Request {
	verified, refusal := g.verifier.Verify(r)
	if refusal != nil {
		o.refuse(w, refusal)
		return nil
	}
	o.caller, _ = verifier.CallerFrom(verified.Context())
	return verified
}

// fromTrustedProxy reports whether r's X-Forwarded headers can be believed.
func (g *Gateway) fromTrustedProxy(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && slices.ContainsFunc(g.config.TrustedProxies, func(p netip.Prefix) bool {
		return p.Contains(peer.Addr().Unmap().WithZone(""))
	})
}
