package audit

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
)

// endpoints is the set of the paths of a site's actions, which an audit must not request. Host
// and query are left out: one server has many names, and a GET with other arguments is a call
// all the same.
type endpoints map[string]bool

func (e endpoints) add(agents []client.Agent) {
	for _, agent := range agents {
		for _, action := range agent.Actions {
			if endpointPath, ok := pathOfTemplate(action.Endpoint); ok {
				e[normalizePath(endpointPath)] = true
			}
		}
	}
}

// pathOfTemplate returns the unescaped path of an endpoint. It cuts the text by hand, since an
// endpoint with {placeholders} is not always a valid URL.
func pathOfTemplate(endpoint string) (string, bool) {
	_, rest, isAbsolute := strings.Cut(endpoint, "://")
	if !isAbsolute {
		return "", false
	}

	rest, _, _ = strings.Cut(rest, "?")
	rest, _, _ = strings.Cut(rest, "#")
	_, escaped, _ := strings.Cut(rest, "/")

	unescaped, err := url.PathUnescape(escaped)
	if err != nil {
		return escaped, true
	}

	return unescaped, true
}

// normalizePath gives one form to the spellings that a server may route alike.
func normalizePath(urlPath string) string {
	return strings.ToLower(path.Clean("/" + urlPath))
}

// has reports whether a GET of address could run an action.
func (e endpoints) has(address *url.URL) bool {
	requested := normalizePath(address.Path)
	if e[requested] {
		return true
	}

	// A template such as /{id} does not claim the home page, or a path that a standard has reserved.
	if requested == homePath || isReserved(requested) {
		return false
	}

	segments := strings.Split(requested, "/")
	for template := range e {
		if slices.EqualFunc(strings.Split(template, "/"), segments, segmentMatches) {
			return true
		}
	}

	return false
}

func segmentMatches(template, segment string) bool {
	return template == segment || strings.Contains(template, "{")
}

// madeUpPath returns a path that no action has.
func (e endpoints) madeUpPath() string {
	const maxTries = 20

	madeUp := "/didwba-audit/no-such-page"
	for range maxTries {
		if !e.has(&url.URL{Path: madeUp}) {
			break
		}
		madeUp += "/no-such-page"
	}

	return madeUp
}

// isReserved reports whether a standard or a convention gives a path its meaning.
func isReserved(urlPath string) bool {
	urlPath = normalizePath(urlPath)

	return strings.HasPrefix(urlPath, "/.well-known/") ||
		urlPath == robotsPath ||
		urlPath == llmsPath ||
		path.Base(urlPath) == "did.json"
}
