package signer

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/wire"
)

const (
	schemeBearer = "Bearer"

	// maxPeekSize is how much of a refusal's body is read to tell what kind of refusal it is.
	maxPeekSize = 4 << 10
)

// challengeNonce returns the nonce that a 401 asks to have signed, or "". The first generation of servers
// puts its nonce under the scheme Bearer.
func challengeNonce(header http.Header) string {
	for _, challenge := range wire.Challenges(header) {
		if !challenge.Is(wire.AuthScheme) && !challenge.Is(schemeBearer) {
			continue
		}

		nonce := challenge.Params["nonce"]
		if nonce != "" && validNonce(nonce) {
			return nonce
		}
	}

	return ""
}

// asksForLegacy reports whether a 401 to a signed request comes from a did:wba server that never looked
// at the signature. The legacy header is good for a whole host. So it is not sent to a server that found
// fault with the signature, nor to one that wants some other kind of credential.
func asksForLegacy(response *http.Response) bool {
	// A server that sends Accept-Signature understands signatures.
	if response.Header.Get(wire.HeaderAcceptSignature) != "" {
		return false
	}

	if response.Header.Get(wire.HeaderChallenge) == "" {
		return isOldSDKRefusal(peekBody(response))
	}

	challenges := wire.Challenges(response.Header)
	for _, challenge := range challenges {
		if !challenge.Is(wire.AuthScheme) {
			continue
		}

		// An official SDK that has signatures switched off answers in one of these two ways.
		code := challenge.Params["error"]
		isBare := code == "" && challengeNonce(response.Header) == ""

		return code == "invalid_request" || isBare
	}

	return slices.ContainsFunc(challenges, isFirstGenerationChallenge)
}

// isFirstGenerationChallenge tells the Bearer challenge of did:wba 0.1 from that of OAuth. OAuth has the
// same scheme and some of the same error codes, but has no nonce and no errors about DIDs.
func isFirstGenerationChallenge(challenge wire.Auth) bool {
	if !challenge.Is(schemeBearer) {
		return false
	}

	if strings.EqualFold(challenge.Params["method"], wire.AuthScheme) {
		return true
	}

	switch challenge.Params["error"] {
	case "invalid_did", "invalid_verification_method":
		return true
	case "invalid_request", "invalid_nonce", "invalid_timestamp", "invalid_signature":
		return challenge.Params["nonce"] != ""
	default:
		return false
	}
}

// isOldSDKRefusal recognises the bodies with which the official Python SDK answered before it knew
// signatures. That SDK sent no challenge, so these bytes are all that identifies it. Many other services
// say nearly the same, which is why the match must be exact.
func isOldSDKRefusal(body []byte) bool {
	var compact bytes.Buffer
	if json.Compact(&compact, body) == nil {
		body = compact.Bytes()
	}

	text := string(bytes.TrimSpace(body))

	return text == `{"detail":"Missing authorization header"}` || text == `Missing authorization header`
}

// peekBody returns the start of a response's body, and leaves all of the body to be read.
func peekBody(response *http.Response) []byte {
	// After an error, the next read of the body fails again and reports it.
	start, _ := io.ReadAll(io.LimitReader(response.Body, maxPeekSize))

	response.Body = readCloser{
		Reader: io.MultiReader(bytes.NewReader(start), response.Body),
		Closer: response.Body,
	}

	return start
}

type readCloser struct {
	io.Reader
	io.Closer
}

// discard closes a refusal that the caller will not see. It reads a short body first, so that the
// connection can be used again.
func discard(response *http.Response) {
	if response.ContentLength > 0 {
		peekBody(response)
	}

	response.Body.Close()
}
