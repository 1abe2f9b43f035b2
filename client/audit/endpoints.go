package audit

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
)

// endpoints are the paths of a site's actions. Host and query are left out: one
// server has many names, and a GET with other arguments is a call all the same.
type endpoints map[string]bool

func (e endpoints) add(agents []client.Agent) {
	for _, agent := range agents {
		for _, action := range agent.Actions {
			// A template is not always a valid URL.
			if _, rest, ok := strings.Cut(action.Endpoint, "://"); ok {
				_, rest, _ = strings.Cut(rest[:strings.IndexAny(rest+"?", "?#")], "/")
				if plain, err := url.PathUnescape(rest); err == nil {
					rest = plain
				}
				e[fold(rest)] = true
			}
		}
	}
}

// fold joins the spellings that a server may route alike.
func fold(p string) string { return strings.ToLower(path.Clean("/" + p)) }

// has reports whether a GET of u could run an action. A template such as /{id} does
// not claim the paths that standards have reserved.
func (e endpoints) has(u *url.URL) bool {
	p := fold(u.Path)
	if e[p] || p == "/" || isConventional(p) {
		return e[p]
	}
	segments := strings.Split(p, "/")
	for template := range e {
		if slices.EqualFunc(strings.Split(template, "/"), segments, func(t, s string) bool { return t == s || strings.Contains(t, "{") }) {
			return true
		}
	}
	return false
}

// madeUp returns a path that no action has.
func (e endpoints) madeUp() string {
	p := "/didwba-audit/no-such-page"
	for i := 0; i < 20 && e.has(&url.URL{Path: p}); i++ {
		p += "/no-such-page"
	}
	return p
}

func isConventional(p string) bool {
	p = fold(p)
	return strings.HasPrefix(p, "/.well-known/") || p == robotsPath || p == llmsPath || path.Base(p) == "did.json"
}
