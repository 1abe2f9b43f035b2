package gateway

import (
	"net/http"
	"strings"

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
	if name == "" || name[0] != 'X' && name[0] != 'x' {
		return false
	}
	// CGI and its heirs read any punctuation as a hyphen.
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	switch name {
	case "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url":
		return true
	}
	return strings.HasPrefix(name, "x-didwba")
}
