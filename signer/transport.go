package signer

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

// A Mode picks the generation of authentication header that a [Transport] sends.
type Mode int

const (
	// Auto sends a signature, and tries the legacy header once if the refusal is
	// that of a did:wba server which knows only that. Over plain http it does so for
	// loopback hosts alone: anyone on the path could forge the refusal, and spend
	// the header on that host's https.
	Auto Mode = iota
	// SignatureOnly never sends the legacy header.
	SignatureOnly
	// LegacyOnly sends the legacy header, which covers only the host's name.
	LegacyOnly
)

// NewClient returns a client that signs with s, through a default [Transport].
func NewClient(s Signer) *http.Client {
	return &http.Client{Transport: &Transport{Signer: s}}
}

// A Transport is an [http.RoundTripper] that signs each request, and is safe
// for concurrent use.
//
// It answers a challenge's nonce, and uses a server's access token until that
// is refused. Unless the key is from [New], the signer is still asked for each
// request, so a token is used only while the key that earned it signs: not after
// the daemon is locked or stopped, or the key is rotated or removed.
//
// Each redirect within the first origin is signed afresh. Once a redirect leaves
// that origin, that hop and all later ones are sent with none of the request's
// headers and no credential. One that would repeat a write or a body there is an
// error.
//
// After a 409 did_superseded it walks the chain from the DID that signed, and
// sends once more if the signer now signs as that chain's verified end, as the
// daemon does after a rotation. Otherwise the 409 is the response.
//
// The digest precedes the body, so a request's body is read into memory first.
type Transport struct {
	Signer Signer
	// Base sends the requests, and so decides which addresses they reach. The default
	// is [http.DefaultTransport], except that what another origin has led to reaches
	// public addresses only.
	Base http.RoundTripper
	Mode Mode
	// OnLegacy, if set, is called before [Auto] falls back for an origin.
	OnLegacy func(origin string)
	// Resolver walks the chain after a 409. The default has a zero config.
	Resolver *resolver.Resolver
	// OnSuperseded, if set, is told what that walk found when the 409 stands.
	OnSuperseded func(old did.DID, chain resolver.Chain, err error)

	tokens tokenJar

	baseOnce    sync.Once
	defaultBase http.RoundTripper

	resolverOnce    sync.Once
	defaultResolver *resolver.Resolver
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.roundTrip(req)
	if err != nil {
		return nil, err
	}

	// The next redirect is judged by this link, and it must hold no credentials.
	resp.Request = req

	return resp, nil
}

func (t *Transport) roundTrip(req *http.Request) (*http.Response, error) {
	req, err := crossorigin.Prepare(req)
	if err != nil {
		return nil, err
	}

	if crossorigin.Crossed(req) {
		return t.base().RoundTrip(req)
	}

	body, err := readBody(req)
	if err != nil {
		return nil, fmt.Errorf("reading the body to sign: %w", err)
	}

	origin := wire.NewOrigin(req.URL.Scheme, cmp.Or(req.Host, req.URL.Host))
	e := exchange{transport: t, req: req, origin: origin, body: body}

	return e.run()
}

func readBody(req *http.Request) ([]byte, error) {
	if req.Body == nil {
		return nil, nil
	}

	body, err := io.ReadAll(req.Body)

	return body, cmp.Or(err, req.Body.Close())
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach Base.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base()}).CloseIdleConnections()
}

func (t *Transport) base() http.RoundTripper {
	if t.Base != nil {
		return t.Base
	}

	t.baseOnce.Do(func() { t.defaultBase = guard.Default() })

	return t.defaultBase
}

func (t *Transport) resolver() *resolver.Resolver {
	if t.Resolver != nil {
		return t.Resolver
	}

	t.resolverOnce.Do(func() { t.defaultResolver = resolver.New(resolver.Config{}) })

	return t.defaultResolver
}
