package policy

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type route struct {
	path    string   // decoded, with no final slash: the root is ""
	methods []string // none for all
	needs   *level   // nil if the route is open
	line    int
}

func (r *route) String() string {
	return strings.TrimSpace(strings.Join(r.methods, ",") + " /" + strings.TrimPrefix(r.path, "/"))
}

func (r *route) isOpen() bool { return r != nil && r.needs == nil }

// A table holds routes by path, then by method. The method "" is any.
type table map[string]map[string]*route

type routes struct {
	exact   table
	folded  table // as an upstream that ignores letter case sees them
	longest int   // of the paths in both
	anyOpen bool
}

// parseRoutePath refuses what would match no request, and so guard nothing.
func parseRoutePath(text string) (string, error) {
	path, err := url.PathUnescape(text)
	switch {
	case !strings.HasPrefix(text, "/"):
		return "", errors.New("a path starts with a slash")
	case strings.ContainsAny(text, "*{}") || strings.Contains(text, "/:"):
		return "", errors.New("a path has no wildcards or placeholders: it covers everything below it")
	case err != nil || !utf8.ValidString(path) || !plain(path) || strings.Count(path, "/") != strings.Count(text, "/"):
		return "", errors.New(`a path has no query, empty or dot segment, escaped slash, or any of \ ; # %`)
	}
	return strings.TrimSuffix(path, "/"), nil
}

// parseMethod takes known methods only, since a misspelt one would guard nothing.
func parseMethod(text string) (string, error) {
	const known = "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE CONNECT QUERY " +
		"PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH PURGE"
	if method := strings.ToUpper(text); slices.Contains(strings.Fields(known), method) {
		return method, nil
	}
	return "", errors.New("not an HTTP method: write a list such as [GET, POST], or leave methods out for all")
}

func (t *routes) add(r *route) error {
	if t.exact == nil {
		t.exact, t.folded = table{}, table{}
	}
	methods := r.methods
	if methods == nil {
		methods = []string{""}
	}
	for _, path := range []string{r.path, escape(r.path)} {
		folded := fold(path)
		for _, method := range methods {
			if other := t.folded[folded][method]; other != nil && other != r {
				return fmt.Errorf("the route %s repeats %s of line %d", r, other, other.line)
			}
			t.exact.set(path, method, r)
			t.folded.set(folded, method, r)
		}
		t.longest = max(t.longest, len(path), len(folded))
	}
	t.anyOpen = t.anyOpen || r.isOpen()
	return nil
}

// match appends the route of each reading of a request, once each. A nil route
// stands for the readings that have none.
func (t *routes) match(matched []*route, method, target string) ([]*route, error) {
	if t.exact == nil {
		return append(matched, nil), nil
	}
	path, err := rawPath(target)
	if err != nil {
		return nil, err
	}
	paths, err := readings(make([]string, 0, 4), path)
	if err != nil {
		return nil, err
	}
	methods := slices.Compact([]string{method, strings.ToUpper(method)})
	for _, path := range paths {
		folded := fold(path)
		for _, method := range methods {
			for _, r := range [...]*route{t.find(t.exact, method, path), t.find(t.folded, method, folded)} {
				if !slices.Contains(matched, r) {
					matched = append(matched, r)
				}
			}
		}
	}
	return matched, nil
}

func (t *routes) open(method, target string) bool {
	// The raw reading alone rules out most requests, before any work on the rest.
	if path, err := rawPath(target); !t.anyOpen || err != nil || !t.find(t.exact, method, path).isOpen() {
		return false
	}
	matched, err := t.match(make([]*route, 0, 4), method, target)
	return err == nil && !slices.ContainsFunc(matched, func(r *route) bool { return !r.isOpen() })
}

// find returns the route with the longest path that covers one reading, or nil.
func (t *routes) find(in table, method, path string) *route {
	end := len(path)
	if end > t.longest {
		end = strings.LastIndexByte(path[:t.longest+1], '/')
	}
	for ; end >= 0; end = strings.LastIndexByte(path[:end], '/') {
		byMethod := in[path[:end]]
		r := byMethod[method]
		if r == nil && method == http.MethodHead {
			r = byMethod[http.MethodGet]
		}
		if r == nil {
			r = byMethod[""]
		}
		if r != nil {
			return r
		}
	}
	return nil
}

func (t table) set(path, method string, r *route) {
	if t[path] == nil {
		t[path] = map[string]*route{}
	}
	t[path][method] = r
}

// fold goes through upper case, where ı and ſ meet i and s.
func fold(path string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, path)
}

// escape spells a route's path as clients send it.
func escape(path string) string {
	var out strings.Builder
	for _, c := range []byte(path) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
