package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

const serverPatience = 30 * time.Second

var errLegacy = errors.New("the server wants the legacy header")

// signaturesOnly lets a transport find that a server wants the legacy header, and
// withholds it: it would be good for any request to that host.
type signaturesOnly struct{ signer.Signer }

func (s signaturesOnly) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	if r.Legacy {
		return signer.Signed{}, errLegacy
	}
	return s.Signer.Sign(ctx, r)
}

// An answer is what a server said to one GET.
type answer struct {
	status int
	header http.Header
	Code   verifier.Code `json:"error"`
	Detail string        `json:"error_description"`
	// A 409 has its code here, where other refusals have a number.
	Kind json.RawMessage `json:"code"`
}

func (a answer) String() string {
	parts := []string{fmt.Sprintf("HTTP %d", a.status), string(a.Code), a.Detail}
	return fmt.Sprintf("%.400s", strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": "))
}

func (a answer) refused() bool {
	return a.status == http.StatusUnauthorized || a.status == http.StatusForbidden
}

// get follows no redirect.
func (c *checkup) get(ctx context.Context, transport http.RoundTripper, target wire.Target) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return answer{}, errors.Unwrap(err) // without the URL, whose query may hold a secret
	}
	req.Header.Set("User-Agent", "didwba")
	req.Close = true
	sent := time.Now()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	c.serverClock = readClock(target.Origin.Host, resp.Header, sent)
	a := answer{status: resp.StatusCode, header: resp.Header}
	if a.status < http.StatusBadRequest {
		return a, nil
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, 8<<10)).Decode(&a) // any other body has no reason
	if string(a.Kind) == `"`+string(verifier.DIDSuperseded)+`"` {
		a.Code = verifier.DIDSuperseded
	}
	for _, challenge := range wire.Challenges(resp.Header) {
		if code := challenge.Params["error"]; code != "" {
			a.Code, a.Detail = verifier.Code(code), cmp.Or(challenge.Params["error_description"], a.Detail)
			break
		}
	}
	return a, nil
}

func (c *checkup) server(ctx context.Context, target wire.Target) verdict {
	if c.needsApproval(http.MethodGet) {
		return skipped("the grant would ask its owner for approval")
	} else if c.had(Fail, "daemon", "identity", "store", "signature") {
		return skipped("nothing can be signed")
	}
	base := c.Network.Around(target.Origin, serverPatience)
	signed, err := c.get(ctx, &signer.Transport{Signer: signaturesOnly{c.Daemon}, Base: base, Resolver: c.resolver()}, target)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return c.explainDNS(ctx, strings.TrimSuffix(lookup.Name, "."), lookup)
	}
	switch {
	case errors.Is(err, errLegacy):
		return failed("HTTP 401: it ignores signatures, and seems to know only the legacy header").fixf("ask its operator to upgrade; until then 'didwba fetch' falls back to that header, which covers no method, path or body")
	case agentd.CodeOf(err) != "":
		return daemonFault(err)
	case err != nil:
		return connectionFault(target.Origin.Host, err)
	}
	if v, explained := c.refusal(signed); explained {
		return v
	}
	// Only a server that refuses an unsigned request has looked at the signature.
	unsigned, err := c.get(ctx, base, target)
	switch checks := err == nil && unsigned.refused(); {
	case checks && !signed.refused():
		return passed("it admits %s (%s), and refuses an unsigned request", c.identity.Name, signed)
	case signed.status == http.StatusForbidden && unsigned.status == http.StatusUnauthorized:
		return failed("it read the signature, and forbids the request (%s)", signed).fixf("ask its operator to allow %s", c.identity.DID)
	case signed.status >= http.StatusBadRequest:
		return failed("it does not seem to be a did:wba server (%s%s)", signed, wants(signed.header)).fixf("check the URL, and which credentials its operator expects")
	case signed.status >= http.StatusMultipleChoices:
		location, _, _ := strings.Cut(signed.header.Get("Location"), "?")
		return warned("it redirects (%s) to %.200q", signed, location).fixf("check that URL: a redirect to another origin is not signed")
	case err != nil:
		return warned("%s when signed, but no answer when unsigned: %v", signed, err).fixf("try again")
	}
	return warned("it asks for no credentials here (%s, signed or not), so it may not be a did:wba server", signed).fixf("check a URL that is protected")
}

func wants(h http.Header) string {
	if challenges := wire.Challenges(h); len(challenges) > 0 {
		return fmt.Sprintf("; it asks for %.40s", challenges[0].Scheme)
	}
	return ""
}

// refusal explains an answer that names its own cause.
func (c *checkup) refusal(a answer) (_ verdict, explained bool) {
	fault := func(meaning string) verdict { return failed("%s (%s)", meaning, a) }
	speaksDIDWba := slices.ContainsFunc(wire.Challenges(a.header), func(c wire.Auth) bool { return c.Is(wire.Scheme) })
	switch {
	case a.status == http.StatusMisdirectedRequest, a.Code == verifier.InvalidRequest && strings.Contains(a.Detail, "does not answer for"):
		return fault("it expects another origin").fixf("use the URL that it is set up for, or have its operator add this one with --origin"), true
	case a.Code == verifier.InvalidSignature && c.had(OK, "live"):
		return fault("the key is live, so it probably expects another origin or path").fixf("use its public URL; its operator checks that no proxy changes the scheme, host or path"), true
	case a.Code == verifier.InvalidTimestamp:
		return fault("its clock and this machine's disagree").fixf("set whichever is wrong by NTP"), true
	case a.Code == verifier.InvalidDID:
		return fault("it cannot fetch our document, or does not accept it").fixf("%s", c.documentFix()), true
	case a.Code == verifier.InvalidVerificationMethod, a.Code == verifier.InvalidSignature:
		return fault("its copy of our document does not accept the request key").fixf("%s", c.documentFix()), true
	case a.Code == verifier.DIDSuperseded:
		return fault("it knows this DID as superseded").fixf("sign as the successor, which 'didwba resolve --follow %s' finds", c.identity.DID), true
	case a.Code == verifier.ForbiddenDID:
		return fault("its policy does not allow this DID here").fixf("ask its operator to allow %s", c.identity.DID), true
	case a.status == http.StatusTooManyRequests:
		return fault("a quota is used up").fixf("wait (Retry-After: %.40s), or ask its operator for more", cmp.Or(a.header.Get("Retry-After"), "not given")), true
	case a.status >= http.StatusInternalServerError:
		return fault("the server is failing").fixf("try again later, or tell its operator"), true
	case a.Code == verifier.InvalidNonce:
		return fault("it refuses a fresh nonce").fixf("try again; its operator checks that no proxy repeats requests"), true
	case a.refused() && speaksDIDWba:
		return fault("it refuses the request").fixf("its operator checks that no proxy drops the Signature headers, and reads its log"), true
	}
	return verdict{}, false
}

// documentFix goes by what the earlier steps saw of the document.
func (c *checkup) documentFix() string {
	switch {
	case !c.had(OK, "live"):
		return "fix the steps above first"
	case c.had(Warn, "dns"):
		return "its address is not public: move it, or have the operator add --allow-private " + c.identity.DID.Hostname()
	}
	return "it is in order from here, so wait five minutes for the server's cache; then ask its operator what the log says"
}
