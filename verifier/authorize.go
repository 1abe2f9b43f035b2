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
// change anything. Package policy makes one from patterns or a file.
type Authorizer func(Caller, *http.Request) (Permit, error)

// A Permit is the terms on which a caller is admitted. It may be zero.
type Permit struct {
	// Level is passed on as [Caller.Level].
	Level string
	// Quotas are all spent by the request. Past any of them it gets a 429. No two
	// may have the same Pool and Per.
	Quotas []Quota
}

// AnyCaller admits every DID. Anyone with a domain name can make any number.
func AnyCaller(Caller, *http.Request) (Permit, error) { return Permit{}, nil }

var errNotListed = errors.New("the DID is not on the allow list")

// AllowDIDs admits exactly these DIDs.
func AllowDIDs(ids ...did.DID) Authorizer {
	allowed := make(allowList, len(ids))
	for _, id := range ids {
		allowed[id] = true
	}

	return allowed.authorize
}

type allowList map[did.DID]bool

// authorize is a method so that [screenFor] knows it by name.
func (l allowList) authorize(c Caller, _ *http.Request) (Permit, error) {
	if !l[c.DID] {
		return Permit{}, errNotListed
	}

	return Permit{}, nil
}

// AllowPrefix admits a DID and all below it, by whole segments:
// did:wba:example.com admits did:wba:example.com:alice, and neither
// did:wba:example.com.evil.test nor the same host on another port.
func AllowPrefix(prefix did.DID) Authorizer {
	return allowedPrefix{id: prefix, below: prefix.String() + ":"}.authorize
}

type allowedPrefix struct {
	id    did.DID
	below string
}

// authorize is a method so that [screenFor] knows it by name.
func (p allowedPrefix) authorize(c Caller, _ *http.Request) (Permit, error) {
	if c.DID != p.id && !strings.HasPrefix(c.DID.String(), p.below) {
		return Permit{}, fmt.Errorf("the DID is not below %s", p.id)
	}

	return Permit{}, nil
}
