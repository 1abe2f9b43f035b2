package policy

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/didwba/didwba/internal/override"
)

// A route says what the requests at and below a path need. Where requests are matched,
// a nil route stands for a path that no route covers, which any level may use.
type route struct {
	path    string   // decoded and with no final slash, so the root is ""
	methods []string // nil for all methods
	needs   *level   // nil if the route is open
	line    int
}

// String returns the route in a form such as "GET,POST /orders".
func (r *route) String() string {
	methods := strings.Join(r.methods, ",")
	path := "/" + strings.TrimPrefix(r.path, "/")

	return strings.TrimSpace(methods + " " + path)
}

func (r *route) isOpen() bool {
	return r != nil && r.needs == nil
}

func (r *route) needsLevel() bool {
	return r != nil && r.needs != nil
}

// parseRoutePath refuses a path that would match no request, and so would guard nothing.
func parseRoutePath(text string) (string, error) {
	if !strings.HasPrefix(text, "/") {
		return "", errors.New("a path starts with a slash")
	}
	if strings.ContainsAny(text, "*{}") || strings.Contains(text, "/:") {
		return "", errors.New("a path has no wildcards or placeholders: it covers everything below it")
	}

	path, err := url.PathUnescape(text)

	hasEscapedSlash := strings.Count(path, "/") != strings.Count(text, "/")
	if err != nil || !utf8.ValidString(path) || !hasPlainPunctuation(path) || hasEscapedSlash {
		return "", errors.New(`a path has no query, empty or dot segment, escaped slash, or any of \ ; # %`)
	}

	return strings.TrimSuffix(path, "/"), nil
}

// parseMethod accepts known methods only, since a misspelt one would guard nothing.
func parseMethod(text string) (string, error) {
	method := strings.ToUpper(text)
	if !override.Known(method) {
		return "", errors.New("not an HTTP method: write a list such as [GET, POST], or leave methods out for all")
	}

	return method, nil
}

// routes holds all routes of a policy.
type routes struct {
	// tables has the routes once for each way in which a server may treat letter case.
	tables [caseModes]table
	// differs reports for each table whether it differs from the table before it.
	differs [caseModes]bool

	longestPath int      // the length of the longest path in any table
	methods     []string // every method that some route names
	anyOpen     bool
}

// add returns an error if the route repeats another, or cannot safely be open.
func (r *routes) add(added *route) error {
	if added.isOpen() && !isPlain(added.path) {
		return fmt.Errorf("the route %s cannot be open: its path has a character that some servers "+
			"take for a dot, a slash or other punctuation; open a folder above it, or rename it", added)
	}

	if r.tables[exactCase] == nil {
		r.tables = [caseModes]table{{}, {}, {}, {}}
	}

	for _, spelling := range []string{added.path, escape(added.path)} {
		if err := r.addSpelling(spelling, added); err != nil {
			return err
		}
	}

	for _, method := range added.methods {
		r.methods = appendNew(r.methods, method)
	}

	if added.isOpen() {
		r.anyOpen = true
	}

	return nil
}

// addSpelling enters a route into every table, under one spelling of its path.
func (r *routes) addSpelling(path string, added *route) error {
	previous := path

	for mode, folded := range foldCase(path) {
		if err := r.tables[mode].add(folded, added); err != nil {
			return err
		}

		r.longestPath = max(r.longestPath, len(folded))
		if folded != previous {
			r.differs[mode] = true
		}
		previous = folded
	}

	return nil
}

// anyMethod is the method under which a [table] keeps a route for all methods.
const anyMethod = ""

// A table holds routes by path, and then by method.
type table map[string]map[string]*route

func (t table) add(path string, added *route) error {
	methods := added.methods
	if methods == nil {
		methods = []string{anyMethod}
	}

	if t[path] == nil {
		t[path] = map[string]*route{}
	}

	for _, method := range methods {
		other := t[path][method]
		if other != nil && other != added {
			return fmt.Errorf("the route %s repeats %s of line %d", added, other, other.line)
		}

		t[path][method] = added
	}

	return nil
}

// get returns the route that has exactly this path and covers the method, or nil.
func (t table) get(path, method string) *route {
	byMethod := t[path]
	if byMethod == nil {
		return nil
	}

	found := byMethod[method]
	if found == nil && method == http.MethodHead {
		found = byMethod[http.MethodGet]
	}
	if found == nil {
		found = byMethod[anyMethod]
	}

	return found
}

// escape spells a route's path as clients send it.
func escape(path string) string {
	var out strings.Builder

	for _, char := range []byte(path) {
		if char <= ' ' || char > '~' {
			fmt.Fprintf(&out, "%%%02X", char)
		} else {
			out.WriteByte(char)
		}
	}

	return out.String()
}

// appendNew appends item, unless list has it already.
func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}

	return append(list, item)
}
