package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent"
)

// ActionsUnder is [Service.Actions] with each action's Level and Hidden set, so that a caller is shown the operations
// whose routes a policy lets it call. Give the agent the policy's Levels too.
//
// This does not enforce the policy: the route that a call reaches can depend on its arguments. The transport must
// check each request with [policy.Policy.Authorize].
func (s *Service) ActionsUnder(rules *policy.Policy, transport http.RoundTripper) []webagent.Action {
	ranker := newRanker(rules)

	actions := s.Actions(transport)
	for i, offered := range s.offered {
		switch needed := ranker.rankOperation(offered); needed {
		case publicRank:
			// The action is shown to everyone.
		case ranker.nobody:
			actions[i].Hidden = true
		default:
			actions[i].Level = ranker.levelOf[needed]
		}
	}

	return actions
}

// A rank orders readers by what they are shown. The policy's lowest level has rank 1, and each level above it one
// more. A reader is shown the actions that need no higher rank than its own.
type rank int

const (
	// publicRank is that of a reader who has no level.
	publicRank rank = 0
	lowestRank rank = 1
)

// A ranker finds the rank that a policy requires for an operation.
type ranker struct {
	rules   *policy.Policy
	rankOf  map[string]rank
	levelOf map[rank]string
	// nobody is above every level.
	nobody rank
	// nextSegments holds the segments that the policy's routes name next, by the start of a path in lower case.
	nextSegments map[string][]string
}

func newRanker(rules *policy.Policy) *ranker {
	levels := rules.Levels()
	ranker := &ranker{
		rules:        rules,
		rankOf:       map[string]rank{},
		levelOf:      map[rank]string{},
		nobody:       rank(len(levels) + 1),
		nextSegments: indexSegments(rules.Paths()),
	}

	for i, level := range levels {
		levelRank := rank(len(levels) - i)
		ranker.rankOf[level] = levelRank
		ranker.levelOf[levelRank] = level
	}

	return ranker
}

// indexSegments returns the segments that follow each start of some paths: for /a/b and /a/c, "/a" has b and c.
func indexSegments(paths []string) map[string][]string {
	next := map[string][]string{}

	for _, path := range paths {
		parent := ""
		for _, segment := range strings.Split(path, "/")[1:] {
			next[parent] = append(next[parent], segment)
			parent += "/" + strings.ToLower(segment)
		}
	}

	for parent, segments := range next {
		slices.Sort(segments)
		next[parent] = slices.Compact(segments)
	}

	return next
}

// rankOperation returns the rank that a reader needs to be shown an operation.
//
// A path with placeholders can reach several routes. A level is shown the operation if it may call one of them. The
// public is shown it only if the lowest level may call them all, since /{version}/admin may be nothing but the
// reserved /v1/admin. A route that reserves one item of a collection, as /pets/7 does of /pets/{id}, is not counted.
func (r *ranker) rankOperation(offered *operation) rank {
	serverPath := offered.server.EscapedPath()
	namedBelow := func(parent string) []string {
		return r.nextSegments[strings.ToLower(offered.server.Path+parent)]
	}

	lowest := r.nobody
	reachesReserved := false

	for sample := range offered.Samples(namedBelow) {
		needed, route := r.rankRequest(offered.Method, serverPath+sample.Target)

		routeDepth := strings.Count(route, "/") - strings.Count(offered.server.Path, "/")
		isReserved := needed > r.shownToPublic() && !offered.NamesItem(routeDepth)

		// Sample.Possible is slow, so it is asked only about a sample that would change the result.
		changesResult := needed < lowest || (isReserved && !reachesReserved)
		if !changesResult || !sample.Possible() {
			continue
		}

		lowest = min(lowest, needed)
		reachesReserved = reachesReserved || isReserved
	}

	switch {
	case lowest > r.shownToPublic():
		return lowest
	case reachesReserved:
		return lowestRank
	default:
		return publicRank
	}
}

// shownToPublic returns the highest rank whose operations are public. That is the lowest level's rank, or, in a policy
// with no levels, the rank of open routes.
func (r *ranker) shownToPublic() rank {
	if len(r.rankOf) == 0 {
		return publicRank
	}

	return lowestRank
}

// rankRequest returns the rank that a request needs, and the path of the route that requires it.
func (r *ranker) rankRequest(method, target string) (needed rank, route string) {
	need, err := r.rules.Need(method, target)

	switch {
	case err != nil:
		return r.nobody, ""
	case need.Open:
		return publicRank, ""
	case need.Level == "":
		return lowestRank, ""
	default:
		return r.rankOf[need.Level], need.Path
	}
}
