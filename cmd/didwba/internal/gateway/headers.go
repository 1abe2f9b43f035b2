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
// ours, or let it change the method or path that the policy judged.
func misleads(name string) bool {
	return relay.Overrides(name) || strings.HasPrefix(foldExtension(name), "x-didwba")
}

// mimicsForwarded reports any spelling of the X-Forwarded headers that the reverse proxy sets.
func mimicsForwarded(name string) bool {
	name = foldExtension(name)
	return name == "x-forwarded-for" || name == "x-forwarded-host" || name == "x-forwarded-proto"
}

// foldExtension reads an X- header's name as CGI and its heirs do, with any
// punctuation as a hyphen. Other names give "".
func foldExtension(name string) string {
	if name == "" || name[0] != 'X' && name[0] != 'x' {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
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
