// Package gateway puts package verifier in front of a service that knows nothing of DIDs: as its reverse proxy, or as
// the forward authentication of another proxy. Call [New].
//
// A request passes through the packages in one direction:
//
//	proxied:      proxy.go -> package upstream
//	an action:    proxy.go -> agent.go -> package webagent -> package webagent/openapi -> package upstream
//	forward auth: forwardauth.go
//
// Each ends with one line in the log, from outcome.go.
package gateway

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// Config describes a [Gateway].
type Config struct {
	// Verifier lacks Authorize, MayAdmit, Open and Secrets, which come from the fields below.
	Verifier verifier.Config
	// Policy is read again at each reload.
	Policy PolicySource
	// SecretFile has one secret a line. The first secret issues tokens and nonces.
	SecretFile string
	// CheckSecret, if set, can refuse a well-formed line of that file.
	CheckSecret func(secret string) error

	// Upstream is the service. Without one, the gateway does forward authentication.
	Upstream *upstream.Service
	// Agent, if set, makes the upstream a WebAgent.
	Agent *AgentConfig
	// AllowUncheckedBody lets forward authentication pass requests with a body.
	AllowUncheckedBody bool
	// TrustedProxies may say, in X-Forwarded headers, what they were asked.
	TrustedProxies upstream.TrustedProxies
	// RootCAs are for an https upstream.
	RootCAs *x509.CertPool
}

// A PolicySource is where a policy comes from.
type PolicySource struct {
	// File is the name of a policy file. It may be empty.
	File string

	// The rest are the fields of the same names in [policy.Config].
	Allow            []string
	Quota            verifier.Rate
	FollowSuccessors bool
	Resolver         policy.Follower
}

// Load reads the file, if any, and compiles the policy.
func (s PolicySource) Load() (*policy.Policy, error) {
	config := policy.Config{
		Allow:            s.Allow,
		Quota:            s.Quota,
		FollowSuccessors: s.FollowSuccessors,
		Resolver:         s.Resolver,
	}
	if s.File == "" {
		return policy.New(config)
	}

	text, err := textfile.Read(s.File, policy.MaxFileSize)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	config.File = text

	rules, err := policy.New(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.File, err)
	}

	return rules, nil
}

// A Gateway is an [http.Handler]. It is safe for concurrent use.
type Gateway struct {
	config   Config
	origins  []wire.Origin
	log      *slog.Logger
	metrics  *metrics
	policy   atomic.Pointer[policy.Policy]
	verifier *verifier.Verifier
	// proxy is nil in forward authentication.
	proxy *proxy
}

// New checks the config and reads its files. With the in-memory store it takes up to a second, and the caller must
// not listen before it returns. The end of ctx is the start of the drain.
func New(ctx context.Context, config Config) (*Gateway, error) {
	log := cmp.Or(config.Verifier.Logger, slog.Default())
	gateway := &Gateway{config: config, log: log, metrics: newMetrics(log)}

	for _, text := range config.Verifier.Origins {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, fmt.Errorf("bad origin: %w", err)
		}
		gateway.origins = append(gateway.origins, origin)
	}

	rules, err := config.Policy.Load()
	if err != nil {
		return nil, err
	}

	gateway.verifier, err = gateway.newVerifier(ctx)
	if err != nil {
		return nil, err
	}

	if config.Upstream != nil {
		gateway.proxy = newProxy(gateway)
	}

	if err := gateway.setPolicy(rules); err != nil {
		return nil, err
	}

	context.AfterFunc(ctx, gateway.verifier.Drain)

	return gateway, nil
}

func (g *Gateway) newVerifier(ctx context.Context) (*verifier.Verifier, error) {
	secrets, err := g.config.readSecrets()
	if err != nil {
		return nil, err
	}

	config := g.config.Verifier
	config.Secrets = secrets
	config.Open = g.isOpen
	config.Authorize = g.authorize
	config.MayAdmit = func(id did.DID) error { return g.policy.Load().MayAdmit(id) }

	// Forward authentication never sees the body.
	config.InsecureSkipBody = g.config.Upstream == nil

	// Signatures are dated to the second. Starting on a new second separates all that an earlier process admitted
	// from all that are signed from now on.
	if config.Store == nil {
		if err := awaitNextSecond(ctx); err != nil {
			return nil, err
		}
	}

	return verifier.New(config)
}

func awaitNextSecond(ctx context.Context) error {
	next := time.Now().Truncate(time.Second).Add(time.Second)

	select {
	case <-time.After(time.Until(next)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// setPolicy puts a policy in force, with the descriptions that follow from it. Those are prepared first, so that no
// caller is given a level by the new policy and shown what the old one had at that level.
func (g *Gateway) setPolicy(rules *policy.Policy) error {
	if g.proxy == nil || g.config.Agent == nil {
		g.policy.Store(rules)
		return nil
	}

	agent, err := g.proxy.newAgent(rules)
	if err != nil {
		return err
	}

	g.proxy.agent.Store(agent)
	g.policy.Store(rules)

	return nil
}

// Reload reads the policy and the secrets again. If one of them cannot be read, it stays as it was.
func (g *Gateway) Reload() error {
	policyErr := g.reloadPolicy()
	secretsErr := g.reloadSecrets()

	err := errors.Join(policyErr, secretsErr)
	g.metrics.countReload(err)

	return err
}

func (g *Gateway) reloadPolicy() error {
	rules, err := g.config.Policy.Load()
	if err != nil {
		return err
	}

	return g.setPolicy(rules)
}

func (g *Gateway) reloadSecrets() error {
	secrets, err := g.config.readSecrets()
	if err != nil || secrets == nil {
		return err
	}

	return g.verifier.SetSecrets(secrets)
}

// ServeHTTP answers a request, and logs its outcome.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	outcome := &outcome{start: time.Now(), request: r}
	defer g.report(outcome) // This also runs when a broken stream aborts the handler.

	if g.proxy == nil {
		g.serveForwardAuth(w, r, outcome)
		return
	}

	g.proxy.serve(w, r, outcome)
}
