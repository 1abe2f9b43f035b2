package form

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A plan is the request that one fetch of the page leads to.
type plan struct {
	request
	typed     weburl.URL
	page      *page
	operation *htmlform.Operation
	entries   []htmlform.Entry
}

func (v *visit) plan(ctx context.Context, operationID string, values htmlform.Values) (*plan, error) {
	page, err := v.load(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(page.Operations, func(o *htmlform.Operation) bool { return strings.EqualFold(o.ID, operationID) })
	if i < 0 {
		return nil, &htmlform.Refusal{Code: htmlform.NotFound, Reason: "the page has no such operation"}
	}
	p := &plan{typed: v.url, page: page, operation: page.Operations[i]}
	if p.entries, err = p.operation.Build(values); err != nil {
		return nil, err
	}
	p.method, p.from = p.operation.Method, page.url
	p.url, p.body = p.operation.Encode(p.entries)
	p.cookies = v.session.cookiesFor(p.url)
	return p, nil
}

// unbound are the per-fetch tokens, whose fresh values are sent.
type unbound struct {
	// Entries are places in the submission, since another entry may share a name.
	Entries []int    `json:"entries"`
	Cookies []string `json:"cookies"`
}

// compare finds the per-fetch tokens, and refuses any other difference.
func compare(a, b *plan, named []string) (u unbound, err error) {
	isToken := func(name string, marks ...string) bool {
		return slices.ContainsFunc(named, func(n string) bool { return strings.EqualFold(n, name) }) ||
			slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(strings.ToLower(name), mark) })
	}
	if a.method != b.method || a.operation.Action != b.operation.Action || a.from != b.from || len(a.entries) != len(b.entries) ||
		!bytes.Equal(a.operation.Fingerprint(), b.operation.Fingerprint()) {
		return u, problem(CodeDrifted, "the form's action, fields or wording differ from one fetch to the next")
	}
	for i, e := range b.entries {
		switch {
		case e == a.entries[i]:
		case e.Hidden && isToken(e.Name, "csrf", "xsrf", "token", "nonce"):
			u.Entries = append(u.Entries, i)
		default:
			return u, problem(CodeDrifted, "the field %.100q differs from one fetch to the next, and is no per-fetch token", e.Name)
		}
	}
	for _, c := range b.cookies {
		switch before := cookieHeader(withName(a.cookies, c.Name)); {
		case before == "" || before == cookieHeader(withName(b.cookies, c.Name)):
		case isToken(c.Name, "csrf", "xsrf"): // a cookie named "token" says who the user is
			u.Cookies = append(u.Cookies, c.Name)
		default:
			return u, problem(CodeDrifted, "the cookie %.100q differs from one fetch to the next, and is no per-fetch token", c.Name)
		}
	}
	return u, nil
}

func withName(cookies []*http.Cookie, name string) []*http.Cookie {
	return slices.DeleteFunc(slices.Clone(cookies), func(c *http.Cookie) bool { return c.Name != name })
}

// without returns the request with the per-fetch tokens blank.
func (p *plan) without(u unbound) request {
	r, entries := p.request, slices.Clone(p.entries)
	for _, i := range u.Entries {
		if i >= 0 && i < len(entries) && entries[i].Hidden {
			entries[i].Value = ""
		}
	}
	r.url, r.body = p.operation.Encode(entries)
	r.cookies = slices.Clone(r.cookies)
	for i, c := range r.cookies {
		if slices.Contains(u.Cookies, c.Name) {
			r.cookies[i] = &http.Cookie{Name: c.Name} //nolint:gosec // it is only digested
		}
	}
	return r
}

// An approval is the stored format of a preview that waits to be submitted. It
// holds no value: Submit builds the request again, and compares digests.
type approval struct {
	fileHeader
	SessionID     string    `json:"session_id"`
	Generation    int       `json:"generation"`
	Expires       time.Time `json:"expires_at"`
	Key           key       `json:"key"`
	Unbound       unbound   `json:"not_bound"`
	Digest        string    `json:"approval_binding_digest"`
	PreviewID     string    `json:"preview_id"`
	PreviewDigest string    `json:"preview_digest"`
}

func newApproval(s *session, lifetime time.Duration) *approval {
	return &approval{
		fileHeader: fileHeader{"approval", fileVersion}, SessionID: s.ID, Generation: s.Generation,
		Expires: now().Add(lifetime), Key: key(rand.Text()),
	}
}

func (a *approval) usable(s *session) error {
	switch {
	case a.SessionID != s.ID || a.Generation != s.Generation:
		return problem(CodeSessionConflict, "the approval is spent: the session has submitted since, or is another one")
	case time.Now().After(a.Expires):
		return problem(CodeStale, "the preview expired at %s", a.Expires.Format(time.RFC3339))
	}
	return nil
}

func (a *approval) requestDigest(p *plan) string {
	r := p.without(a.Unbound)
	return a.Key.digest(r.method, r.url.String(), r.header(), r.body)
}

// binding also covers the approval's own terms, so that editing its file voids it.
func (a *approval) binding(p *plan) string {
	return a.Key.digest(a.requestDigest(p), p.operation.Fingerprint(), p.typed.String(), a.SessionID, a.Generation,
		a.Expires.UnixMilli(), a.Unbound.Entries, a.Unbound.Cookies)
}
