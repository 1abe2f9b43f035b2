package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

const serverTimeout = 30 * time.Second

var errLegacyWanted = errors.New("the server wants the legacy header")

// noLegacySigner lets a transport find out that a server wants the legacy header, and then
// withholds that header, because it would be good for any request to the host.
type noLegacySigner struct {
	signer.Signer
}

func (s noLegacySigner) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	if request.Legacy {
		return signer.Signed{}, errLegacyWanted
	}

	return s.Signer.Sign(ctx, request)
}

// checkServer sends a signed GET, and if the answer does not explain itself an unsigned one too.
func (c *checkup) checkServer(ctx context.Context, target wire.Target) verdict {
	if c.needsApproval(http.MethodGet) {
		return skipped("the grant would ask its owner for approval")
	}

	if c.had(Fail, stepDaemon, stepIdentity, stepStore, stepSignature) {
		return skipped("nothing can be signed")
	}

	plain := c.Network.TransportExempting(target.Origin, serverTimeout)
	signing := &signer.Transport{Signer: noLegacySigner{Signer: c.Daemon}, Base: plain, Resolver: c.newResolver()}

	signed, err := c.get(ctx, signing, target)
	if err != nil {
		return c.explainNoAnswer(ctx, err, target)
	}

	if fault, ok := c.explainRefusal(signed, target); ok {
		return fault
	}

	unsigned, err := c.get(ctx, plain, target)

	return c.compareAnswers(signed, unsigned, err)
}

// get sends one GET, and reads the server's clock. It follows no redirect.
func (c *checkup) get(ctx context.Context, transport http.RoundTripper, target wire.Target) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return answer{}, errors.Unwrap(err) // without the URL, whose query may hold a secret
	}
	request.Header.Set("User-Agent", "didwba")
	request.Close = true

	sent := time.Now()

	response, err := crossorigin.FollowNone(transport, request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()

	c.serverClock = readClock(target.Origin.Host, response.Header, sent)

	return readAnswer(response), nil
}

// explainNoAnswer explains why a signed request was not sent, or got no answer.
func (c *checkup) explainNoAnswer(ctx context.Context, err error, target wire.Target) verdict {
	if lookupErr, ok := errors.AsType[*net.DNSError](err); ok {
		return c.explainDNS(ctx, strings.TrimSuffix(lookupErr.Name, "."), lookupErr)
	}

	if errors.Is(err, errLegacyWanted) {
		return failed("HTTP 401: it ignores signatures, and seems to know only the legacy header").
			withFix("ask its operator to upgrade; until then 'didwba fetch' falls back to that header, " +
				"which covers no method, path or body")
	}

	if agentd.CodeOf(err) != "" {
		return daemonFault(err)
	}

	return connectionFault(target.Origin.Host, err)
}

// explainRefusal explains an answer whose status or code names its cause.
func (c *checkup) explainRefusal(signed answer, target wire.Target) (_ verdict, explained bool) {
	var meaning, fix string

	switch {
	case signed.expectsOtherHost(target.Origin):
		meaning = "it expects another origin"
		fix = "use the URL that it is set up for, or have its operator add this one with --origin"

	case signed.code == verifier.InvalidSignature && c.had(OK, stepLive):
		meaning = "the key is live, so it probably expects another origin or path"
		fix = "use its public URL; its operator checks that no proxy changes the scheme, host or path"

	case signed.code == verifier.InvalidTimestamp:
		meaning = "its clock and this machine's disagree"
		fix = "set whichever is wrong by NTP"

	case signed.code == verifier.InvalidDID:
		meaning = "it cannot fetch our document, or does not accept it"
		fix = c.documentFix()

	case signed.code == verifier.InvalidVerificationMethod, signed.code == verifier.InvalidSignature:
		meaning = "its copy of our document does not accept the request key"
		fix = c.documentFix()

	case signed.code == verifier.DIDSuperseded:
		meaning = "it knows this DID as superseded"
		fix = fmt.Sprintf("sign as the successor, which 'didwba resolve --follow %s' finds", c.identity.DID)

	case signed.code == verifier.ForbiddenDID:
		meaning = "its policy does not allow this DID here"
		fix = fmt.Sprintf("ask its operator to allow %s", c.identity.DID)

	case signed.status == http.StatusTooManyRequests:
		meaning = "a quota is used up"
		fix = fmt.Sprintf("wait (Retry-After: %.40s), or ask its operator for more", signed.retryAfter())

	case signed.status >= http.StatusInternalServerError:
		meaning = "the server is failing"
		fix = "try again later, or tell its operator"

	case signed.code == verifier.InvalidNonce:
		meaning = "it refuses a fresh nonce"
		fix = "try again; its operator checks that no proxy repeats requests"

	case signed.refused() && signed.hasDIDWbaChallenge():
		// No code tells an origin with another port from a signature that never arrived.
		meaning = "it refuses the request"
		fix = "use the port that it is set up for; " +
			"its operator checks that no proxy drops the Signature headers, and reads its log"

	default:
		return verdict{}, false
	}

	return failed("%s (%s)", meaning, signed).withFix("%s", fix), true
}

// documentFix is for a server that does not accept our document. It goes by what the earlier steps saw.
func (c *checkup) documentFix() string {
	switch {
	case !c.had(OK, stepLive):
		return "fix the steps above first"
	case c.had(Warn, stepDNS):
		return "its address is not public: move it, or have the operator add --allow-private " +
			c.identity.DID.Hostname()
	default:
		return "it is in order from here, so wait five minutes for the server's cache; " +
			"then ask its operator what the log says"
	}
}

// compareAnswers judges a server by its answers to a signed and to an unsigned request.
func (c *checkup) compareAnswers(signed, unsigned answer, unsignedErr error) verdict {
	// Only a server that refuses an unsigned request has looked at the signature.
	checksSignatures := unsignedErr == nil && unsigned.refused()

	switch {
	case checksSignatures && !signed.refused():
		return passed("it admits %s (%s), and refuses an unsigned request", c.identity.Name, signed)

	case signed.status == http.StatusForbidden && unsigned.status == http.StatusUnauthorized:
		return failed("it read the signature, and forbids the request (%s)", signed).
			withFix("ask its operator to allow %s", c.identity.DID)

	case signed.status >= http.StatusBadRequest:
		return failed("it does not seem to be a did:wba server (%s)", signed.withWantedScheme()).
			withFix("check the URL, and which credentials its operator expects")

	case signed.status >= http.StatusMultipleChoices:
		location, _, _ := strings.Cut(signed.header.Get("Location"), "?") // the query may hold a secret

		return warned("it redirects (%s) to %.200q", signed, location).
			withFix("check that URL: a redirect to another origin is not signed")

	case unsignedErr != nil:
		return warned("%s when signed, but no answer when unsigned: %v", signed, unsignedErr).withFix("try again")

	default:
		return warned("it asks for no credentials here (%s, signed or not), so it may not be a did:wba server", signed).
			withFix("check a URL that is protected")
	}
}
