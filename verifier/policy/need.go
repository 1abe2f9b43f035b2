package policy

import (
	"maps"
	"math"
	"net/http"
	"slices"
)

// A Need is what the routes require of a request, whoever sends it.
type Need struct {
	// Open reports that the request needs no caller.
	Open bool
	// Level is the lowest level that may send the request. If it is empty, every level may.
	Level string
	// Path is the path of the route that requires Level, with no final slash.
	Path string
}

// Need returns what the routes require of a request. The target is as for [Policy.Explain].
// An error means that the request is refused at every level.
func (p *Policy) Need(method, target string) (Need, error) {
	if p.routes.isOpen(method, target) {
		return Need{Open: true}, nil
	}

	matched, err := p.routes.match(nil, method, target)
	if err != nil {
		return Need{}, err
	}

	var strictest *route
	for _, route := range matched {
		if !route.needsLevel() {
			continue
		}
		if strictest == nil || route.needs.outranks(strictest.needs) {
			strictest = route
		}
	}

	if strictest == nil {
		return Need{}, nil
	}

	return Need{Level: strictest.needs.name, Path: strictest.path}, nil
}

// Paths returns the paths of the routes, sorted and with no final slash. A path that
// clients must escape is listed in both spellings.
func (p *Policy) Paths() []string {
	return slices.Sorted(maps.Keys(p.routes.tables[exactCase]))
}

// MethodMatters reports whether another method would need a higher level than r
// does, on the same path. [Policy.Open] and [Policy.Authorize] read no body. So if
// this is true and the handler lets a field of the body replace the method, ask
// them again with that method.
func (p *Policy) MethodMatters(r *http.Request) bool {
	if len(p.routes.methods) == 0 {
		return false
	}

	// Here anyMethod stands for all the methods that no route names.
	everyMethod := append(make([]string, 0, 8), anyMethod)
	everyMethod = append(everyMethod, p.routes.methods...)

	target := targetOf(r)

	return p.routes.strictness(everyMethod, target) > p.routes.strictness([]string{r.Method}, target)
}

// strictness returns a number that is higher the fewer callers may send a request that
// has all of these methods.
func (r *routes) strictness(methods []string, target string) int {
	const (
		open         = 0
		anyLevel     = 1
		highestLevel = math.MaxInt
	)

	// A target that gives an error is refused with every method, so the methods do not differ.
	matched, _ := r.matchMethods(make([]*route, 0, 4), methods, target)

	strictest := open
	for _, route := range matched {
		switch {
		case route == nil:
			strictest = max(strictest, anyLevel)
		case route.needsLevel():
			strictest = max(strictest, highestLevel-route.needs.rank)
		}
	}

	return strictest
}
