package client

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

// An identity is the configured signer, as all of a client's transports share it.
type identity struct {
	config Config
	// successors follows the chain of the signer's own DID, after a site has called it superseded.
	successors *resolver.Resolver

	firstSignature sync.Mutex
	hasSigned      atomic.Bool
}

func newIdentity(config Config) *identity {
	successors := resolver.New(resolver.Config{RootCAs: config.RootCAs, AllowPrivate: config.AllowPrivate})

	return &identity{config: config, successors: successors}
}

// Sign implements [signer.Signer]. Requests take turns until one has been signed, since the
// first signature may ask for a passphrase, and a discovery sends several requests at once.
func (i *identity) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	if !i.hasSigned.Load() {
		i.firstSignature.Lock()
		defer i.firstSignature.Unlock()
	}

	signed, err := i.config.Signer.Sign(untraced{Context: ctx}, request)
	if err != nil {
		return signer.Signed{}, err
	}
	i.hasSigned.Store(true)

	return signed, nil
}

// maySign reports whether a request is to be signed.
func (i *identity) maySign(r *http.Request) (bool, error) {
	if crossorigin.Crossed(r) {
		return false, nil
	}
	if i.config.MaySign == nil {
		return true, nil
	}

	address := wire.OriginOf(r.URL).String() + r.URL.RequestURI()

	return i.config.MaySign(untraced{Context: r.Context()}, address)
}

// around returns a transport that signs as this identity, and then sends through next.
func (i *identity) around(next http.RoundTripper) signingTransport {
	signed := &signer.Transport{
		Signer:   i,
		Base:     next,
		Mode:     i.config.SignMode,
		OnLegacy: i.config.OnLegacy,
		Resolver: i.successors,
	}

	return signingTransport{identity: i, signed: signed, unsigned: next}
}

// A signingTransport signs each request that may be signed, and sends the others unsigned.
type signingTransport struct {
	identity *identity
	signed   http.RoundTripper
	unsigned http.RoundTripper
}

func (t signingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	allowed, err := t.identity.maySign(r)
	if err != nil {
		return nil, err
	}

	if !allowed {
		return t.unsigned.RoundTrip(r)
	}

	return t.signed.RoundTrip(r)
}

// signAfterRefusal is the transport for descriptions. It first sends a request unsigned, which
// tells the site nothing and spends no quota, and signs only after a 401 or a 403.
type signAfterRefusal struct {
	signing signingTransport
}

func (t signAfterRefusal) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.signing.unsigned.RoundTrip(r)
	if err != nil {
		return nil, err
	}

	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return resp, nil
	}

	allowed, err := t.signing.identity.maySign(r)
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	if !allowed {
		return resp, nil
	}

	resp.Body.Close()

	return t.signing.signed.RoundTrip(r)
}

// untraced is a request's context without its HTTP trace. A signer may talk to the daemon over
// HTTP, and the trace of [Send] would take that exchange for the request itself: it would start
// the timeout while a person is still being asked, and would count a write as sent.
type untraced struct {
	context.Context
}

func (u untraced) Value(key any) any {
	value := u.Context.Value(key)
	if _, ok := value.(*httptrace.ClientTrace); ok {
		return nil
	}

	return value
}
