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
	// Auto sends a signature. If the refusal shows a did:wba server that knows only the legacy header, it
	// tries that header once. Over plain http it does so only for loopback hosts, because anyone on the
	// path could forge the refusal, and then use the header against that host's https.
	Auto Mode = iota
	// SignatureOnly never sends the legacy header.
	SignatureOnly
	// LegacyOnly sends the legacy header, which covers only the host's name.
	LegacyOnly
)

// NewClient returns a client that signs each request, through a default [Transport].
func NewClient(signer Signer) *http.Client {
	return &http.Client{Transport: &Transport{Signer: signer}}
}

// A Transport is an [http.RoundTripper] that signs each request. It is safe for concurrent use. It reads
// a request's body into memory, because the body's digest must be sent first.
//
// # Challenges and tokens
//
// A Transport signs the nonce of a server's challenge, and uses a server's access token until the server
// refuses it. Unless the signer is from [New], the signer is still asked about each request. So a token
// is not used after the daemon is locked or stopped, or after the key that earned it is rotated or removed.
//
// # Redirects
//
// Each redirect within the first origin is signed afresh. Once a redirect leaves that origin, that hop
// and all later ones are sent with no credential and none of the request's headers. A redirect that would
// repeat a write or a body at another origin is an error.
//
// # Rotation
//
// After a 409 did_superseded, a Transport walks the chain of successors from the DID that signed. It
// sends once more if the signer now signs as the chain's verified end, as the daemon does after a
// rotation. Otherwise it returns the 409.
type Transport struct {
	// Signer makes the credentials. It is required.
	Signer Signer
	// Base sends the requests, and so decides which addresses they reach. The default is
	// [http.DefaultTransport], except that a redirect to another origin reaches public addresses only.
	Base http.RoundTripper
	// Mode defaults to [Auto].
	Mode Mode
	// OnLegacy, if set, is called before [Auto] falls back to the legacy header for an origin.
	OnLegacy func(origin string)
	// Resolver walks the chain after a 409. The default has a zero config.
	Resolver *resolver.Resolver
	// OnSuperseded, if set, is told what that walk found, whenever the 409 is returned.
	OnSuperseded func(old did.DID, chain resolver.Chain, err error)

	tokens tokenCache

	baseOnce    sync.Once
	defaultBase http.RoundTripper

	resolverOnce    sync.Once
	defaultResolver *resolver.Resolver
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.roundTrip(request)
	if err != nil {
		return nil, err
	}

	// If the response is a redirect, the next hop is checked against this request. It must be the caller's
	// own, and not the copy that holds credentials.
	response.Request = request

	return response, nil
}

func (t *Transport) roundTrip(request *http.Request) (*http.Response, error) {
	request, err := crossorigin.Prepare(request)
	if err != nil {
		return nil, err
	}

	if crossorigin.Crossed(request) {
		return t.base().RoundTrip(request)
	}

	body, err := readBody(request)
	if err != nil {
		return nil, fmt.Errorf("reading the body to sign: %w", err)
	}

	host := cmp.Or(request.Host, request.URL.Host)
	origin := wire.NewOrigin(request.URL.Scheme, host)
	signing := exchange{transport: t, request: request, origin: origin, body: body}

	return signing.run()
}

// readBody reads and closes a request's body.
func readBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}

	body, err := io.ReadAll(request.Body)
	if err != nil {
		request.Body.Close()
		return nil, err
	}

	return body, request.Body.Close()
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach Base.
func (t *Transport) CloseIdleConnections() {
	client := http.Client{Transport: t.base()}
	client.CloseIdleConnections()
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
