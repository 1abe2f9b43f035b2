package webagent

import (
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/verifier/policy"
)

// A clearance orders readers by what they are shown. The policy's lowest level has 1, and
// each level above it one more. A reader is shown the actions that need no more than it has.
type clearance int

const (
	// public is the clearance of a reader who has no level.
	public      clearance = 0
	lowestLevel clearance = 1
)

// A grader finds the clearance that a policy asks for an action.
type grader struct {
	rules   *policy.Policy
	byLevel map[string]clearance
	// nobody is above every level.
	nobody clearance
	// below holds the segments that routes name next, by the start of a path in lower case.
	below map[string][]string
}

func newGrader(rules *policy.Policy) *grader {
	levels := rules.Levels()
	g := &grader{
		rules:   rules,
		byLevel: map[string]clearance{},
		nobody:  clearance(len(levels) + 1),
		below:   map[string][]string{},
	}

	for i, name := range levels {
		g.byLevel[name] = clearance(len(levels) - i)
	}

	for _, path := range rules.Paths() {
		parent := ""
		for _, segment := range strings.Split(path, "/")[1:] {
			g.below[parent] = append(g.below[parent], segment)
			parent += "/" + strings.ToLower(segment)
		}
	}
	for parent, segments := range g.below {
		slices.Sort(segments)
		g.below[parent] = slices.Compact(segments)
	}

	return g
}

// grade returns the clearance that a reader needs to be shown an action.
//
// A path with placeholders can reach several routes. A level is shown the action if it may
// call one of them. The public is shown it only if the lowest level may call them all, since
// /{version}/admin may be nothing but the reserved /v1/admin. A route that reserves one item
// of a collection, as /pets/7 does of /pets/{id}, does not count against that.
func (g *grader) grade(one *action) clearance {
	base := one.server.EscapedPath()
	named := func(parent string) []string { return g.below[strings.ToLower(one.server.Path+parent)] }

	least := g.nobody
	reachesReserved := false
	for sample := range one.Samples(named) {
		needed, route := g.needed(one.Method, base+sample.Target)

		lowers := needed < least
		reserved := !reachesReserved && needed > g.shownToPublic() && !one.NamesItem(depthBelow(one.server, route))
		if !lowers && !reserved || !sample.Possible() {
			continue
		}

		least = min(least, needed)
		reachesReserved = reachesReserved || reserved
	}

	if least > g.shownToPublic() {
		return least
	}
	if reachesReserved {
		return lowestLevel
	}
	return public
}

// shownToPublic is the lowest level's clearance, or if there is no level that of open routes.
func (g *grader) shownToPublic() clearance { return min(lowestLevel, g.nobody-1) }

// needed returns the clearance that a request needs, and the path of the route that asks for it.
func (g *grader) needed(method, target string) (_ clearance, route string) {
	need, err := g.rules.Need(method, target)

	switch {
	case err != nil:
		return g.nobody, ""
	case need.Open:
		return public, ""
	case need.Level == "":
		return lowestLevel, ""
	}
	return g.byLevel[need.Level], need.Path
}

// depthBelow counts the segments that a route has beyond those of the server's path.
func depthBelow(server *url.URL, route string) int {
	return strings.Count(route, "/") - strings.Count(server.Path, "/")
}
