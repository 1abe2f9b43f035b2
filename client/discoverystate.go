package client

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// maxProblems bounds the problems of one discovery.
const maxProblems = 200

// A discovery is the state of one [Client.Discover]: the fetches and the problems that its
// protocols share.
type discovery struct {
	client *Client
	target Target
	// foundByDID is true if the target's DID or handle led to an agent.
	foundByDID bool

	mu       sync.Mutex
	fetches  map[string]*sharedFetch
	problems []Problem
	// responded is true once the site has answered anything.
	responded bool
	// unreachable is the first failure to get any response.
	unreachable error
	// more becomes [Site.More].
	more string
}

// A sharedFetch serves every protocol that asks for the same document in the same way.
type sharedFetch struct {
	done chan struct{}
	doc  *Document
	err  error
}

func (c *Client) newDiscovery(target Target) *discovery {
	return &discovery{client: c, target: target, fetches: map[string]*sharedFetch{}}
}

func (d *discovery) newVisit(protocol string, base *url.URL, named string) *Visit {
	return &Visit{
		Base:      base,
		Calls:     d.client.withCookies(d.client.calls, named),
		Resolver:  d.client.resolver,
		discovery: d,
		protocol:  protocol,
		named:     named,
	}
}

// fetch gets a document once, however many protocols ask for it.
func (d *discovery) fetch(ctx context.Context, request documentRequest) (*Document, error) {
	shared, isFirst := d.joinFetch(request.key())
	if !isFirst {
		<-shared.done
		return shared.doc, shared.err
	}
	defer close(shared.done)

	shared.doc, shared.err = d.client.fetchFullest(ctx, request)

	if failure, ok := errors.AsType[noResponseError](shared.err); ok {
		d.noteUnreachable(failure.cause)
	} else {
		d.noteResponse()
	}

	if shared.doc != nil {
		d.noteMore(shared.doc.more)
	}

	return shared.doc, shared.err
}

// joinFetch returns the fetch with a key. The first caller must carry the fetch out.
func (d *discovery) joinFetch(key string) (shared *sharedFetch, isFirst bool) {
	d.mu.Lock()
	defer d.mu.Unlock()

	if started, ok := d.fetches[key]; ok {
		return started, false
	}

	shared = &sharedFetch{done: make(chan struct{})}
	d.fetches[key] = shared

	return shared, true
}

func (d *discovery) report(problem Problem) {
	d.mu.Lock()
	defer d.mu.Unlock()

	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, problem)
	}
}

func (d *discovery) noteResponse() {
	d.mu.Lock()
	defer d.mu.Unlock()

	d.responded = true
}

func (d *discovery) noteUnreachable(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	if d.unreachable == nil {
		d.unreachable = err
	}
}

func (d *discovery) noteMore(more string) {
	d.mu.Lock()
	defer d.mu.Unlock()

	// The longest note has a cause, and does not depend on which fetch ended first.
	if len(more) > len(d.more) {
		d.more = more
	}
}

// sortedProblems returns each problem once, in a fixed order. A site that never responded has
// none, since the error of the discovery says it all.
func (d *discovery) sortedProblems() []Problem {
	if !d.responded {
		return []Problem{}
	}

	problems := append([]Problem{}, d.problems...)

	// A name that proved to be a handle is not a host, so what that host did is no problem.
	if d.foundByDID && d.target.url != nil {
		problems = slices.DeleteFunc(problems, func(problem Problem) bool {
			return originOf(problem.URL) == d.target.Origin()
		})
	}

	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(
			strings.Compare(a.URL, b.URL),
			strings.Compare(a.Message, b.Message),
			cmp.Compare(a.Code, b.Code),
			strings.Compare(a.Protocol, b.Protocol),
		)
	})

	// Protocols that share a document also report the same fault of it.
	return slices.CompactFunc(problems, func(a, b Problem) bool {
		return a.URL == b.URL && a.Code == b.Code && a.Message == b.Message
	})
}

// result returns the site, and an error if it has no agent.
func (d *discovery) result(ctx context.Context, agents []Agent) (*Site, error) {
	site := &Site{Agents: agents, Problems: d.sortedProblems(), More: d.more}

	switch {
	case len(agents) > 0:
		return site, nil
	case ctx.Err() != nil:
		return site, context.Cause(ctx)
	case !d.responded && d.unreachable != nil:
		return site, d.unreachable
	default:
		return site, ErrNoAgent
	}
}
