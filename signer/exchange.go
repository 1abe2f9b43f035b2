package signer

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/didwba/didwba/internal/wire"
)

// An exchange is one request with its retries. It sends at most six times: with
// a token, signed, with the legacy header, as a successor, and with a challenge's
// nonce once for each DID.
type exchange struct {
	transport *Transport
	req       *http.Request
	origin    wire.Origin
	body      []byte

	// signing is what the signer was last asked, and signed is its answer.
	signing Request
	signed  Signed
}

func (e *exchange) run() (*http.Response, error) {
	legacyOnly := e.transport.Mode == LegacyOnly
	if legacyOnly && e.hasOwnAuthorization() {
		return nil, fmt.Errorf("%w: the legacy header would replace its Authorization", ErrInvalidRequest)
	}

	e.signing = Request{
		Method:     cmp.Or(e.req.Method, http.MethodGet),
		URL:        e.origin.String() + e.req.URL.RequestURI(),
		BodyDigest: Digest(e.body),
		Legacy:     legacyOnly,
	}

	token, err := e.usableToken()
	if err != nil {
		return nil, err
	}

	if token != "" {
		resp, err := e.send(http.Header{wire.HeaderAuthorization: {"Bearer " + token}})
		if err != nil || !e.tokenRefused(token, resp) {
			return resp, err
		}

		e.signing.Nonce = challengeNonce(resp.Header)
		discard(resp)
	}

	if e.signed.Header == nil || e.signing.Nonce != "" {
		if err := e.sign(); err != nil {
			return nil, err
		}
	}

	return e.sendSigned()
}

// hasOwnAuthorization reports a caller's own header, such as an API key, which is never overwritten.
func (e *exchange) hasOwnAuthorization() bool {
	return e.req.Header.Get(wire.HeaderAuthorization) != ""
}

func (e *exchange) sign() error {
	signed, err := e.transport.Signer.Sign(e.req.Context(), e.signing)
	if err != nil {
		e.transport.tokens.dropOrigin(e.origin)
		return err
	}

	e.signed = signed

	return nil
}

// usableToken returns the origin's token, or "". A token must not outlast its key,
// so a signer that can be locked or rotated has to sign this request all the same.
func (e *exchange) usableToken() (string, error) {
	kept, ok := e.transport.tokens.get(e.origin)
	if !ok || e.hasOwnAuthorization() {
		return "", nil
	}

	if kept.keyInProcess {
		return kept.value, nil
	}

	if err := e.sign(); err != nil {
		return "", err
	}

	if e.signed.NoToken || keyOf(e.signed.Header) != kept.key {
		e.transport.tokens.drop(e.origin, kept.value)
		return "", nil
	}

	return kept.value, nil
}

// tokenRefused reports whether a signature must be sent after all, and forgets a token that has ended.
func (e *exchange) tokenRefused(token string, resp *http.Response) bool {
	unauthorized := resp.StatusCode == http.StatusUnauthorized

	// Any 409 ends the token, since an answer to HEAD has no body to say which 409 it is.
	if unauthorized || resp.StatusCode == http.StatusConflict {
		e.transport.tokens.drop(e.origin, token)
	}

	return unauthorized || superseded(resp)
}

func (e *exchange) sendSigned() (*http.Response, error) {
	var answeredNonce, followedSuccessor bool

	for {
		resp, err := e.send(e.signed.Header)
		if err != nil {
			return nil, err
		}

		if !followedSuccessor && superseded(resp) {
			if !e.signAsSuccessor() {
				return resp, nil
			}

			followedSuccessor = true
			answeredNonce = false
			discard(resp)

			continue
		}

		if resp.StatusCode != http.StatusUnauthorized {
			if !e.signed.NoToken {
				e.transport.tokens.keep(e.origin, e.signed, resp.Header)
			}

			return resp, nil
		}

		e.signing.Nonce = challengeNonce(resp.Header)

		switch {
		case e.mayFallBack() && asksForLegacy(resp):
			e.fallBack()
		case e.signing.Nonce != "" && !answeredNonce:
			answeredNonce = true
		default:
			return resp, nil
		}

		discard(resp)

		if err := e.sign(); err != nil {
			return nil, err
		}
	}
}

func (e *exchange) mayFallBack() bool {
	return e.transport.Mode == Auto && !e.signing.Legacy && !e.hasOwnAuthorization() && e.origin.Secure()
}

func (e *exchange) fallBack() {
	e.signing.Legacy = true

	if e.transport.OnLegacy != nil {
		e.transport.OnLegacy(e.origin.String())
	}
}

// send sends exactly the host and the body that were signed.
func (e *exchange) send(credentials http.Header) (*http.Response, error) {
	out := e.req.Clone(e.req.Context())
	out.Host = e.origin.Host

	if out.Header == nil {
		out.Header = http.Header{}
	}
	out.Header.Del(wire.HeaderSignature)
	out.Header.Del(wire.HeaderSignatureInput)
	maps.Copy(out.Header, credentials)

	out.Body = nil
	out.GetBody = nil
	out.ContentLength = int64(len(e.body))

	if len(e.body) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(e.body)), nil }
		out.Body = io.NopCloser(bytes.NewReader(e.body))
	}

	return e.transport.base().RoundTrip(out)
}
