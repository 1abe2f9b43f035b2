package form

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A plan is the request that one fetch of the page leads to, with what the request was made from.
type plan struct {
	request request
	// requestedURL is the page's URL as the user gave it, before any redirect.
	requestedURL weburl.URL
	page         *page
	operation    *htmlform.Operation
	entries      []htmlform.Entry
}

// planSubmission fetches the page, and builds the request that the operation would send with the values.
func (v *visit) planSubmission(ctx context.Context, operationID string, values htmlform.Values) (*plan, error) {
	loaded, err := v.loadPage(ctx)
	if err != nil {
		return nil, err
	}

	operation, err := loaded.forms.Operation(operationID)
	if err != nil {
		return nil, err
	}

	entries, err := operation.Build(values)
	if err != nil {
		return nil, err
	}
	target, body := operation.Encode(entries)

	return &plan{
		request: request{
			method:  operation.Method,
			url:     target,
			referer: loaded.url,
			body:    body,
			cookies: v.session.cookiesFor(target),
		},
		requestedURL: v.url,
		page:         loaded,
		operation:    operation,
		entries:      entries,
	}, nil
}

// perFetchTokens are the hidden fields and cookies that get a new value on every fetch, such as a CSRF token.
// An approval does not bind their values, and the latest ones are sent. The type is part of a stored format.
type perFetchTokens struct {
	// Entries are indexes into the submission's entries, since another entry may share a token's name.
	Entries []int `json:"entries"`
	// Cookies are names.
	Cookies []string `json:"cookies"`
}

// findPerFetchTokens compares the plans from two fetches of a page. Only the values of tokens may differ.
// A token is a hidden field or a cookie whose name is typical of one, or is among userNamed.
func findPerFetchTokens(first, second *plan, userNamed []string) (perFetchTokens, error) {
	if !sameForm(first, second) {
		return perFetchTokens{}, problemf(CodeDrifted,
			"the form's action, fields or wording differ from one fetch to the next")
	}

	var tokens perFetchTokens

	for i, entry := range second.entries {
		if entry == first.entries[i] {
			continue
		}

		if !entry.Hidden || !isTokenName(entry.Name, userNamed, "csrf", "xsrf", "token", "nonce") {
			return perFetchTokens{}, problemf(CodeDrifted,
				"the field %.100q differs from one fetch to the next, and is no per-fetch token", entry.Name)
		}
		tokens.Entries = append(tokens.Entries, i)
	}

	for _, sent := range second.request.cookies {
		before := cookieHeader(cookiesNamed(first.request.cookies, sent.Name))
		after := cookieHeader(cookiesNamed(second.request.cookies, sent.Name))
		if before == "" || before == after {
			continue
		}

		// "token" is not a keyword here, because a cookie with that in its name usually says who the user is.
		if !isTokenName(sent.Name, userNamed, "csrf", "xsrf") {
			return perFetchTokens{}, problemf(CodeDrifted,
				"the cookie %.100q differs from one fetch to the next, and is no per-fetch token", sent.Name)
		}
		tokens.Cookies = append(tokens.Cookies, sent.Name)
	}

	return tokens, nil
}

// sameForm reports whether two plans differ at most in their entries' contents and in their cookies.
func sameForm(first, second *plan) bool {
	return first.request.method == second.request.method &&
		first.request.referer == second.request.referer &&
		first.operation.Action == second.operation.Action &&
		len(first.entries) == len(second.entries) &&
		bytes.Equal(first.operation.Fingerprint(), second.operation.Fingerprint())
}

// isTokenName reports whether a name is one of userNamed or contains one of the keywords, whatever its case.
func isTokenName(name string, userNamed []string, keywords ...string) bool {
	isNamed := slices.ContainsFunc(userNamed, func(other string) bool { return strings.EqualFold(other, name) })
	hasKeyword := slices.ContainsFunc(keywords, func(keyword string) bool {
		return strings.Contains(strings.ToLower(name), keyword)
	})

	return isNamed || hasKeyword
}

func cookiesNamed(cookies []*http.Cookie, name string) []*http.Cookie {
	return slices.DeleteFunc(slices.Clone(cookies), func(other *http.Cookie) bool { return other.Name != name })
}

// requestWithout returns the plan's request with the values of the per-fetch tokens blank.
func (p *plan) requestWithout(tokens perFetchTokens) request {
	// The indexes come from a file, and the page may have changed since, so each is checked.
	entries := slices.Clone(p.entries)
	for _, i := range tokens.Entries {
		if i >= 0 && i < len(entries) && entries[i].Hidden {
			entries[i].Value = ""
		}
	}

	cookies := slices.Clone(p.request.cookies)
	for i, sent := range cookies {
		if slices.Contains(tokens.Cookies, sent.Name) {
			cookies[i] = &http.Cookie{Name: sent.Name} //nolint:gosec // This cookie is only hashed.
		}
	}

	blanked := p.request
	blanked.url, blanked.body = p.operation.Encode(entries)
	blanked.cookies = cookies

	return blanked
}
