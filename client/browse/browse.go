// Package browse makes the HTTP clients with which the commands visit a site: whom
// they may reach, and which credentials go where. Call [Config.Open].
package browse

import (
	"context"
	"maps"
	"net/http"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// Config is the owner's choices.
type Config struct {
	Trust guard.Config
	// Typed says that a person typed the target, so that it may be private.
	Typed       bool
	Credentials Credentials
	// Signing returns a transport that signs, around base, or nil if there is
	// no identity. It is not called until a request needs it.
	Signing func(ctx context.Context, base http.RoundTripper) (*signer.Transport, error)
	// MaySign, if set, decides for each URL. A request that it refuses is sent unsigned.
	MaySign   func(ctx context.Context, url string) (bool, error)
	Protocols []client.Protocol
	Resolver  client.Resolver
}

// A Browser is for one origin, and whatever that links to.
type Browser struct {
	*client.Client
	// Calls signs every request that may be signed.
	Calls *http.Client
}

// Open returns a browser for an origin.
func (c Config) Open(origin string) (*Browser, error) {
	named, err := wire.ParseTarget(origin)
	if err != nil {
		return nil, err
	}

	var typed wire.Origin
	if c.Typed {
		typed = named.Origin
	}

	// The transports have no timeout, since package client gives each request its own.
	forDocuments := signIfAsked{&signing{base: c.Trust.Around(typed, 0), config: c}}
	forCalls := &signing{base: oneUse{c.Trust.Around(typed, 0)}, config: c}

	jar := newOriginJars()
	calls := &http.Client{Jar: jar, Transport: ownHeaders{forCalls, c.Credentials}}

	discovery, err := client.New(client.Config{
		HTTP:      &http.Client{Jar: jar, Transport: ownHeaders{forDocuments, c.Credentials}},
		Calls:     calls,
		Protocols: c.Protocols,
		Resolver:  c.Resolver,
	})
	if err != nil {
		return nil, err
	}

	return &Browser{Client: discovery, Calls: calls}, nil
}

// ownHeaders adds our name and the user's keys. It does so for each hop of a
// redirect, so that net/http has none to copy to the next.
type ownHeaders struct {
	next        http.RoundTripper
	credentials Credentials
}

func (o ownHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	out := r.Clone(r.Context())

	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "didwba")
	}

	if !crossorigin.Crossed(r) {
		maps.Copy(out.Header, o.credentials[wire.OriginOf(r.URL)])
	}

	return o.next.RoundTrip(out)
}

// oneUse reuses no connection, since net/http sends some requests again when an
// old one breaks, and a site may write on any method.
type oneUse struct{ http.RoundTripper }

func (o oneUse) RoundTrip(r *http.Request) (*http.Response, error) {
	out := *r
	out.Close = true
	return o.RoundTripper.RoundTrip(&out)
}
