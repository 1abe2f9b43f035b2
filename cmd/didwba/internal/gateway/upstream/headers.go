package upstream

import (
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/verifier"
)

// The headers in which a proxy says what it was asked.
const (
	HeaderForwardedFor   = "X-Forwarded-For"
	HeaderForwardedHost  = "X-Forwarded-Host"
	HeaderForwardedProto = "X-Forwarded-Proto"
)

// callerHeaders tell the service about its caller.
var callerHeaders = [...]string{"X-Didwba-Did", "X-Didwba-Key", "X-Didwba-Level", "X-Didwba-Via", "X-Didwba-Body"}

// DescribeCaller sets the headers that tell the service who called. On an open route there is no caller, and it sets
// none.
func DescribeCaller(header http.Header, caller verifier.Caller) {
	if caller.DID.IsZero() {
		return
	}

	body := "unchecked"
	if caller.BodyChecked {
		body = "checked"
	}

	// The values are in the order of callerHeaders, and share one allocation.
	values := []string{caller.DID.String(), caller.KeyID, caller.Level, string(caller.Via), body}
	for i, name := range callerHeaders {
		header[name] = values[i : i+1 : i+1]
	}
}

// SurvivesProxy reports whether a header is one that [Client.Rewrite] would remove, and that another proxy would
// pass on. Such a proxy overwrites the caller's description and its own claims, but only in their usual spelling.
func SurvivesProxy(name string) bool {
	if misleads(name) && !slices.Contains(callerHeaders[:], name) {
		return true
	}

	return hasOddPunctuation(name) && matchesAny(name, proxyClaims[:])
}

// misleads reports whether a service could take a caller's header for one of the gateway's, or let it change what
// the policy judged. Not even a trusted proxy has a use for such a header.
func misleads(name string) bool {
	switch {
	case relay.Overrides(name), relay.HeaderHasPrefix(name, "x-didwba"):
		return true
	case relay.IsHeader(name, "proxy"):
		// CGI makes it HTTP_PROXY, which steers the service's own requests.
		return true
	default:
		// Content_Type could make the service read the body in another format than the gateway did.
		return relay.HeaderHasPrefix(name, "content-") && hasOddPunctuation(name)
	}
}

// hasOddPunctuation reports whether a header's name has punctuation other than hyphens. A proxy that sets X-Real-IP
// passes on the caller's X_Real_IP, and some services cannot tell the two apart.
func hasOddPunctuation(name string) bool {
	return strings.ContainsAny(name, "_.!#$%&'*+^`|~")
}
