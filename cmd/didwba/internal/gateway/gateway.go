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

	"github.com/didwba/didwba/cmd/didwba/internal/webagent"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// Config describes a [Gateway].
type Config struct {
	// Verifier lacks Authorize, Open and Secrets, which come from the fields below.
	Verifier verifier.Config
	Policy   Rules
	// SecretFile has one secret a line; the first issues.
	SecretFile string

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
// second, and the caller must not listen before it returns.
func New(ctx context.Context, c Config) (*Gateway, error) {
	g := &Gateway{config: c, log: cmp.Or(c.Verifier.Logger, slog.Default()), metrics: newMetrics()}
	for _, text := range c.Verifier.Origins {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, fmt.Errorf("bad origin: %w", err)
		}
		g.origins = append(g.origins, origin)
	}
	p, err := c.Policy.Load()
	if err != nil {
		return nil, err
	}
	g.policy.Store(p)

	v := c.Verifier
	v.Open, v.Authorize = g.open, g.authorize
	if v.Secrets, err = readSecrets(c.SecretFile); err != nil {
		return nil, err
	}
	if c.Upstream == nil {
		g.handle, v.InsecureSkipBody = g.answerProxy, true
	} else {
		g.handle = newProxy(g).handle
	}
	if v.Store == nil {
		// Signatures are dated to the second. Starting on a new one tells all that
		// an earlier process admitted from all that are signed from now on.
		select {
		case <-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if g.verifier, err = verifier.New(v); err != nil {
		return nil, err
	}
	return g, nil
}

// Reload reads the policy and the secrets again. What fails stays as it was.
func (g *Gateway) Reload() error {
	p, errPolicy := g.config.Policy.Load()
	if errPolicy == nil {
		g.policy.Store(p)
	}
	secrets, errSecrets := readSecrets(g.config.SecretFile)
	if secrets != nil {
		errSecrets = g.verifier.SetSecrets(secrets)
	}
	err := errors.Join(errPolicy, errSecrets)
	g.metrics.reloaded(err)
	return err
}

func readSecrets(path string) (secrets [][]byte, err error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path, 64<<10)
	if err != nil {
		return nil, fmt.Errorf("reading the secrets: %w", err)
	}
	for _, line := range textfile.Lines(text) {
		secrets = append(secrets, []byte(line))
	}
	if len(secrets) == 0 || slices.ContainsFunc(secrets, func(s []byte) bool { return len(s) < 32 }) {
		return nil, fmt.Errorf("%s must hold one secret a line, each of 32 characters or more, as from 'openssl rand -hex 32'", path)
	}
	return secrets, nil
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
