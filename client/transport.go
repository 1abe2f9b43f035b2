package client

import (
	"maps"
	"net/http"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
)

// ErrBlocked is wrapped by the error for an address that is not public.
var ErrBlocked = guard.ErrBlocked

// buildTransports makes the HTTP clients for descriptions and for calls. A request passes these
// layers, from the first to the last:
//
//  1. [crossorigin.Enforce] strips a request that another origin's link or redirect led to.
//  2. [credentialTransport] adds the tokens and keys of the request's origin.
//  3. [signingTransport] signs the request.
//  4. The connection is made through the address guard, or through [Config.HTTP].
func (c *Client) buildTransports(config Config) {
	forDocuments, forCalls := config.connections()

	documentTransport := transportOf(forDocuments)
	callTransport := transportOf(forCalls)

	if config.Signer != nil {
		identity := newIdentity(config)
		documentTransport = signAfterRefusal{signing: identity.around(documentTransport)}
		callTransport = identity.around(callTransport)
	}

	credentials := config.Credentials.clone()

	c.anonymous = forDocuments
	c.documents = withCredentials(forDocuments, credentials, documentTransport)
	c.calls = withCredentials(forCalls, credentials, callTransport)

	hasOwnCalls := config.Calls != nil && config.Calls != config.HTTP
	c.callsMaySign = config.Signer != nil || hasOwnCalls
}

// connections returns the HTTP clients that make the connections, with none of our layers.
func (c Config) connections() (forDocuments, forCalls *http.Client) {
	if c.Calls != nil {
		return c.HTTP, c.Calls
	}
	if c.HTTP != nil {
		return c.HTTP, c.HTTP
	}

	// The transports have no timeout, since each request gets its own.
	const noTimeout = 0

	addresses := guard.Config{RootCAs: c.RootCAs, AllowPrivate: c.AllowPrivate}
	trusted := c.TrustedTarget.origin

	forDocuments = &http.Client{Transport: addresses.TransportExempting(trusted, noTimeout)}
	forCalls = &http.Client{Transport: freshConnections{next: addresses.TransportExempting(trusted, noTimeout)}}

	return forDocuments, forCalls
}

func transportOf(httpClient *http.Client) http.RoundTripper {
	if httpClient.Transport == nil {
		return http.DefaultTransport
	}

	return httpClient.Transport
}

// withCredentials returns a copy of base whose requests pass the rule for other origins, get
// their credentials, and then go to next.
func withCredentials(base *http.Client, credentials Credentials, next http.RoundTripper) *http.Client {
	layered := *base
	layered.Transport = credentialTransport{credentials: credentials, next: next}

	return crossorigin.Enforce(&layered)
}

// A credentialTransport adds our User-Agent and the user's credentials. It adds them to each
// hop of a redirect, so that net/http has none to copy to the next hop.
type credentialTransport struct {
	credentials Credentials
	next        http.RoundTripper
}

func (t credentialTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	out := r.Clone(r.Context())

	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "didwba")
	}

	if !crossorigin.Crossed(r) {
		maps.Copy(out.Header, t.credentials.byOrigin[wire.OriginOf(r.URL)])
	}

	return t.next.RoundTrip(out)
}

// freshConnections is a transport that reuses no connection. When a reused connection breaks,
// net/http sends some requests again, and a site may write on any method.
type freshConnections struct {
	next http.RoundTripper
}

func (t freshConnections) RoundTrip(r *http.Request) (*http.Response, error) {
	out := *r
	out.Close = true

	return t.next.RoundTrip(&out)
}
