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

// ParseTarget reads a host, an origin, a document's URL, a DID or a handle. A name
// such as alice.example.com is tried both as a host and as a handle. With no
// scheme, https is meant.
func ParseTarget(text string) (t Target, err error) {
	text = strings.TrimSpace(text)
	switch lower := strings.ToLower(text); {
	case text == "":
		return t, errors.New("the target is empty")
	case strings.HasPrefix(lower, "did:"):
		t.did, err = did.Parse(text)
		t.origin = wire.NewOrigin("https", t.did.Host())
		return t, err
	case strings.HasPrefix(lower, "wba://"):
		t.handle, err = did.ParseHandle(text)
		t.origin = wire.NewOrigin("https", t.handle.Domain())
		return t, err
	case !strings.Contains(text, "://"):
		if handle, err := did.ParseHandle(text); err == nil && strings.Contains(handle.Domain(), ".") {
			t.handle = handle
		}
		text = "https://" + text
	}
	parsed, err := wire.ParseTarget(text)
	if err != nil {
		return t, err
	}
	if t.url, err = url.Parse(parsed.String()); err != nil {
		return t, fmt.Errorf("the URL has a bad escape: %w", errors.Unwrap(err))
	}
	t.origin = parsed.Origin
	return t, nil
}

// Origin returns the origin that t names. For a DID or a handle it is that of its host.
func (t Target) Origin() string { return t.origin.String() }
