// Package advice words the next step for errors of the libraries, in terms of didwba's commands
// and flags. The libraries themselves give no such advice.
//
// [ForDocument] and [ForChain] are for a resolver's errors, and [ForNetwork] for those of any request.
package advice

import (
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/resolver"
)

// ForDocument names the likely cause of a failure to fetch id's document, or of [publish.ErrNotLive].
func ForDocument(err error, id did.DID) string {
	switch {
	case errors.Is(err, resolver.ErrNotFound):
		return forMissingDocument(id)
	case errors.Is(err, resolver.ErrRedirect):
		return "the document must be served at exactly this URL, with no redirect to www or elsewhere"
	case errors.Is(err, resolver.ErrTLS):
		return "the host needs HTTPS with a trusted certificate; for a private CA, use --ca-file"
	case errors.Is(err, resolver.ErrBlocked):
		return "if you trust that host, add --allow-private " + id.Hostname()
	case errors.Is(err, resolver.ErrMalformed), errors.Is(err, resolver.ErrTooLarge):
		return "the site may answer unknown paths with its home page; did.json must be served unchanged"
	case errors.Is(err, resolver.ErrStatus):
		return "the file must be readable by anyone, with no login or bot check"
	case errors.Is(err, resolver.ErrProof):
		return "the document must not be edited after it is proved"
	case errors.Is(err, resolver.ErrWrongID), errors.Is(err, publish.ErrOtherVersion):
		return "an earlier file may still be deployed, or cached by a CDN"
	default:
		return "check that " + id.Host() + " is in DNS and serves HTTPS"
	}
}

func forMissingDocument(id did.DID) string {
	advice := "the folder may not be deployed yet, or may not be the root of " + id.Host()

	// The document of a DID with no path is below .well-known.
	startsWithDot := func(segment string) bool { return strings.HasPrefix(segment, ".") }
	if id.Segments() == nil || slices.ContainsFunc(id.Segments(), startsWithDot) {
		advice += "; many deploys skip folders such as .well-known that start with a dot " +
			"(on GitHub Pages, add a .nojekyll file)"
	}

	return advice
}

// ForChain says what to do about a chain of successors that failed after it had reached last.
func ForChain(err error, last did.DID) string {
	switch {
	case errors.Is(err, resolver.ErrDeactivated):
		return "the identity is retired, and nothing takes its place"
	case errors.Is(err, resolver.ErrTooManyHops):
		return "start from a later DID, such as " + last.String()
	case errors.Is(err, resolver.ErrUnproved):
		return "ask the owner for the current DID by another channel; if a recovery key named the successor, " +
			"check that with 'didwba resolve --trusted FILE', a copy of the old document from when it was active"
	case errors.Is(err, resolver.ErrCycle),
		errors.Is(err, resolver.ErrStablePath),
		errors.Is(err, resolver.ErrConflict),
		errors.Is(err, resolver.ErrProof):
		return "trust no successor that it names; ask the owner for the current DID by another channel"
	default:
		return ForDocument(err, last)
	}
}

// Meaning explains the assurance of a chain or of a handle in a few words.
func Meaning(assurance resolver.Assurance) string {
	switch assurance {
	case resolver.Verified:
		return "each binding key named its successor"
	case resolver.RecoveryVerified:
		return "a recovery key of the earlier copy named a successor"
	case resolver.ProviderAsserted:
		return "a hop has no proof, and is only the word of the host"
	case resolver.Unverified:
		return "nothing shows that it has the same owner"
	case resolver.ExactHandle:
		return "the record and the document name each other"
	case resolver.ProviderConfirmed:
		return "the domain confirms the DID, but the document does not name this handle"
	case resolver.DomainOnly:
		return "a did:web document names only the handle's domain"
	default:
		return ""
	}
}

// ForNetwork adds a hint to a request's error, if the user can do something about it.
// It returns any other error, and nil, unchanged.
func ForNetwork(err error) error {
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)

	switch {
	case unknownAuthority:
		return terminal.WithHint(err, "for a private CA, use --ca-file")
	case errors.Is(err, guard.ErrBlocked):
		return terminal.WithHint(err,
			"a redirect or a link led to a non-public address; if you trust its host, add --allow-private HOST")
	case errors.Is(err, crossorigin.ErrNotFollowed):
		return terminal.WithHint(err, "if you trust that origin, send the request there yourself")
	default:
		return err
	}
}
