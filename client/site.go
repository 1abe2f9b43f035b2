package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	// ErrNoAction is wrapped by the error of [Site.Find] for an id that no action has.
	ErrNoAction = errors.New("no such action")
	// ErrAmbiguousAction is wrapped by its error for an id that several agents of one protocol have.
	ErrAmbiguousAction = errors.New("several agents have that action")
)

// A Site is what a discovery found.
type Site struct {
	Agents   []Agent   `json:"agents"`
	Problems []Problem `json:"problems"`
	// More is set if the site offers signed callers more than was read. It is a sentence for
	// people, with the reason why the rest was not read.
	More string `json:"more,omitempty"`
}

// The drawbacks of an action as the answer to an id. Each outweighs all the later ones together.
const (
	drawbackUnlisted      = 8
	drawbackInexactID     = 4
	drawbackUnavailable   = 2
	drawbackUnknownEffect = 1 // Another protocol may know the effect.
)

// A match is an action that an id may mean.
type match struct {
	agent  *Agent
	action *Action
	// drawbacks is the sum of the match's drawbacks. The lowest is the best.
	drawbacks int
}

// Find returns the action with an id or an alias, in any case. If several protocols offer it
// equally well, the first protocol is taken. Among the agents of one protocol the choice is the
// caller's, so that is an error.
func (s *Site) Find(id string) (*Agent, *Action, error) {
	matches := s.matches(id)
	if len(matches) == 0 {
		return nil, nil, fmt.Errorf("%w, %.100q; there are: %.1000s", ErrNoAction, id, s.someActionIDs())
	}

	best := slices.MinFunc(matches, func(a, b match) int { return a.drawbacks - b.drawbacks })

	for _, other := range matches {
		isRival := other.agent.Protocol == best.agent.Protocol && other.agent.URL != best.agent.URL
		if isRival && other.drawbacks == best.drawbacks {
			return nil, nil, fmt.Errorf("%w; name %s or %s as the target",
				ErrAmbiguousAction, best.agent.URL, other.agent.URL)
		}
	}

	return best.agent, best.action, nil
}

func (s *Site) matches(id string) []match {
	isWanted := func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(id)) }

	var matches []match
	for i := range s.Agents {
		agent := &s.Agents[i]

		for position, action := range agent.allActions() {
			if !isWanted(action.ID) && !slices.ContainsFunc(action.Aliases, isWanted) {
				continue
			}

			found := match{agent: agent, action: action}
			if position >= len(agent.Actions) {
				found.drawbacks += drawbackUnlisted
			}
			if action.ID != id {
				found.drawbacks += drawbackInexactID
			}

			if action.Unavailable != "" {
				found.drawbacks += drawbackUnavailable
			}
			if action.Effect == Unknown {
				found.drawbacks += drawbackUnknownEffect
			}

			matches = append(matches, found)
		}
	}

	return matches
}

// someActionIDs lists the first ids of the site's actions, for a message.
func (s *Site) someActionIDs() string {
	const maxListed = 20

	var ids []string
	for i := range s.Agents {
		for _, action := range s.Agents[i].allActions() {
			if len(ids) < maxListed && !slices.Contains(ids, action.ID) {
				ids = append(ids, action.ID)
			}
		}
	}

	list := strings.Join(ids, ", ")
	if list == "" {
		return "none"
	}

	return list
}

// HasEndpoint reports whether a GET of address could run one of the site's actions.
func (s *Site) HasEndpoint(address string) bool {
	address = withoutQuery(address)

	for _, agent := range s.Agents {
		for _, action := range agent.Actions {
			if withoutQuery(action.Endpoint) == address {
				return true
			}
		}
	}

	return false
}

func withoutQuery(address string) string {
	before, _, _ := strings.Cut(address, "?")

	return before
}
