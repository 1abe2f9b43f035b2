// Package browse makes the HTTP clients with which the commands visit a site: whom
// they may reach, and which credentials go where. Call [Config.Open].
package browse

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// Config is the owner's choices.
type Config struct {
	Trust guard.Config
	// Typed says that a person typed the target, so that it may be private.
	Typed bool
	// Patience bounds the wait for an answer to start.
	Patience    time.Duration
	Credentials Credentials
	// Signing returns a transport that signs, around base, or nil if there is
	// no identity. It is not called until a request needs it.
	Signing   func(ctx context.Context, base http.RoundTripper) (*signer.Transport, error)
	Protocols []client.Protocol
	Resolver  client.Resolver
}

// A Browser is for one origin, and whatever that links to.
type Browser struct {
	*client.Client
	// Calls signs every request.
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
	jar, err := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	if err != nil {
		return nil, err
	}
	pooled, single := c.Trust.Around(typed, c.Patience), oneUse{c.Trust.Around(typed, c.Patience)}
	b := &Browser{Calls: &http.Client{Jar: jar, Transport: c.dress(&signing{base: single, make: c.Signing})}}
	b.Client, err = client.New(client.Config{
		HTTP:  &http.Client{Jar: jar, CheckRedirect: limitRedirects, Transport: c.dress(&signIfAsked{named.Origin, pooled, &signing{base: pooled, make: c.Signing}})},
		Calls: b.Calls, Protocols: c.Protocols, Resolver: c.Resolver,
	})
	return b, err
}

func limitRedirects(next *http.Request, via []*http.Request) error {
	const limit = 5
	if next.Header.Del("Referer"); len(via) > limit {
		return fmt.Errorf("stopped after %d redirects", limit)
	}
	return nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// dress adds headers below the redirects, so that none takes a secret to another origin.
func (c Config) dress(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		out := r.Clone(r.Context())
		if out.Header.Get("User-Agent") == "" {
			out.Header.Set("User-Agent", "didwba")
		}
		if c.Credentials.cover(r) {
			maps.Copy(out.Header, c.Credentials[wire.OriginOf(r.URL)])
		}
		return next.RoundTrip(out)
	})
}

// oneUse reuses no connection, since net/http sends some requests again when an
// old one breaks, and a site may write on any method.
type oneUse struct{ http.RoundTripper }

func (o oneUse) RoundTrip(r *http.Request) (*http.Response, error) {
	out := *r
	out.Close = true
	return o.RoundTripper.RoundTrip(&out)
}
