package policy

import (
	"strings"

	"github.com/didwba/didwba/internal/override"
)

// isOpen reports whether every reading of a request is on an open route.
func (r *routes) isOpen(method, target string) bool {
	if !r.anyOpen {
		return false
	}

	// Most requests are ruled out by the path as written, before any work on other readings.
	path, err := rawPath(target)
	if err != nil || !r.find(r.tables[exactCase], method, path).isOpen() {
		return false
	}

	matched, err := r.match(make([]*route, 0, 4), method, target)
	if err != nil {
		return false
	}

	for _, route := range matched {
		if !route.isOpen() {
			return false
		}
	}

	return true
}

// match appends to matched the route of each reading of a request, with no repeats. A nil
// route stands for the readings that have none. A caller that passes a slice with room for
// a few routes saves an allocation.
func (r *routes) match(matched []*route, method, target string) ([]*route, error) {
	// A server may ignore the method's letter case, or take the method from the query.
	methods := append(make([]string, 0, 4), method)
	methods = appendNew(methods, strings.ToUpper(method))

	if len(r.methods) > 0 {
		for named := range override.InQuery(target).Methods() {
			methods = appendNew(methods, named)
		}
	}

	return r.matchMethods(matched, methods, target)
}

// matchMethods is [routes.match] for a request that may have any of these methods.
func (r *routes) matchMethods(matched []*route, methods []string, target string) ([]*route, error) {
	if r.tables[exactCase] == nil { // The policy has no routes.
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

	for _, reading := range paths {
		matched = r.matchReading(matched, methods, reading)
	}

	return matched, nil
}

// matchReading appends the routes of one reading of a path, for each way to treat letter case.
func (r *routes) matchReading(matched []*route, methods []string, path string) []*route {
	previous := path

	for mode, folded := range foldCase(path) {
		sameAsPreviousMode := mode != exactCase && folded == previous && !r.differs[mode]
		if sameAsPreviousMode {
			continue
		}
		previous = folded

		for _, method := range methods {
			matched = appendNew(matched, r.find(r.tables[mode], method, folded))
			matched = r.matchWithoutFormat(matched, r.tables[mode], method, folded)
		}
	}

	return matched
}

// matchWithoutFormat appends the route of /admin for the path /admin.json, since Rails and
// others take such a suffix for a format. This reading never opens a path, and does not
// apply to a name that has a route of its own, such as /robots.txt.
func (r *routes) matchWithoutFormat(matched []*route, byPath table, method, path string) []*route {
	path = strings.TrimSuffix(path, "/")
	nameStart := strings.LastIndexByte(path, '/') + 1

	for end := nameStart + 1; end < len(path) && end <= r.longestPath; end++ {
		if path[end] != '.' {
			continue
		}

		withoutSuffix := byPath.get(path[:end], method)
		if withoutSuffix.needsLevel() && byPath.get(path, method) == nil {
			matched = appendNew(matched, withoutSuffix)
		}
	}

	return matched
}

// find returns the route with the longest path that covers path, or nil.
func (r *routes) find(byPath table, method, path string) *route {
	// A prefix that is longer than every route's path needs no look-up.
	end := len(path)
	if end > r.longestPath {
		end = strings.LastIndexByte(path[:r.longestPath+1], '/')
	}

	for end >= 0 {
		if found := byPath.get(path[:end], method); found != nil {
			return found
		}

		end = strings.LastIndexByte(path[:end], '/')
	}

	return nil
}
