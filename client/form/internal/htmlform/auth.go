package htmlform

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func (e *element) isCaptcha() bool {
	if e.DataAtom == atom.Script || e.DataAtom == atom.Iframe {
		return containsAny(e.keyword("src"), "recaptcha", "hcaptcha", "turnstile", "challenges.cloudflare.com")
	}
	return e.has("data-sitekey") && containsAny(e.keyword("class")+" "+e.keyword("id"), "captcha", "turnstile")
}

// handoff returns the step of authentication that only a person can take, or nil.
func handoff(form *element, controls []*element) *Refusal {
	captcha, passkey, password := form.captcha || form.isCaptcha(), false, false
	for _, e := range controls {
		captcha = captcha || e.isCaptcha()
		if !e.disabled() {
			passkey = passkey || slices.Contains(tokens(e.keyword("autocomplete")), "webauthn")
			password = password || e.controlType() == "password"
		}
	}
	switch {
	case captcha:
		return refuse(Captcha, "the form has a CAPTCHA")
	case passkey && !password:
		return refuse(Passkey, "the form asks for a passkey")
	}
	return nil
}

// oauthSigns are the parameters that make a request one for OAuth authorization.
type oauthSigns struct{ clientID, code bool }

func (s *oauthSigns) add(name, value string) {
	s.clientID = s.clientID || name == "client_id"
	s.code = s.code || name == "response_type" && slices.Contains(tokens(value), "code")
}

func (s oauthSigns) refusal(u weburl.URL) *Refusal {
	query, _ := url.ParseQuery(strings.TrimPrefix(u.Query, "?")) // it keeps the pairs that it can read
	for name, values := range query {
		s.add(name, strings.Join(values, " "))
	}
	path := lower(u.Path) + "/"
	if s.clientID && (s.code || containsAny(path, "/authorize/", "/authorization/", "/oauth/auth/", "/oauth2/auth/")) {
		return refuse(OAuth, "this is an OAuth authorization, which belongs in the user's own browser")
	}
	return nil
}

// IsOAuth reports whether u asks for OAuth authorization.
func IsOAuth(u weburl.URL) bool { return oauthSigns{}.refusal(u) != nil }
