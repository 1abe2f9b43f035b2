package verifier

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/didwba/didwba/did"
)

// An Authorizer decides whether an authenticated caller may make a request. An
// error means no: the caller gets a 403, and the log gets the error. It runs
// before the nonce and the body are checked, so it must not read the body or
// change anything.
type Authorizer func(Caller, *http.Request) error

// AnyCaller admits every DID. Anyone with a domain name can make any number.
func AnyCaller(Caller, *http.Request) error { return nil }

var errNotListed = errors.New("the DID is not on the allow list")

// AllowDIDs admits exactly these DIDs.
func AllowDIDs(ids ...did.DID) Authorizer {
	allowed := make(map[did.DID]bool, len(ids))
	for _, id := range ids {
		allowed[id] = true
	}
	return func(c Caller, _ *http.Request) error {
		if !allowed[c.DID] {
			return errNotListed
		}
		return nil
	}
}

// AllowPrefix admits a DID and all below it, by whole segments:
// did:wba:example.com admits did:wba:example.com:alice, and neither
// did:wba:example.com.evil.test nor the same host on another port.
func AllowPrefix(prefix did.DID) Authorizer {
	below := prefix.String() + ":"
	refusal := fmt.Errorf("the DID is not below %s", prefix)
	return func(c Caller, _ *http.Request) error {
		if c.DID != prefix && !strings.HasPrefix(c.DID.String(), below) {
			return refusal
		}
		return nil
	}
}
