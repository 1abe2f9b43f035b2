package signer

import (
	"bytes"
	"io"
	"net/http"
	"slices"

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

// knowsOnlyLegacy reports whether a 401 to a signed request shows that the
// server never looked at the signature. A server that looked and found fault
// does not get the weaker header.
func knowsOnlyLegacy(resp *http.Response) bool {
	if resp.Header.Get(wire.HeaderAccept) != "" {
		return false
	}
	challenges := wire.Challenges(resp.Header)
	if i := slices.IndexFunc(challenges, func(c wire.Auth) bool { return c.Is(wire.Scheme) }); i >= 0 {
		// As from an official SDK with signatures switched off.
		code := challenges[i].Params["error"]
		return code == "invalid_request" || code == "" && challengeNonce(resp.Header) == ""
	}
	for _, c := range challenges {
		if !c.Is("Bearer") {
			return false
		}
		switch c.Params["error"] {
		case "invalid_request", "invalid_nonce", "invalid_timestamp", "invalid_did", "invalid_signature", "invalid_verification_method":
			return true // the first generation's challenge
		}
	}
	// The old Python middleware sends no challenge, only "Missing authorization header".
	return len(challenges) == 0 && bytes.Contains(bytes.ToLower(peek(resp)), []byte("authorization header"))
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
