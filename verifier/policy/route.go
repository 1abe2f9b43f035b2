package policy

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/didwba/didwba/internal/override"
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
	_         // ignored, as are Unicode's other ways to write a letter
	casings
)

type routes struct {
	tables  [casings]table
	longest int      // of the paths in the tables
	methods []string // all that some route names
	anyOpen bool
	differs [casings]bool // whether a table differs from the one before it
}

// parseRoutePath refuses what would match no request, and so guard nothing.
func parseRoutePath(text string) (string, error) {
	path, err := url.PathUnescape(text)
	switch {
	case !strings.HasPrefix(text, "/"):
		return "", errors.New("a path starts with a slash")
	case strings.ContainsAny(text, "*{}") || strings.Contains(text, "/:"):
		return "", errors.New("a path has no wildcards or placeholders: it covers everything below it")
	case err != nil, !utf8.ValidString(path), !plainPunctuation(path),
		strings.Count(path, "/") != strings.Count(text, "/"):
		return "", errors.New(`a path has no query, empty or dot segment, escaped slash, or any of \ ; # %`)
	}
	return strings.TrimSuffix(path, "/"), nil
}

// parseMethod takes known methods only, since a misspelt one would guard nothing.
func parseMethod(text string) (string, error) {
	if method := strings.ToUpper(text); override.Known(method) {
		return method, nil
	}

	return "", errors.New("not an HTTP method: write a list such as [GET, POST], or leave methods out for all")
}

func (t *routes) add(r *route) error {
	if r.isOpen() && !plain(r.path) {
		return fmt.Errorf("the route %s cannot be open: its path has a character that some servers "+
			"take for a dot, a slash or other punctuation; open a folder above it, or rename it", r)
	}

	if t.tables[exactCase] == nil {
		t.tables = [casings]table{{}, {}, {}, {}}
	}

	methods := r.methods
	if methods == nil {
		methods = []string{""}
	}

	for _, path := range []string{r.path, escape(r.path)} {
		previous := path
		for c, folded := range fold(path) {
			for _, method := range methods {
				if other := t.tables[c][folded][method]; other != nil && other != r {
					return fmt.Errorf("the route %s repeats %s of line %d", r, other, other.line)
				}

				t.tables[c].set(folded, method, r)
			}

			t.longest = max(t.longest, len(folded))
			t.differs[c] = t.differs[c] || folded != previous
			previous = folded
		}
	}

	for _, method := range r.methods {
		t.methods = appendNew(t.methods, method)
	}

	t.anyOpen = t.anyOpen || r.isOpen()

	return nil
}

// match appends the route of each reading of a request, once each. A nil route
// stands for the readings that have none.
func (t *routes) match(matched []*route, method, target string) ([]*route, error) {
	methods := append(make([]string, 0, 4), method)
	methods = appendNew(methods, strings.ToUpper(method))

	if len(t.methods) > 0 {
		for asked := range override.InQuery(target).Methods() {
			methods = appendNew(methods, asked)
		}
	}

	return t.matchMethods(matched, methods, target)
}

// matchMethods is [routes.match] for a request that may have any of these methods.
func (t *routes) matchMethods(matched []*route, methods []string, target string) ([]*route, error) {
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

	for _, path := range paths {
		previous := path
		for c, folded := range fold(path) {
			if c == exactCase || folded != previous || t.differs[c] {
				matched = t.matchReading(matched, t.tables[c], methods, folded)
			}
			previous = folded
		}
	}

	return matched, nil
}

func (t *routes) matchReading(matched []*route, in table, methods []string, path string) []*route {
	for _, method := range methods {
		matched = appendNew(matched, t.find(in, method, path))
		matched = t.matchWithoutFormat(matched, in, method, path)
	}

	return matched
}

// matchWithoutFormat appends the route of /admin for /admin.json, since Rails and
// others take such a suffix for a format. That reading can only ask for more, and
// does not apply to a name that has a route of its own, such as /robots.txt.
func (t *routes) matchWithoutFormat(matched []*route, in table, method, path string) []*route {
	path = strings.TrimSuffix(path, "/")
	nameStart := strings.LastIndexByte(path, '/') + 1

	for end := nameStart + 1; end < len(path) && end <= t.longest; end++ {
		if path[end] != '.' {
			continue
		}

		if r := in.get(path[:end], method); r != nil && !r.isOpen() && in.get(path, method) == nil {
			matched = appendNew(matched, r)
		}
	}

	return matched
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}

	return append(list, item)
}

func (t *routes) open(method, target string) bool {
	if !t.anyOpen {
		return false
	}

	// The raw reading alone rules out most requests, before any work on the rest.
	path, err := rawPath(target)
	if err != nil || !t.find(t.tables[exactCase], method, path).isOpen() {
		return false
	}

	matched, err := t.match(make([]*route, 0, 4), method, target)

	return err == nil && !slices.ContainsFunc(matched, func(r *route) bool { return !r.isOpen() })
}

// MethodMatters reports whether another method would need a higher level than r
// does, on the same path. [Policy.Open] and [Policy.Authorize] read no body. So if
// this is true and the handler lets a field of the body replace the method, ask
// them again with that method.
func (p *Policy) MethodMatters(r *http.Request) bool {
	if len(p.routes.methods) == 0 {
		return false
	}

	// No route names the empty method, so it stands for all the rest.
	everyMethod := append(make([]string, 0, 8), "")
	everyMethod = append(everyMethod, p.routes.methods...)

	return p.routes.strictness(everyMethod, target(r)) > p.routes.strictness([]string{r.Method}, target(r))
}

// strictness is higher the fewer callers may send a request with all of these methods.
func (t *routes) strictness(methods []string, target string) int {
	const open, anyLevel, highestLevel = 0, 1, math.MaxInt

	matched, _ := t.matchMethods(make([]*route, 0, 4), methods, target) // after an error, no method passes
	strictest := open

	for _, r := range matched {
		if r == nil {
			strictest = max(strictest, anyLevel)
		} else if !r.isOpen() {
			strictest = max(strictest, highestLevel-r.needs.rank)
		}
	}

	return strictest
}

// find returns the route with the longest path that covers one reading, or nil.
func (t *routes) find(in table, method, path string) *route {
	end := len(path)
	if end > t.longest {
		end = strings.LastIndexByte(path[:t.longest+1], '/')
	}

	for ; end >= 0; end = strings.LastIndexByte(path[:end], '/') {
		if r := in.get(path[:end], method); r != nil {
			return r
		}
	}

	return nil
}

// get returns the route that has exactly this path and covers the method, or nil.
func (t table) get(path, method string) *route {
	byMethod := t[path]
	if byMethod == nil {
		return nil
	}

	r := byMethod[method]
	if r == nil && method == http.MethodHead {
		r = byMethod[http.MethodGet]
	}

	if r == nil {
		r = byMethod[""]
	}

	return r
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

		return [casings]string{path, lower, lower, lower}
	}

	ascii := []byte(path)
	for i, c := range ascii {
		if 'A' <= c && c <= 'Z' {
			ascii[i] += 'a' - 'A'
		}
	}

	return [casings]string{path, string(ascii), foldUnicode(path), foldUnicode(norm.NFKC.String(path))}
}

// foldUnicode goes through upper case, where ı and ſ meet i and s.
func foldUnicode(path string) string {
	return strings.ToLower(strings.ToUpper(path))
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
