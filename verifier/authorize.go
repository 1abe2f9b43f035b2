package verifier

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// An Authorizer decides whether an authenticated caller may make a request. An
// error refuses the request: the caller gets a 403, and the log gets the error.
//
// An authorizer runs before the nonce and the body are checked, so it must not read
// the body or change anything. Package policy makes one from patterns or a file.
type Authorizer func(Caller, *http.Request) (Permit, error)

// A Permit holds the terms on which a caller is admitted. The zero value admits the
// caller with no level and no quota.
type Permit struct {
	// Level is passed on as [Caller.Level].
	Level string
	// Quotas each count the request. If any is used up, the request gets a 429. No two
	// may have the same Pool and Per.
	Quotas []Quota
}

// authorize asks the configured authorizer, and turns its error into a refusal.
func (v *Verifier) authorize(caller Caller, r *http.Request) (Permit, *Refusal) {
	permit, err := v.config.Authorize(caller, r)

	switch {
	case err == nil:
		return permit, nil
	case errors.Is(err, resolver.ErrBusy): // A policy could not fetch a chain of successors.
		return Permit{}, unavailable(err)
	default:
		const detail = "the caller is authenticated, but this server's policy does not allow its DID this request"
		return Permit{}, refuse(http.StatusForbidden, ForbiddenDID, detail).because(err)
	}
}

// AnyCaller is an [Authorizer] that admits every DID. Anyone with a domain name can
// make any number of DIDs.
func AnyCaller(Caller, *http.Request) (Permit, error) {
	return Permit{}, nil
}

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

// authorize is a method, not a closure, so that [acceptsNilRequest] knows its name.
func (l allowList) authorize(caller Caller, _ *http.Request) (Permit, error) {
	if !l[caller.DID] {
		return Permit{}, errNotListed
	}

	return Permit{}, nil
}

// AllowPrefix admits a DID and all DIDs below it, by whole segments.
// For example, did:wba:example.com admits did:wba:example.com:alice, but neither
// did:wba:example.com.evil.test nor the same host on another port.
func AllowPrefix(prefix did.DID) Authorizer {
	allowed := allowedPrefix{id: prefix, childPrefix: prefix.String() + ":"}

	return allowed.authorize
}

type allowedPrefix struct {
	id          did.DID
	childPrefix string
}

// authorize is a method, not a closure, so that [acceptsNilRequest] knows its name.
func (p allowedPrefix) authorize(caller Caller, _ *http.Request) (Permit, error) {
	if caller.DID != p.id && !strings.HasPrefix(caller.DID.String(), p.childPrefix) {
		return Permit{}, fmt.Errorf("the DID is not below %s", p.id)
	}

	return Permit{}, nil
}
