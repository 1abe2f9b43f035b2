package policy

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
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

// The ways in which upstreams treat letter case.
const (
	exactCase = iota
	_         // ignored in ASCII
	_         // ignored in all of Unicode
	casings
)

type routes struct {
	tables  [casings]table
	longest int // of the paths in the tables
	anyOpen bool
	cased   bool // the tables differ, as a path is not all in lower case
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
	if t.tables[exactCase] == nil {
		t.tables = [casings]table{{}, {}, {}}
	}
	methods := r.methods
	if methods == nil {
		methods = []string{""}
	}
	for _, path := range []string{r.path, escape(r.path)} {
		for c, folded := range fold(path) {
			for _, method := range methods {
				if other := t.tables[c][folded][method]; other != nil && other != r {
					return fmt.Errorf("the route %s repeats %s of line %d", r, other, other.line)
				}
				t.tables[c].set(folded, method, r)
			}
			t.longest = max(t.longest, len(folded))
			t.cased = t.cased || folded != path
		}
	}
	t.anyOpen = t.anyOpen || r.isOpen()
	return nil
}

// match appends the route of each reading of a request, once each. A nil route
// stands for the readings that have none.
func (t *routes) match(matched []*route, method, target string) ([]*route, error) {
	if t.tables[exactCase] == nil {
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
	methods := append(make([]string, 0, 2), method)
	if upper := strings.ToUpper(method); upper != method {
		methods = append(methods, upper)
	}
	for _, path := range paths {
		for c, folded := range fold(path) {
			if c != exactCase && folded == path && !t.cased {
				continue
			}
			for _, method := range methods {
				if r := t.find(t.tables[c], method, folded); !slices.Contains(matched, r) {
					matched = append(matched, r)
				}
			}
		}
	}
	return matched, nil
}

func (t *routes) open(method, target string) bool {
	// The raw reading alone rules out most requests, before any work on the rest.
	if path, err := rawPath(target); !t.anyOpen || err != nil || !t.find(t.tables[exactCase], method, path).isOpen() {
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

// fold returns a path as it is compared under each way of treating case.
func fold(path string) [casings]string {
	if isASCII(path) {
		lower := strings.ToLower(path)
		return [casings]string{path, lower, lower}
	}
	ascii := []byte(path)
	for i, c := range ascii {
		if 'A' <= c && c <= 'Z' {
			ascii[i] += 'a' - 'A'
		}
	}
	// In upper case, ı and ſ meet i and s.
	return [casings]string{path, string(ascii), strings.ToLower(strings.ToUpper(path))}
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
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
