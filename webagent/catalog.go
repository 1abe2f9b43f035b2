package webagent

import (
	"context"
	"log/slog"
	"slices"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/verifier/policy"
)

// pageCacheSize bounds the bytes of the pages that are kept written. A policy can have a
// thousand levels, so a level's page is written only when it is asked for.
const pageCacheSize = 128 << 20

// A Catalog is an agent under one policy: which actions each caller is shown. It is safe for
// concurrent use.
type Catalog struct {
	agent *Agent
	rules *policy.Policy
	// needs holds the clearance of each action that is not public.
	needs map[*action]clearance
	// byLevel holds each level's clearance. Levels that are shown the same actions have the same.
	byLevel map[string]clearance
	// more says that some level is shown more than the public.
	more bool

	pages *otter.Cache[pageKey, *page]
	// signed holds the signed copies that match the public descriptions, by path.
	signed map[string]*page
}

// A pageKey is all that a page depends on.
type pageKey struct {
	path      string
	clearance clearance
	saysMore  bool
}

func weighPage(_ pageKey, p *page) uint32 {
	return uint32(min(len(p.body), pageCacheSize)) //nolint:gosec // the limit fits
}

// Catalog returns what the agent shows under a policy. With none, every action is public.
func (a *Agent) Catalog(rules *policy.Policy) *Catalog {
	c := &Catalog{
		agent:   a,
		rules:   rules,
		needs:   map[*action]clearance{},
		byLevel: map[string]clearance{},
		signed:  map[string]*page{},
		pages: otter.Must(&otter.Options[pageKey, *page]{
			MaximumWeight: pageCacheSize,
			Weigher:       weighPage,
		}),
	}

	if rules != nil {
		c.grade(newGrader(rules))
	}
	return c
}

func (c *Catalog) grade(g *grader) {
	inUse := make([]bool, g.nobody+1)
	inUse[public] = true

	for _, one := range c.agent.actions {
		needed := g.grade(one)
		if needed != public {
			c.needs[one] = needed
			inUse[needed] = true
			c.more = c.more || needed != g.nobody
		}
	}

	for level, has := range g.byLevel {
		for !inUse[has] {
			has--
		}
		c.byLevel[level] = has
	}
}

// Current returns the catalog of the policy that is in force, with the signed copies of
// [Agent.UseSigned]. It makes a new one only after the policy has been replaced.
func (a *Agent) Current(inForce func() *policy.Policy, log *slog.Logger) *Catalog {
	if c := a.current.Load(); c != nil && c.rules == inForce() {
		return c
	}

	a.replacing.Lock()
	defer a.replacing.Unlock()

	rules := inForce()
	if c := a.current.Load(); c != nil && c.rules == rules {
		return c
	}

	c := a.Catalog(rules)
	if err := c.adoptSigned(); err != nil {
		log.Warn("serving descriptions unsigned; run 'didwba describe --identity NAME' with this gateway's "+
			"--policy and --allow, and then send SIGHUP", "cause", err)
	}

	a.current.Store(c)
	return c
}

// Counts returns how many actions are public, and how many there are.
func (c *Catalog) Counts() (shown, all int) {
	return len(c.agent.actions) - len(c.needs), len(c.agent.actions)
}

// shows reports whether an action is shown to a level. One that the policy lacks is the public.
func (c *Catalog) shows(level string, one *action) bool { return c.needs[one] <= c.byLevel[level] }

func (c *Catalog) view(has clearance, saysMore bool) view {
	hidden := func(one *action) bool { return c.needs[one] > has }

	return view{Agent: c.agent, shown: slices.DeleteFunc(slices.Clone(c.agent.actions), hidden), saysMore: saysMore}
}

func (c *Catalog) publicKey(path string) pageKey { return pageKey{path, public, c.more} }

func (c *Catalog) page(key pageKey) *page {
	write := func(context.Context, pageKey) (*page, error) {
		return c.view(key.clearance, key.saysMore).page(key.path), nil
	}

	// Writing does no I/O, and cannot fail.
	p, _ := c.pages.Get(context.Background(), key, otter.LoaderFunc[pageKey, *page](write))
	return p
}
