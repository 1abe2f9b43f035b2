package htmlform

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// isCaptcha reports whether the element loads or marks a reCAPTCHA, an hCaptcha or a Turnstile.
func (e *element) isCaptcha() bool {
	if e.DataAtom == atom.Script || e.DataAtom == atom.Iframe {
		return containsAny(e.keyword("src"), "recaptcha", "hcaptcha", "turnstile", "challenges.cloudflare.com")
	}

	return e.has("data-sitekey") && containsAny(e.keyword("class")+" "+e.keyword("id"), "captcha", "turnstile")
}

// humanStepRefusal returns a refusal if the form has a step of authentication that only a person can take, or nil.
func humanStepRefusal(formElement *element, controls []*element) *Refusal {
	if formElement.holdsCaptcha || formElement.isCaptcha() || slices.ContainsFunc(controls, (*element).isCaptcha) {
		return refuse(Captcha, "the form has a CAPTCHA")
	}

	asksForPasskey := slices.ContainsFunc(controls, func(control *element) bool {
		return !control.disabled() && slices.Contains(tokens(control.keyword("autocomplete")), "webauthn")
	})
	if !asksForPasskey {
		return nil
	}

	takesPassword := slices.ContainsFunc(controls, func(control *element) bool {
		return !control.disabled() && control.controlType() == "password"
	})
	if takesPassword {
		return nil
	}

	return refuse(Passkey, "the form asks for a passkey")
}

// oauthParameters records whether a request has the parameters of an OAuth authorization.
type oauthParameters struct {
	hasClientID bool
	// asksForCode is true if response_type includes "code".
	asksForCode bool
}

// add records one parameter of the request.
func (p *oauthParameters) add(name, value string) {
	if name == "client_id" {
		p.hasClientID = true
	}
	if name == "response_type" && slices.Contains(tokens(value), "code") {
		p.asksForCode = true
	}
}

// refusal returns a refusal if the recorded parameters and target's own query make an OAuth authorization, or nil.
// The receiver is a copy, so the query is not recorded.
func (p oauthParameters) refusal(target weburl.URL) *Refusal {
	// With an error, ParseQuery still returns the pairs that it can read.
	query, _ := url.ParseQuery(strings.TrimPrefix(target.Query, "?"))
	for name, values := range query {
		p.add(name, strings.Join(values, " "))
	}

	path := lowerASCII(target.Path) + "/"
	isAuthorizePath := containsAny(path, "/authorize/", "/authorization/", "/oauth/auth/", "/oauth2/auth/")

	if p.hasClientID && (p.asksForCode || isAuthorizePath) {
		return refuse(OAuth, "this is an OAuth authorization, which belongs in the user's own browser")
	}

	return nil
}

// IsOAuth reports whether a GET of a URL asks for OAuth authorization.
func IsOAuth(target weburl.URL) bool {
	return oauthParameters{}.refusal(target) != nil
}
