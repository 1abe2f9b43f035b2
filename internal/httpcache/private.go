package httpcache

import (
	"net/http"
	"slices"
	"strings"
)

// KeepPrivate edits the headers of a response to an authenticated caller, so that no shared cache
// keeps it unless the service said "public". The caller's own cache may still do as the service said.
//
// A shared cache treats a response as private by default only if the request had Authorization. A
// signature travels in other headers, so a signed request looks anonymous to the cache.
func KeepPrivate(header http.Header) {
	// This header holds a token, however public the rest of the response is.
	if header["Authentication-Info"] != nil {
		header[headerCacheControl] = []string{"no-store"}
	}

	lines := header[headerCacheControl]
	if isPublic(lines) {
		return
	}

	header[headerCacheControl] = []string{withPrivate(lines)}

	for name, values := range header {
		if overrulesCacheControl(name) && slices.ContainsFunc(values, allowsStoring) {
			delete(header, name)
		}
	}
}

// isPublic reports whether Cache-Control says "public", and nothing that contradicts it.
func isPublic(lines []string) bool {
	if len(lines) == 0 {
		return false
	}

	control := parseDirectives(lines)
	contradicted := slices.Contains(control["private"], "") || control.has("no-store")

	return slices.Contains(control["public"], "") && !contradicted
}

// withPrivate returns the directives as one line that shuts shared caches out.
func withPrivate(lines []string) string {
	if len(lines) == 0 {
		return "private"
	}

	// "private" goes first, where no broken directive can hide it.
	kept := []string{"private"}

	for _, line := range lines {
		for _, item := range splitList(line) {
			name, _, _ := strings.Cut(item, "=")

			switch strings.ToLower(strings.TrimSpace(name)) {
			case "", "public", "s-maxage":
				// These are empty, or are meant for shared caches.
			case "private":
				// With a list of fields, this would let a shared cache keep all the rest.
			default:
				kept = append(kept, strings.TrimSpace(item))
			}
		}
	}

	// On its own, no-store already forbids more than private does.
	if len(kept) == 2 && kept[1] == "no-store" {
		return "no-store"
	}

	return strings.Join(kept, ", ")
}

// overrulesCacheControl reports whether some shared cache obeys a header in place of Cache-Control.
// The suffix covers CDN-Cache-Control of RFC 9213 and each vendor's own form of it.
func overrulesCacheControl(name string) bool {
	const suffix = "-Cache-Control"

	suffixStart := len(name) - len(suffix)
	if suffixStart > 0 && strings.EqualFold(name[suffixStart:], suffix) {
		return true
	}

	olderHeaders := []string{"X-Accel-Expires", "Surrogate-Control", "Edge-Control"}

	return slices.ContainsFunc(olderHeaders, func(known string) bool {
		return len(name) == len(known) && strings.EqualFold(name, known)
	})
}

// allowsStoring reads the value of a header that overrules Cache-Control. A header that forbids storing
// must stay, since a cache may be set up to heed nothing else.
func allowsStoring(value string) bool {
	return value != "0" && value != "no-store"
}
