package client

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// A Target names a site. Make one with [ParseTarget].
type Target struct {
	url    *url.URL
	did    did.DID
	handle did.Handle
	origin wire.Origin
}

// ParseTarget reads a host, an origin, a document's URL, a DID or a handle. A name such as
// alice.example.com is tried both as a host and as a handle. With no scheme, https is meant.
func ParseTarget(text string) (Target, error) {
	text = strings.TrimSpace(text)
	lower := strings.ToLower(text)

	switch {
	case text == "":
		return Target{}, errors.New("the target is empty")
	case strings.HasPrefix(lower, "did:"):
		return parseDIDTarget(text)
	case strings.HasPrefix(lower, "wba://"):
		return parseHandleTarget(text)
	case strings.Contains(text, "://"):
		return parseURLTarget(text)
	}

	target, err := parseURLTarget("https://" + text)
	if err != nil {
		return Target{}, err
	}

	handle, err := did.ParseHandle(text)
	if err == nil && strings.Contains(handle.Domain(), ".") {
		target.handle = handle
	}

	return target, nil
}

func parseDIDTarget(text string) (Target, error) {
	id, err := did.Parse(text)
	if err != nil {
		return Target{}, err
	}

	return Target{did: id, origin: wire.NewOrigin("https", id.Host())}, nil
}

func parseHandleTarget(text string) (Target, error) {
	handle, err := did.ParseHandle(text)
	if err != nil {
		return Target{}, err
	}

	return Target{handle: handle, origin: wire.NewOrigin("https", handle.Domain())}, nil
}

func parseURLTarget(text string) (Target, error) {
	normalized, err := wire.ParseTarget(text)
	if err != nil {
		return Target{}, err
	}

	address, err := url.Parse(normalized.String())
	if err != nil {
		// Unwrapping leaves out the URL, whose query may be a secret.
		return Target{}, fmt.Errorf("the URL has a bad escape: %w", errors.Unwrap(err))
	}

	return Target{url: address, origin: normalized.Origin}, nil
}

// Origin returns the origin that t names. For a DID or a handle, it is the origin of its host.
func (t Target) Origin() string { return t.origin.String() }

// IsZero reports whether t names no site.
func (t Target) IsZero() bool { return t == Target{} }

// originOf returns the origin of an http or https URL, or else "".
func originOf(address string) string {
	// A site may have left a space in the path unescaped.
	address, _, _ = strings.Cut(address, " ")

	target, err := wire.ParseTarget(address)
	if err != nil {
		return ""
	}

	return target.Origin.String()
}
