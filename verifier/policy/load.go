package policy

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier"
)

const (
	maxLevels    = 1000
	maxLevelName = 64
)

// load fills in a new policy from the file, and from the rest of c.
func (p *Policy) load(c Config) error {
	root, err := parseYAML(c.File)
	if err != nil {
		return err
	}
	r := new(reader)
	top := r.members(root, "the policy", "version", "levels", "deny", "quotas", "routes", "follow_successors")
	if n := top["version"]; n != nil && r.text(n, "version") != "1" {
		r.failf(n, "version must be 1")
	}
	inFile := top["follow_successors"] != nil && parsed(r, top["follow_successors"], "follow_successors", parseBool)
	if inFile || c.FollowSuccessors {
		p.lineage = &lineage{c.Resolver, map[string][]predecessor{}}
		if c.Resolver == nil {
			p.lineage.follower = resolver.New(resolver.Config{})
		}
	}
	defaults := r.rates(top["quotas"], rates{}, "did", "domain")
	if c.Quota != (verifier.Rate{}) {
		defaults.perDID = c.Quota
	}
	for _, n := range r.list(top["levels"], "levels") {
		p.loadLevel(r, n, defaults)
	}
	if err := p.allow(c.Allow, defaults); err != nil {
		return err
	}
	r.patterns(r.members(top["deny"], "deny", "dids", "domains"), func(_ *yaml.Node, k key, e *entry) {
		p.denied.deny(k, e)
	})
	for _, n := range r.list(top["routes"], "routes") {
		p.loadRoute(r, n)
	}
	return r.err
}

func (p *Policy) allow(patterns []string, defaults rates) error {
	l := p.level(defaultLevel)
	if l == nil && len(patterns) > 0 {
		l = p.addLevel(defaultLevel, defaults)
	}
	for _, text := range patterns {
		text = strings.TrimSpace(text)
		k, err := parseDIDPattern(text)
		if err != nil {
			return fmt.Errorf("the allow pattern %.100q: %w", text, err)
		}
		p.list(k, &entry{text: text, level: l})
	}
	return nil
}

// list allows a pattern, and returns the first entry for it.
func (p *Policy) list(k key, e *entry) *entry {
	first := p.allowed.add(k, e)
	if first == e {
		p.lineage.add(k, e)
	}
	return first
}

func (p *Policy) loadLevel(r *reader, n *yaml.Node, defaults rates) {
	m := r.members(n, "a level", "name", "dids", "domains", "quotas")
	if m["name"] == nil {
		r.failf(n, "a level needs a name")
		return
	}
	name := parsed(r, m["name"], "the level name", parseLevelName)
	if p.level(name) != nil {
		r.failf(m["name"], "there is already a level named %s", name)
	} else if len(p.levels) == maxLevels {
		r.failf(n, "more than %d levels", maxLevels)
	}
	l := p.addLevel(name, r.rates(m["quotas"], defaults, "did", "domain", "level"))
	r.patterns(m, func(n *yaml.Node, k key, e *entry) {
		e.level = l
		if first := p.list(k, e); first.level != l {
			r.failf(n, "%s is already in the level %s, on line %d", e.text, first.level.name, first.line)
		}
	})
}

func (p *Policy) loadRoute(r *reader, n *yaml.Node) {
	m := r.members(n, "a route", "path", "methods", "level", "open")
	if m["path"] == nil {
		r.failf(n, "a route needs a path")
		return
	}
	route := &route{path: parsed(r, m["path"], "the path", parseRoutePath), line: n.Line}
	for _, n := range r.list(m["methods"], "methods") {
		route.methods = append(route.methods, parsed(r, n, "the method", parseMethod))
	}
	if m["methods"] != nil && route.methods == nil {
		r.failf(m["methods"], "methods is empty: leave it out for all methods")
	}
	if m["level"] != nil {
		route.needs = parsed(r, m["level"], "the level", p.parseLevel)
	}
	if open := m["open"] != nil && parsed(r, m["open"], "open", parseBool); open == (m["level"] != nil) {
		r.failf(n, "a route needs either level: NAME or open: true, and not both")
	}
	if err := p.routes.add(route); err != nil {
		r.failf(n, "%w", err)
	}
}

// patterns calls add for each pattern in the members dids and domains.
func (r *reader) patterns(m map[string]*yaml.Node, add func(*yaml.Node, key, *entry)) {
	each := func(member string, parse func(string) (key, error)) {
		for _, n := range r.list(m[member], member) {
			if k := parsed(r, n, "the pattern", parse); r.err == nil {
				add(n, k, &entry{text: r.text(n, "the pattern"), line: n.Line})
			}
		}
	}
	each("dids", parseDIDPattern)
	each("domains", parseDomainPattern)
}

// rates returns the defaults with what n overrides.
func (r *reader) rates(n *yaml.Node, defaults rates, known ...string) rates {
	m := r.members(n, "quotas", known...)
	override := func(member string, rate verifier.Rate) verifier.Rate {
		if m[member] == nil {
			return rate
		}
		text := r.text(m[member], "the quota")
		rate, err := verifier.ParseRate(text)
		if err != nil && !strings.EqualFold(text, "none") {
			r.failf(m[member], "%w, or none", err)
		}
		return rate
	}
	return rates{override("did", defaults.perDID), override("domain", defaults.perDomain), override("level", defaults.perLevel)}
}

// parseLevelName keeps to what is safe in a header, a log and a metric's label.
func parseLevelName(text string) (string, error) {
	name := strings.ToLower(text)
	if len(name) > maxLevelName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return "", fmt.Errorf("want at most %d ASCII letters, digits, - and _", maxLevelName)
	}
	return name, nil
}

func (p *Policy) parseLevel(text string) (*level, error) {
	if l := p.level(strings.ToLower(text)); l != nil {
		return l, nil
	}
	return nil, errors.New("levels has none of that name")
}

func parseBool(text string) (bool, error) {
	if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		return false, errors.New("want true or false")
	}
	return strings.EqualFold(text, "true"), nil
}
