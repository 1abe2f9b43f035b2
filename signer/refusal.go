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

const refusalPeek = 4 << 10

// challengeNonce returns the nonce that a 401 wants signed, if any. The first
// generation of servers put theirs under the scheme Bearer.
func challengeNonce(h http.Header) string {
	for _, c := range wire.Challenges(h) {
		if nonce := c.Params["nonce"]; nonce != "" && validNonce(nonce) && (c.Is(wire.Scheme) || c.Is("Bearer")) {
			return nonce
		}
	}
	return ""
}

// asksForLegacy reports whether a 401 to a signed request comes from a did:wba
// server that never looked at the signature. The legacy header is good for a whole
// host, so a server that looked and found fault does not get it, and neither does
// one that wants some other credential.
func asksForLegacy(resp *http.Response) bool {
	if resp.Header.Get(wire.HeaderAccept) != "" {
		return false
	}

	if resp.Header.Get(wire.HeaderChallenge) == "" {
		return isOldSDKRefusal(peek(resp))
	}

	challenges := wire.Challenges(resp.Header)
	for _, challenge := range challenges {
		if challenge.Is(wire.Scheme) {
			// As from an official SDK with signatures switched off.
			code := challenge.Params["error"]
			return code == "invalid_request" || code == "" && challengeNonce(resp.Header) == ""
		}
	}

	return slices.ContainsFunc(challenges, isFirstGenerationChallenge)
}

// isFirstGenerationChallenge tells the Bearer challenge of did:wba 0.1 from OAuth's,
// which shares the scheme and some error codes, but has no nonce and knows no DID.
func isFirstGenerationChallenge(challenge wire.Auth) bool {
	if !challenge.Is("Bearer") {
		return false
	}

	if strings.EqualFold(challenge.Params["method"], wire.Scheme) {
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

// oldSDKRefusals are the bodies with which the official Python SDK answered before
// it knew signatures. It sent no challenge, so these bytes are its whole wire format.
// Many other services say nearly the same, which is why they must match exactly.
var oldSDKRefusals = []string{
	`{"detail":"Missing authorization header"}`,
	`Missing authorization header`,
}

func isOldSDKRefusal(body []byte) bool {
	var compact bytes.Buffer
	if json.Compact(&compact, body) == nil {
		body = compact.Bytes()
	}

	return slices.Contains(oldSDKRefusals, string(bytes.TrimSpace(body)))
}

// peek returns the start of the body, and leaves all of it to be read.
func peek(resp *http.Response) []byte {
	start, _ := io.ReadAll(io.LimitReader(resp.Body, refusalPeek)) // the next read fails again
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	return start
}

// discard ends a refusal. Reading a short one keeps its connection open.
func discard(resp *http.Response) {
	if resp.ContentLength > 0 {
		peek(resp)
	}
	resp.Body.Close()
}
