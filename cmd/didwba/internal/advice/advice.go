package advice

import (
	"crypto/x509"
	"errors"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/resolver"
)

func ForChain(err error, last did.DID) string {
	is := func(kind error) bool { return errors.Is(err, kind) }

	switch {
	case is(resolver.ErrDeactivated):
		return "the identity is retired, and nothing takes its place"
	case is(resolver.ErrTooManyHops):
		return "start from a later DID, such as " + last.String()
	case is(resolver.ErrUnproved):
		return "ask the owner for the current DID by another channel; if a recovery key named the successor, " +
			"check that with 'didwba resolve --trusted FILE', a copy of the old document from when it was active"
	case is(resolver.ErrCycle), is(resolver.ErrStablePath), is(resolver.ErrConflict), is(resolver.ErrProof):
		return "trust no successor that it names; ask the owner for the current DID by another channel"
	}

	return publish.Advice(err, last)
}

func Meaning(a resolver.Assurance) string {
	return map[resolver.Assurance]string{
		resolver.Verified:          "each binding key named its successor",
		resolver.RecoveryVerified:  "a recovery key of the earlier copy named a successor",
		resolver.ProviderAsserted:  "a hop has no proof, and is only the word of the host",
		resolver.Unverified:        "nothing shows that it has the same owner",
		resolver.ExactHandle:       "the record and the document name each other",
		resolver.ProviderConfirmed: "the domain confirms the DID, but the document does not name this handle",
		resolver.DomainOnly:        "a did:web document names only the handle's domain",
	}[a]
}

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
