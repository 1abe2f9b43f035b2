package signer

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

// A Mode picks the generation of authentication header that a [Transport] sends.
type Mode int

const (
	// Auto sends a signature, and tries the legacy header once if the refusal
	// shows that the server knows only that. Over plain http it does so for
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
// is refused. Each redirect within the first origin is signed afresh; once a
// redirect leaves it, that hop and all later ones carry no credentials.
//
// After a 409 did_superseded it walks the chain from the DID that signed, and
// sends once more if the signer now signs as that chain's verified end, as the
// daemon does after a rotation. Otherwise the 409 is the response.
//
// The digest precedes the body, so a request's body is read into memory first.
type Transport struct {
	Signer Signer
	// Base sends the requests. The default is [http.DefaultTransport].
	Base http.RoundTripper
	Mode Mode
	// OnLegacy, if set, is called before [Auto] falls back for an origin.
	OnLegacy func(origin string)
	// Resolver walks the chain after a 409. The default has a zero config.
	Resolver *resolver.Resolver
	// OnSuperseded, if set, is told what that walk found when the 409 stands.
	OnSuperseded func(old did.DID, chain resolver.Chain, err error)

	tokens  tokenJar
	ownOnce sync.Once
	own     *resolver.Resolver
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if leftOrigin(req) {
		bare := req.Clone(req.Context())
		clearSignature(bare.Header)
		bare.Header.Del(wire.HeaderAuthorization)
		return t.send(req, bare)
	}
	e := exchange{t: t, req: req, origin: wire.NewOrigin(req.URL.Scheme, cmp.Or(req.Host, req.URL.Host))}
	if req.Body != nil {
		var err error
		e.body, err = io.ReadAll(req.Body)
		if err = cmp.Or(err, req.Body.Close()); err != nil {
			return nil, fmt.Errorf("reading the body to sign: %w", err)
		}
	}
	return e.run()
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach Base.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.Base}).CloseIdleConnections()
}

func (t *Transport) send(original, outgoing *http.Request) (*http.Response, error) {
	resp, err := cmp.Or(t.Base, http.DefaultTransport).RoundTrip(outgoing)
	if err != nil {
		return nil, err
	}
	resp.Request = original // leftOrigin follows this link, and it holds no credentials
	return resp, nil
}

// leftOrigin reports whether any redirect on the way to req changed origin.
func leftOrigin(req *http.Request) bool {
	origin := wire.OriginOf(req.URL)
	for hop := req; hop.Response != nil; {
		if hop = hop.Response.Request; hop == nil || wire.OriginOf(hop.URL) != origin {
			return true
		}
	}
	return false
}

func clearSignature(h http.Header) {
	h.Del(wire.HeaderSignature)
	h.Del(wire.HeaderSignatureInput)
}

// An exchange is one request with its retries. It sends at most six times: with
// a token, signed, with the legacy header, as a successor, and with a challenge's
// nonce once for each DID.
type exchange struct {
	t      *Transport
	req    *http.Request
	origin wire.Origin
	body   []byte
}

func (e *exchange) run() (*http.Response, error) {
	// A caller's own Authorization, such as an API key, is never overwritten.
	mayAuthorize := e.req.Header.Get(wire.HeaderAuthorization) == ""
	if !mayAuthorize && e.t.Mode == LegacyOnly {
		return nil, fmt.Errorf("%w: the legacy header would replace its Authorization", ErrInvalidRequest)
	}
	signing := Request{
		Method:     cmp.Or(e.req.Method, http.MethodGet),
		URL:        e.origin.String() + e.req.URL.RequestURI(),
		BodyDigest: Digest(e.body),
		Legacy:     e.t.Mode == LegacyOnly,
	}

	if token := e.t.tokens.get(e.origin); token != "" && mayAuthorize {
		resp, err := e.send(http.Header{wire.HeaderAuthorization: {"Bearer " + token}})
		if err != nil {
			return nil, err
		}
		refused := resp.StatusCode == http.StatusUnauthorized
		if refused || resp.StatusCode == http.StatusConflict { // an answer to HEAD has no body to say which 409
			e.t.tokens.drop(e.origin, token)
		}
		if !refused && !superseded(resp) {
			return resp, nil
		}
		signing.Nonce = challengeNonce(resp.Header)
		discard(resp)
	}

	signed, err := e.t.Signer.Sign(e.req.Context(), signing)
	for answered, followed := false, false; err == nil; {
		var resp *http.Response
		if resp, err = e.send(signed.Header); err != nil {
			break
		}
		if !followed && superseded(resp) {
			signing.Nonce, answered = "", false
			if signed, followed = e.signAsSuccessor(signedAs(signed.Header), signing); !followed {
				return resp, nil
			}
			discard(resp)
			continue
		}
		if resp.StatusCode != http.StatusUnauthorized {
			if !signed.NoToken {
				e.t.tokens.keep(e.origin, resp.Header)
			}
			return resp, nil
		}
		signing.Nonce = challengeNonce(resp.Header)
		switch {
		case e.t.Mode == Auto && !signing.Legacy && mayAuthorize && e.origin.Secure() && knowsOnlyLegacy(resp):
			signing.Legacy = true
			if e.t.OnLegacy != nil {
				e.t.OnLegacy(e.origin.String())
			}
		case signing.Nonce != "" && !answered:
			answered = true
		default:
			return resp, nil
		}
		discard(resp)
		signed, err = e.t.Signer.Sign(e.req.Context(), signing)
	}
	return nil, err
}

// send sends exactly the host and the body that were signed.
func (e *exchange) send(credentials http.Header) (*http.Response, error) {
	out := e.req.Clone(e.req.Context())
	out.Host = e.origin.Host
	if out.Header == nil {
		out.Header = http.Header{}
	}
	clearSignature(out.Header)
	maps.Copy(out.Header, credentials)
	out.Body, out.GetBody, out.ContentLength = nil, nil, int64(len(e.body))
	if len(e.body) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(e.body)), nil }
		out.Body, _ = out.GetBody()
	}
	return e.t.send(e.req, out)
}
