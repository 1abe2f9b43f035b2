package policy

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// spellDID draws one of the names for a place on a.test.
func spellDID(t *rapid.T, segments []string, fingerprinted bool) string {
	method := oneOf(t, "wba", "web")
	parts := []string{"did", method, oneOf(t, "a.test", "A.Test") + oneOf(t, "", "%3A443", "%3a443")}
	if len(segments) == 0 {
		segments = strings.Fields(oneOf(t, "", ".well-known"))
	} else if fingerprinted {
		segments = slices.Concat(segments, strings.Fields(oneOf(t, "", e1, k1)))
	}
	for _, segment := range segments {
		if method == "web" {
			segment = fmt.Sprintf(oneOf(t, "%c", "%%%x", "%%%X"), segment[0]) + segment[1:]
		}
		parts = append(parts, segment)
	}
	return strings.Join(parts, ":")
}

func TestNoSpellingEscapesDeny(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		segments := rapid.SliceOfN(rapid.SampledFrom([]string{"jo", "Kim", "_x", "a.b"}), 0, 3)
		place := segments.Draw(t, "place")
		rule, suffix := spellDID(t, place, true), oneOf(t, "", ":*")
		if suffix != "" && len(place) > 0 && rapid.Bool().Draw(t, "below") {
			rule, place = spellDID(t, place, false), append(place, segments.Draw(t, "more")...)
		}
		caller := spellDID(t, place, true)
		p := compile("deny:\n  dids: "+rule+suffix, caller, "*")
		if decide(t, p, caller, "GET /") != "deny" || decide(t, p, "did:wba:b.test", "GET /") == "deny" {
			t.Fatalf("%s%s must deny %s, and not everyone", rule, suffix, caller)
		}
	})
}

// upstreams returns what some servers would route on. It shares no code with readings.
func upstreams(raw string) []string {
	unescape := func(s string) string {
		if decoded, err := url.PathUnescape(s); err == nil {
			return decoded
		}
		return s
	}
	servlet := strings.Split(raw, "/")
	for i := range servlet {
		servlet[i], _, _ = strings.Cut(servlet[i], ";")
	}
	paths := []string{
		raw, unescape(raw), path.Clean(raw), path.Clean(unescape(raw)), unescape(path.Clean(raw)),
		path.Clean(unescape(path.Clean(unescape(raw)))), path.Clean(unescape(strings.Join(servlet, "/"))),
		strings.ToLower(path.Clean(strings.ReplaceAll(unescape(raw), `\`, "/"))),
	}
	if u, err := (&url.URL{Scheme: "https", Host: "a.test"}).Parse(raw); err == nil && u.Path != "" {
		paths = append(paths, u.Path)
	}
	return paths
}

func checkPath(t interface{ Fatalf(string, ...any) }, p *Policy, raw string) {
	got := decide(t, p, "did:wba:a.test:user", "POST "+raw)
	for _, seen := range upstreams(raw) {
		if strings.HasPrefix(seen+"/", "/admin/") && got != "deny" || !strings.HasPrefix(seen+"/", "/public/") && got == "open" {
			t.Fatalf("%q got %s, but an upstream reads %q", raw, got, seen)
		}
	}
	for i, rewrite := range rewrites() {
		if next := rewrite(raw); !strings.HasPrefix(next, "/") || isPlain(raw) && next != raw {
			t.Fatalf("rewrite %d makes %q of %q", i, next, raw)
		}
	}
}

func TestNoSpellingEscapesARoute(t *testing.T) {
	p := compile(routed)
	rapid.Check(t, func(t *rapid.T) {
		pieces := []string{oneOf(t, "/public", "/public", "/x", "/")}
		for range rapid.IntRange(1, 5).Draw(t, "segments") {
			pieces = append(pieces, oneOf(t, "/", "/", "/", "//", "%2f", `\`, "%5C"),
				oneOf(t, "..", "admin", "public", "%2e%2E", "%61dmin", "Admin", ".", "%252e.", "x"),
				oneOf(t, "", "", "", "", ";a", "#", "%20", "%"))
		}
		checkPath(t, p, strings.Join(pieces, ""))
	})
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"public/a%20b", "public/../admin", "public/%2e%2e%2fadmin", "public/..;/admin", "/x/admin#", `public\..\ADMIN`} {
		f.Add(seed)
	}
	p := compile(routed)
	f.Fuzz(func(t *testing.T, path string) { checkPath(t, p, "/"+before(path, "?")) })
}
