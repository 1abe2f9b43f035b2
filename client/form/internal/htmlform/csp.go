package htmlform

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/client/form/internal/weburl"
	"github.com/didwba/didwba/internal/wire"
)

// policies are the source lists of one directive. Each must allow a URL.
type policies [][]string

// readPolicies reads Content Security Policy, and then the base URL that it allows.
func (c *compiler) readPolicies(header http.Header) {
	var baseURI policies
	read := func(policy string, inHeader bool) {
		seen := map[string]bool{} // the first of a name counts
		for directive := range strings.SplitSeq(policy, ";") {
			words := tokens(directive)
			if len(words) == 0 || seen[lower(words[0])] {
				continue
			}
			name, sources := lower(words[0]), words[1:]
			switch seen[name] = true; {
			case name == "form-action":
				c.formAction, c.policySize = append(c.formAction, sources), c.policySize+len(directive)
			case name == "base-uri":
				baseURI = append(baseURI, sources)
			case name == "sandbox" && inHeader:
				flags := tokens(lower(directive))
				c.sandboxed = c.sandboxed || !slices.Contains(flags, "allow-forms") || !slices.Contains(flags, "allow-same-origin")
			}
		}
	}
	for policy := range strings.SplitSeq(strings.Join(header.Values("Content-Security-Policy"), ","), ",") {
		read(policy, true)
	}
	for _, meta := range c.metas {
		if meta.keyword("http-equiv") == "content-security-policy" {
			for policy := range strings.SplitSeq(meta.attr("content"), ",") {
				read(policy, false)
			}
		}
	}
	if c.baseTag != nil {
		base, err := weburl.Resolve(c.url, c.baseTag.attr("href"))
		if err == nil && base.Origin.Scheme != "data" && base.Origin.Scheme != "javascript" && baseURI.allow(base, c.url.Origin) {
			c.base = base
		}
	}
}

func (p policies) allow(u weburl.URL, self wire.Origin) bool {
	for _, sources := range p {
		if !slices.ContainsFunc(sources, func(source string) bool { return sourceMatches(source, u, self) }) {
			return false
		}
	}
	return true
}

// sourceMatches is "Does url match expression in origin" of CSP Level 3.
func sourceMatches(source string, u weburl.URL, self wire.Origin) bool {
	schemeMatches := func(scheme string) bool {
		return scheme == u.Origin.Scheme || scheme == "http" && u.Origin.Scheme == "https"
	}
	switch keyword := lower(source); {
	case keyword == "*":
		return schemeMatches("http")
	case keyword == "'self'":
		return u.Origin == self
	case strings.HasSuffix(keyword, ":"):
		return schemeMatches(strings.TrimSuffix(keyword, ":"))
	}
	scheme, rest, ok := strings.Cut(source, "://")
	if !ok {
		scheme, rest = self.Scheme, source
	}
	authority, path, _ := strings.Cut(rest, "/")
	host, port, _ := strings.Cut(lower(authority), ":")
	suffix, wild := strings.CutPrefix(host, "*")
	hostMatches := host == u.Origin.Hostname() || wild && (suffix == "" || suffix[0] == '.') && strings.HasSuffix(u.Origin.Hostname(), suffix)
	portMatches := port == "*" || wire.NewOrigin(u.Origin.Scheme, u.Origin.Hostname()+":"+port) == u.Origin
	return schemeMatches(lower(scheme)) && hostMatches && portMatches && pathMatches("/"+path, cmp.Or(u.Path, "/"))
}

func pathMatches(pattern, path string) bool {
	want, got := strings.Split(pattern, "/"), strings.SplitN(path, "/", strings.Count(pattern, "/")+2)
	if last := len(want) - 1; want[last] == "" && len(got) > last { // a folder
		want, got = want[:last], got[:last]
	}
	return slices.EqualFunc(want, got, func(a, b string) bool {
		plainA, errA := url.PathUnescape(a)
		plainB, errB := url.PathUnescape(b)
		return a == b || errA == nil && errB == nil && plainA == plainB
	})
}
