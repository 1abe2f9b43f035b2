// Package client finds what a site offers to agents, and calls it, whichever
// protocol the site speaks.
//
// Call [New] with the packages below this one that you want, then
// [Client.Discover] and [Action.Call]. They know nothing of keys: give them an
// [http.Client] that signs. A link or a redirect from one origin to another gets
// no credential. All text that a site wrote is untrusted data.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/resolver"
)

// A Protocol is one way for a site to describe itself. Its methods report faults
// through the [Visit], so that a broken document hides no other.
type Protocol interface {
	// Name is the value of [Agent.Protocol].
	Name() string
	// Probe looks at the protocol's usual places on a site, all at once.
	Probe(context.Context, *Visit) []Agent
	// Read returns nothing, and reports nothing, for another protocol's document.
	Read(context.Context, *Visit, *Document) []Agent
}

// A Resolver returns the checked document of a DID, for the proofs on descriptions.
type Resolver interface {
	Resolve(context.Context, did.DID) (*did.Document, error)
}

// Config describes a [Client]. HTTP and Protocols are required.
type Config struct {
	// HTTP fetches descriptions. Its transport decides which addresses a site's links may
	// reach: with that of signer.NewClient, those to another origin reach only public ones.
	HTTP *http.Client
	// Calls runs actions, and reads the descriptions of a site that offers more to
	// callers who sign. The default is HTTP.
	Calls     *http.Client
	Protocols []Protocol
	// Resolver defaults to [resolver.New] with a zero config.
	Resolver Resolver
}

// A Client discovers sites. It caches descriptions as HTTP allows, and is safe
// for concurrent use.
type Client struct {
	config    Config
	documents *http.Client
	// signedDocuments is nil if it would be the same as documents.
	signedDocuments *http.Client
	cache           cache
}

// New returns a client.
func New(c Config) (*Client, error) {
	if c.HTTP == nil || len(c.Protocols) == 0 {
		return nil, errors.New("client: HTTP and Protocols are required")
	}

	c.Calls = cmp.Or(c.Calls, c.HTTP)
	if c.Resolver == nil {
		c.Resolver = resolver.New(resolver.Config{})
	}

	client := &Client{config: c, documents: crossorigin.Enforce(c.HTTP)}
	if c.Calls != c.HTTP {
		client.signedDocuments = crossorigin.Enforce(c.Calls)
	}

	return client, nil
}

// A Site is what a discovery found.
type Site struct {
	Agents   []Agent   `json:"agents"`
	Problems []Problem `json:"problems"`
	// More is set if the site offers signed callers more than was read. It says so, with any cause.
	More string `json:"more,omitempty"`
}

// Errors of [Client.Discover] and [Site.Find].
var (
	ErrNoAgent         = errors.New("no agent was found")
	ErrNoAction        = errors.New("no such action")
	ErrAmbiguousAction = errors.New("several agents have that action")
)

// Discover tries every protocol at once. The site is never nil, so its problems
// can explain an error: [ErrNoAgent], or why the site could not be reached.
func (c *Client) Discover(ctx context.Context, t Target) (*Site, error) {
	s := &survey{Client: c, target: t, fetches: map[string]*fetch{}}
	site := &Site{Agents: []Agent{}}

	// A name such as alice.example.com may be a host or a handle.
	var named []Agent
	var naming sync.WaitGroup

	if !t.did.IsZero() || !t.handle.IsZero() {
		naming.Go(func() { named = s.byName(ctx) })
	}
	if t.url != nil {
		site.Agents = append(site.Agents, s.byURL(ctx)...)
	}
	naming.Wait()

	for _, agent := range named {
		same := func(other Agent) bool { return other.Protocol == agent.Protocol && other.URL == agent.URL }
		if !slices.ContainsFunc(site.Agents, same) {
			site.Agents = append(site.Agents, agent)
		}
	}

	problems, unreachable := s.outcome(len(named) > 0)
	site.Problems = problems
	site.More = s.more

	if len(site.Agents) == 0 {
		return site, cmp.Or(context.Cause(ctx), unreachable, ErrNoAgent)
	}

	return site, nil
}

// Find returns the action with an id. Of several protocols the first is taken,
// but among one protocol's agents the choice is the caller's.
func (s *Site) Find(id string) (*Agent, *Action, error) {
	type match struct {
		agent  *Agent
		action *Action
		rank   int
	}
	var matches []match
	var ids []string
	for i := range s.Agents {
		for j, action := range s.Agents[i].all() {
			m := match{agent: &s.Agents[i], action: action}
			if j >= len(m.agent.Actions) {
				m.rank += 8
			}
			same := func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(id)) }
			if m.action.ID != id {
				m.rank += 4
			}
			if m.action.Unavailable != "" {
				m.rank += 2
			}
			if m.action.Effect == Unknown { // another protocol may know
				m.rank++
			}
			if same(m.action.ID) || slices.ContainsFunc(m.action.Aliases, same) {
				matches = append(matches, m)
			} else if len(ids) < 20 && !slices.Contains(ids, m.action.ID) {
				ids = append(ids, m.action.ID)
			}
		}
	}
	if matches == nil {
		return nil, nil, fmt.Errorf("%w, %.100q; there are: %.1000s", ErrNoAction, id, cmp.Or(strings.Join(ids, ", "), "none"))
	}
	best := slices.MinFunc(matches, func(a, b match) int { return a.rank - b.rank })
	for _, m := range matches {
		if m.rank == best.rank && m.agent.Protocol == best.agent.Protocol && m.agent.URL != best.agent.URL {
			return nil, nil, fmt.Errorf("%w; name %s or %s as the target", ErrAmbiguousAction, best.agent.URL, m.agent.URL)
		}
	}
	return best.agent, best.action, nil
}
