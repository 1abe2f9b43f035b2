package sitepages

import (
	"net/http"
	"regexp"
	"sync"
)

const (
	homePath     = "/"
	llmsPath     = "/llms.txt"
	robotsPath   = "/robots.txt"
	securityPath = "/.well-known/security.txt"
	// nativePath is where clients look for the manifest of Agent Native Web.
	nativePath = "/agent/manifest.json"
	// madeUpPath shows how the service answers for a page that it does not have.
	madeUpPath = "/.well-known/didwba/no-such-page"
)

// wellKnownPattern matches only paths that every server reads as they are written.
var wellKnownPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/\.well-known(/[\w-]([\w.-]{0,98}[\w-])?){1,8}/?$`)
})

// IsActionList reports whether a path is one where an agent lists its actions in words, unless the service has a
// page there.
func IsActionList(path string) bool {
	return path == homePath || path == llmsPath
}

// IsPublicFile reports whether a path is that of a file which its standard makes public.
func IsPublicFile(path string) bool {
	return path == robotsPath || path == securityPath
}

// isCommonPath reports whether a path is one of the few that most clients and crawlers ask for.
func isCommonPath(path string) bool {
	return IsActionList(path) || IsPublicFile(path) || path == nativePath
}

// IsSitePath reports whether a path is one that strangers read to learn about a site.
func IsSitePath(path string) bool {
	return isCommonPath(path) || wellKnownPattern().MatchString(path)
}

// IsSiteRequest reports whether a request is a plain read of a path for which [IsSitePath] holds.
func IsSiteRequest(r *http.Request) bool {
	if !IsSitePath(r.URL.Path) || r.URL.RawPath != "" || r.Header.Get("Upgrade") != "" {
		return false
	}

	// With a query, the service could have a page where it has none without.
	if r.URL.RawQuery != "" && !IsPublicFile(r.URL.Path) {
		return false
	}

	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
}
