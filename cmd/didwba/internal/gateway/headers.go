package gateway

import (
	"net/http"
	"strings"

	"github.com/lestrrat-go/jwx/v3/jwt"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// What the service is told about its caller.
const (
	headerDID   = "X-Didwba-Did"
	headerKey   = "X-Didwba-Key"
	headerLevel = "X-Didwba-Level"
	headerVia   = "X-Didwba-Via"
	headerBody  = "X-Didwba-Body"
)

func describe(h http.Header, caller verifier.Caller) {
	if caller.DID.IsZero() {
		return // an open route
	}
	body := "unchecked"
	if caller.BodyChecked {
		body = "checked"
	}
	values := []string{caller.DID.String(), caller.KeyID, caller.Level, string(caller.Via), body}
	for i, name := range [...]string{headerDID, headerKey, headerLevel, headerVia, headerBody} {
		h[name] = values[i : i+1 : i+1]
	}
}

func isDescribed(name string) bool {
	return name == headerDID || name == headerKey || name == headerLevel || name == headerVia || name == headerBody
}

// misleads reports whether a service could take a caller's header for one of
// ours, or let it change what the policy judged. No proxy has a use for these.
func misleads(name string) bool {
	switch {
	case relay.Overrides(name), relay.HeaderHasPrefix(name, "x-didwba"):
		return true
	case relay.IsHeader(name, "proxy"): // CGI makes it HTTP_PROXY, which steers the service's own requests
		return true
	default: // Content_Type could make a service read the body as another format than we did
		return relay.HeaderHasPrefix(name, "content-") && oddlySpelt(name)
	}
}

// carriesToken spots a gateway's token that the verifier never read: clients
// send theirs to open routes too. The token is only dropped, so its shape is enough.
func carriesToken(h http.Header) bool {
	text, ok := wire.CutScheme(h.Get(wire.HeaderAuthorization), "Bearer")
	if !ok || len(text) > wire.MaxHeaderSize {
		return false
	}
	claims, err := jwt.ParseInsecure([]byte(text))
	if err != nil {
		return false
	}
	subject, _ := claims.Subject()
	return strings.HasPrefix(subject, "did:") && claims.Has("key") && claims.Has("jkt")
}
