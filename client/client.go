// Package client finds what a site offers to agents, and calls it safely, whichever
// protocol the site speaks.
//
// Make a [Client] with [New]. [Client.Call] runs one action. To look at a site first, use
// [Client.Discover], [Site.Find] and [Action.Call].
//
// Unless its [Config] says otherwise, a client keeps these rules:
//
//   - It connects to public addresses only.
//   - It runs an action without consent only if the action reads, at the origin that was
//     named, and no other origin had a say in its description.
//   - It sends a credential or a cookie only to its own origin. A request that another
//     origin's link or redirect led to has no credential, cookie or signature.
//   - It signs calls. It reads descriptions unsigned, until the site asks for more.
//
// All text that a site wrote is untrusted data.
//
// # The path of a call
//
// [Action.Call] checks the arguments and gets consent. The [Runner] of the action's
// protocol then builds the request and gives it to [Send], which bounds the answer in time
// and size. The request passes the transports of transport.go, in this order: the rule for
// other origins, the credentials, the signature, and the address guard.
//
// # Adding a protocol
//
// Implement [Protocol]. Each package below this one is an example.
package client

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"slices"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

// Config describes a [Client]. Only Protocols is required, and every zero value is the
// strict choice.
type Config struct {
	// Protocols are those to look for, the preferred one first. The function All of package
	// client/protocols returns every one.
	Protocols []Protocol

	// Signer signs requests, for example the result of agentd.Dial. If it is nil, the client
	// signs nothing.
	Signer signer.Signer
	// MaySign, if set, is asked before each signature. A request that it refuses is sent
	// unsigned, and an error from it fails the request.
	MaySign func(ctx context.Context, url string) (bool, error)
	// SignMode chooses between a signature and the legacy header.
	SignMode signer.Mode
	// OnLegacy, if set, is called before [signer.Auto] falls back to the legacy header.
	OnLegacy func(origin string)
	// Credentials are tokens and API keys, each for one origin.
	Credentials Credentials

	// RootCAs replaces the system's roots.
	RootCAs *x509.CertPool
	// AllowPrivate lists hosts that may have non-public addresses, on any port and whoever
	// links to them.
	AllowPrivate []string
	// TrustedTarget is a target that the program's user chose, and not a stranger. Its origin
	// may have a non-public address, and is reached through any proxy that the environment
	// names. A request that another origin leads back to it is still guarded.
	TrustedTarget Target
	// Resolver finds the documents of DIDs. The default obeys RootCAs and AllowPrivate, and lets
	// the host of TrustedTarget be private on any port.
	Resolver Resolver

	// HTTP replaces the client's own connections and cookies. Its transport alone then decides
	// which addresses descriptions and calls reach, so RootCAs, AllowPrivate and TrustedTarget
	// must be unset. DID documents are not fetched through HTTP: see Resolver.
	HTTP *http.Client
	// Calls replaces HTTP for running actions, and for reading the descriptions of a site that
	// offers more to callers who sign. It needs HTTP.
	Calls *http.Client
}

// A Resolver returns the checked document of a DID. To accept a handle as a target, it must
// also have the method ResolveHandle of [resolver.Resolver].
type Resolver interface {
	Resolve(context.Context, did.DID) (*did.Document, error)
}

// A Client discovers sites and calls them. It caches descriptions as HTTP allows, and keeps
// the cookies of each target apart. It is safe for concurrent use.
type Client struct {
	protocols []Protocol
	resolver  Resolver

	// anonymous adds no credential and no signature.
	anonymous *http.Client
	// documents reads descriptions. It signs a request only after the site has refused it.
	documents *http.Client
	// calls runs actions. It signs every request that may be signed.
	calls *http.Client
	// callsMaySign is false if reading a description through calls could gain nothing.
	callsMaySign bool

	// cookies has the jar of each target's origin. It is nil if [Config.HTTP] keeps the cookies.
	cookies *otter.Cache[string, *originJars]
	cache   *documentCache
}

// New returns a client. It uses no network.
func New(config Config) (*Client, error) {
	if err := config.check(); err != nil {
		return nil, err
	}

	client := &Client{
		protocols: config.Protocols,
		resolver:  config.Resolver,
		cache:     newDocumentCache(),
	}

	if client.resolver == nil {
		client.resolver = config.defaultResolver()
	}
	if config.HTTP == nil {
		client.cookies = newCookieCache()
	}
	client.buildTransports(config)

	return client, nil
}

// check refuses a config that is incomplete, or that has a setting which would do nothing.
func (c Config) check() error {
	configuresGuard := c.RootCAs != nil || len(c.AllowPrivate) > 0 || !c.TrustedTarget.IsZero()

	switch {
	case len(c.Protocols) == 0:
		return errors.New("client: Protocols is required; protocols.All returns every one")
	case c.HTTP == nil && c.Calls != nil:
		return errors.New("client: Calls needs HTTP")
	case c.HTTP != nil && configuresGuard:
		return errors.New("client: RootCAs, AllowPrivate and TrustedTarget would have no effect on HTTP")
	}

	return nil
}

// defaultResolver lets the trusted target's host be private, since the user chose that host
// also where it is part of a DID.
func (c Config) defaultResolver() *resolver.Resolver {
	allowPrivate := slices.Clone(c.AllowPrivate)
	if !c.TrustedTarget.IsZero() {
		allowPrivate = append(allowPrivate, c.TrustedTarget.origin.Hostname())
	}

	return resolver.New(resolver.Config{RootCAs: c.RootCAs, AllowPrivate: allowPrivate})
}

// Call finds the action with the given id at a target, and runs it. The target is in any form
// that [ParseTarget] reads. See [Action.Call] for consent and timeouts.
func (c *Client) Call(ctx context.Context, target, id string, call Call) (*Result, error) {
	parsed, err := ParseTarget(target)
	if err != nil {
		return nil, err
	}

	site, err := c.DiscoverWithoutSchemaCheck(ctx, parsed)
	if err != nil {
		return nil, err
	}

	_, action, err := site.Find(id)
	if err != nil {
		return nil, err
	}

	return action.Call(ctx, call)
}

// HTTPClient returns the HTTP client that runs a target's actions, for use with a protocol's
// own API. It guards addresses, adds credentials and signs, but it asks for no consent.
func (c *Client) HTTPClient(target Target) *http.Client {
	return c.withCookies(c.calls, target.Origin())
}

// Anonymous returns the config of a client that reaches the same addresses as c, without c's
// signer, credentials and cookies. Whatever the transport of a [Config.HTTP] adds is still added.
func (c *Client) Anonymous() Config {
	return Config{
		Protocols: c.protocols,
		Resolver:  c.resolver,
		HTTP:      &http.Client{Transport: transportOf(c.anonymous)},
	}
}
