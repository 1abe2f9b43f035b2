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

// A securityPolicy is what all of a page's Content Security Policies say about its forms.
type securityPolicy struct {
	formAction sourceLists
	baseURI    sourceLists
	// sandboxed is true if the page may not send forms, or has no origin of its own.
	sandboxed bool
	// formActionSize is the length of the form-action directives, which is a measure of the work to check one URL.
	formActionSize int
}

// sourceLists has one directive's list of sources from each policy that has the directive.
type sourceLists [][]string

// readSecurityPolicy reads the policies in a page's header and in its meta elements.
func readSecurityPolicy(header http.Header, metas []*element) *securityPolicy {
	policy := &securityPolicy{}

	for _, value := range header.Values("Content-Security-Policy") {
		for text := range strings.SplitSeq(value, ",") {
			policy.add(text, true)
		}
	}

	for _, meta := range metas {
		if meta.keyword("http-equiv") != "content-security-policy" {
			continue
		}

		for text := range strings.SplitSeq(meta.attr("content"), ",") {
			policy.add(text, false)
		}
	}

	return policy
}

// add reads the text of one policy. A sandbox directive counts only in a header.
func (p *securityPolicy) add(text string, inHeader bool) {
	seen := map[string]bool{}

	for directive := range strings.SplitSeq(text, ";") {
		words := tokens(directive)
		if len(words) == 0 {
			continue
		}

		// Of two directives with the same name, the first counts.
		name := lowerASCII(words[0])
		if seen[name] {
			continue
		}
		seen[name] = true

		switch name {
		case "form-action":
			p.formAction = append(p.formAction, words[1:])
			p.formActionSize += len(directive)
		case "base-uri":
			p.baseURI = append(p.baseURI, words[1:])
		case "sandbox":
			flags := tokens(lowerASCII(directive))
			allowsForms := slices.Contains(flags, "allow-forms") && slices.Contains(flags, "allow-same-origin")
			if inHeader && !allowsForms {
				p.sandboxed = true
			}
		}
	}
}

// allow reports whether every list has a source that matches a URL. self is the page's origin.
func (l sourceLists) allow(target weburl.URL, self wire.Origin) bool {
	matches := func(source string) bool { return sourceMatches(source, target, self) }

	for _, sources := range l {
		if !slices.ContainsFunc(sources, matches) {
			return false
		}
	}

	return true
}

// sourceMatches is the algorithm "Does url match expression in origin" of CSP Level 3.
func sourceMatches(source string, target weburl.URL, self wire.Origin) bool {
	keyword := lowerASCII(source)

	switch {
	case keyword == "*":
		return schemeMatches("http", target.Origin)
	case keyword == "'self'":
		return target.Origin == self
	case strings.HasSuffix(keyword, ":"):
		return schemeMatches(strings.TrimSuffix(keyword, ":"), target.Origin)
	}

	scheme, rest, hasScheme := strings.Cut(source, "://")
	if !hasScheme {
		scheme = self.Scheme
		rest = source
	}
	authority, path, _ := strings.Cut(rest, "/")
	host, port, _ := strings.Cut(lowerASCII(authority), ":")

	return schemeMatches(lowerASCII(scheme), target.Origin) &&
		hostMatches(host, target.Origin) &&
		portMatches(port, target.Origin) &&
		pathMatches("/"+path, cmp.Or(target.Path, "/"))
}

// schemeMatches reports whether an origin has a scheme. A source with http matches https too.
func schemeMatches(scheme string, origin wire.Origin) bool {
	return scheme == origin.Scheme || (scheme == "http" && origin.Scheme == "https")
}

// hostMatches reports whether an origin's host fits a pattern, which is a host, "*" or "*.domain".
func hostMatches(pattern string, origin wire.Origin) bool {
	if pattern == "*" || pattern == origin.Hostname() {
		return true
	}

	return strings.HasPrefix(pattern, "*.") && strings.HasSuffix(origin.Hostname(), pattern[1:])
}

// portMatches reports whether an origin's port fits a pattern, which is a port, "*", or "" for the default port.
func portMatches(pattern string, origin wire.Origin) bool {
	return pattern == "*" || wire.NewOrigin(origin.Scheme, origin.Hostname()+":"+pattern) == origin
}

// pathMatches reports whether a path fits a pattern. A pattern that ends in a slash matches all paths below it.
func pathMatches(pattern, path string) bool {
	want := strings.Split(pattern, "/")
	got := strings.SplitN(path, "/", len(want)+1) // Further segments cannot change the result.

	last := len(want) - 1
	if want[last] == "" && len(got) > last {
		want = want[:last]
		got = got[:last]
	}

	return slices.EqualFunc(want, got, sameSegment)
}

// sameSegment compares two segments of a path, whichever of their characters are escaped.
func sameSegment(a, b string) bool {
	if a == b {
		return true
	}

	unescapedA, errA := url.PathUnescape(a)
	unescapedB, errB := url.PathUnescape(b)

	return errA == nil && errB == nil && unescapedA == unescapedB
}
