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

// An exchange is one request with its retries. It sends at most six times: with a token, with a
// signature, with the legacy header, as a successor, and with a challenge's nonce once for each of the
// two DIDs.
type exchange struct {
	transport *Transport
	request   *http.Request
	origin    wire.Origin
	body      []byte

	// toSign is what the signer is asked next, and signed is its last answer.
	toSign Request
	signed Signed
}

// run sends the request with the origin's token if there is one, and with a signature if that is needed.
func (e *exchange) run() (*http.Response, error) {
	legacyOnly := e.transport.Mode == LegacyOnly
	if legacyOnly && e.hasOwnAuthorization() {
		return nil, fmt.Errorf("%w: the legacy header would replace its Authorization", ErrInvalidRequest)
	}

	e.toSign = Request{
		Method:     cmp.Or(e.request.Method, http.MethodGet),
		URL:        e.origin.String() + e.request.URL.RequestURI(),
		BodyDigest: Digest(e.body),
		Legacy:     legacyOnly,
	}

	token, err := e.usableToken()
	if err != nil {
		return nil, err
	}

	if token != "" {
		response, err := e.sendToken(token)
		if err != nil {
			return nil, err
		}

		refused := response.StatusCode == http.StatusUnauthorized || isSuperseded(response)
		if !refused {
			return response, nil
		}

		e.toSign.Nonce = challengeNonce(response.Header)
		discard(response)
	}

	// A signature that usableToken obtained is used, unless the server has since sent a nonce.
	if e.signed.Header == nil || e.toSign.Nonce != "" {
		if err := e.sign(); err != nil {
			return nil, err
		}
	}

	return e.sendSigned()
}

// hasOwnAuthorization reports whether the caller set Authorization, as for an API key. That header is
// never overwritten.
func (e *exchange) hasOwnAuthorization() bool {
	return e.request.Header.Get(wire.HeaderAuthorization) != ""
}

// sign asks the signer for new credentials. If the signer refuses, the origin's token is dropped too.
func (e *exchange) sign() error {
	signed, err := e.transport.Signer.Sign(e.request.Context(), e.toSign)
	if err != nil {
		e.transport.tokens.dropOrigin(e.origin)
		return err
	}

	e.signed = signed

	return nil
}

// usableToken returns the origin's token, or "". It may sign the request to find out whether the token
// is still usable, and then leaves that signature in e.signed.
func (e *exchange) usableToken() (string, error) {
	cached, ok := e.transport.tokens.get(e.origin)
	if !ok || e.hasOwnAuthorization() {
		return "", nil
	}

	if cached.keyInProcess {
		return cached.value, nil
	}

	// A token must not outlast its key. A signer that can be locked or rotated has to show, by signing
	// this request, that it still uses the key which earned the token.
	if err := e.sign(); err != nil {
		return "", err
	}

	if e.signed.NoToken || keyIDOf(e.signed.Header) != cached.keyID {
		e.transport.tokens.drop(e.origin, cached.value)
		return "", nil
	}

	return cached.value, nil
}

// sendToken sends the request with a token, and forgets the token if the server no longer takes it.
func (e *exchange) sendToken(token string) (*http.Response, error) {
	response, err := e.send(http.Header{wire.HeaderAuthorization: {schemeBearer + " " + token}})
	if err != nil {
		return nil, err
	}

	// Any 409 drops the token, because an answer to HEAD has no body to say whether the DID is superseded.
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusConflict {
		e.transport.tokens.drop(e.origin, token)
	}

	return response, nil
}

// sendSigned sends the signed request, and again after each refusal that a new signature can answer.
func (e *exchange) sendSigned() (*http.Response, error) {
	var answeredNonce, followedSuccessor bool

	for {
		response, err := e.send(e.signed.Header)
		if err != nil {
			return nil, err
		}

		if !followedSuccessor && isSuperseded(response) {
			if !e.signAsSuccessor() {
				return response, nil
			}

			followedSuccessor = true
			answeredNonce = false
			discard(response)

			continue
		}

		if response.StatusCode != http.StatusUnauthorized {
			if !e.signed.NoToken {
				e.transport.tokens.keep(e.origin, e.signed, response.Header)
			}

			return response, nil
		}

		// A 401 is retried at most once with the legacy header, and once per DID with the server's nonce.
		e.toSign.Nonce = challengeNonce(response.Header)

		switch {
		case e.mayFallBackToLegacy() && asksForLegacy(response):
			e.fallBackToLegacy()
		case e.toSign.Nonce != "" && !answeredNonce:
			answeredNonce = true
		default:
			return response, nil
		}

		discard(response)

		if err := e.sign(); err != nil {
			return nil, err
		}
	}
}

func (e *exchange) mayFallBackToLegacy() bool {
	return e.transport.Mode == Auto && !e.toSign.Legacy && !e.hasOwnAuthorization() && e.origin.Secure()
}

func (e *exchange) fallBackToLegacy() {
	e.toSign.Legacy = true

	if e.transport.OnLegacy != nil {
		e.transport.OnLegacy(e.origin.String())
	}
}

// send sends a copy of the request with credentials, and with exactly the host and body that were signed.
func (e *exchange) send(credentials http.Header) (*http.Response, error) {
	outgoing := e.request.Clone(e.request.Context())
	outgoing.Host = e.origin.Host

	if outgoing.Header == nil {
		outgoing.Header = http.Header{}
	}
	outgoing.Header.Del(wire.HeaderSignature)
	outgoing.Header.Del(wire.HeaderSignatureInput)
	maps.Copy(outgoing.Header, credentials)

	outgoing.Body = nil
	outgoing.GetBody = nil
	outgoing.ContentLength = int64(len(e.body))

	if len(e.body) > 0 {
		outgoing.Body = io.NopCloser(bytes.NewReader(e.body))
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(e.body)), nil }
	}

	return e.transport.base().RoundTrip(outgoing)
}
