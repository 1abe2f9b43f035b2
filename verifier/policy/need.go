package policy

import (
	"maps"
	"slices"
)

// A Need is what the routes ask of a request, whoever sends it.
type Need struct {
	// Open says that the request needs no caller.
	Open bool
	// Level is the lowest level that may send it. If empty, every level may.
	Level string
	// Path is that of the route which asks for Level, with no final slash.
	Path string
}

// Need returns what the routes ask of a request. The target is as for [Policy.Explain].
// An error means that the request is refused at every level.
func (p *Policy) Need(method, target string) (Need, error) {
	if p.routes.open(method, target) {
		return Need{Open: true}, nil
	}

	matched, err := p.routes.match(nil, method, target)
	if err != nil {
		return Need{}, err
	}

	var strictest *route
	for _, r := range matched {
		if r == nil || r.isOpen() {
			continue
		}
		if strictest == nil || r.needs.rank < strictest.needs.rank {
			strictest = r
		}
	}

	if strictest == nil {
		return Need{}, nil
	}
	return Need{Level: strictest.needs.name, Path: strictest.path}, nil
}

// Levels returns the names of the levels, highest first.
func (p *Policy) Levels() []string {
	names := make([]string, len(p.levels))
	for i, l := range p.levels {
		names[i] = l.name
	}

	return names
}

// Paths returns the paths of the routes, sorted and with no final slash. A path that
// clients must escape is there in both spellings.
func (p *Policy) Paths() []string {
	return slices.Sorted(maps.Keys(p.routes.tables[exactCase]))
}
