package resolver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/domain"
)

const (
	// queueTimeout is how long a fetch waits for a place.
	queueTimeout = 5 * time.Second
	// stalledAfter is how long a fetch can run before it may lose its place to a host that has fewer.
	stalledAfter = time.Second
)

var (
	errQueueFull    = errors.New("too many fetches are waiting")
	errQueueTimeout = errors.New("too many fetches are under way")
	errDisplaced    = errors.New("its host is slow, and another host needed the place")
)

// queueLimits bound the fetches of one [queue].
type queueLimits struct {
	running          int
	runningPerDomain int
	waiting          int
}

// A queue lets a limited number of fetches run at once. A fetch that runs is said to have a place. The
// queue shares its places fairly among domains, and a domain's places among its hosts, so that an attacker
// whose hosts never answer cannot keep other DIDs from being resolved.
//
// This file does the bookkeeping. The rules for who gets a place are in fairness.go.
type queue struct {
	limits queueLimits

	mu      sync.Mutex
	running []*ticket // oldest first
	waiting []*ticket // oldest first
	domains map[string]*usage
	hosts   map[string]*usage
}

// A job describes a fetch that wants a place.
type job struct {
	host string // with any port
	// hostAnswers means that the host's last fetch got an answer.
	hostAnswers bool
	// retrying means that this fetch has lost a place before.
	retrying bool
	// deadline ends the wait for a place.
	deadline time.Time
	// abort ends the fetch when it loses its place.
	abort context.CancelCauseFunc
}

// A ticket is a job while it is in a queue, waiting or running.
type ticket struct {
	job
	domainUsage *usage
	hostUsage   *usage

	decided    chan error // gets nil when the job has a place, or the reason why it gets none
	stallTimer *time.Timer
	stalled    bool
}

// A usage counts the tickets of one domain or one host.
type usage struct {
	name    string
	running int
	waiting int
	// displaced means that a fetch of this host has lost its place.
	displaced bool
}

func newQueue(limits queueLimits) *queue {
	return &queue{limits: limits, domains: map[string]*usage{}, hosts: map[string]*usage{}}
}

// enter waits for a place. The caller gives the place up with leave.
func (q *queue) enter(ctx context.Context, fetch job) (leave func(), err error) {
	entered := q.add(fetch)

	timeout := time.NewTimer(time.Until(fetch.deadline))
	defer timeout.Stop()

	select {
	case err = <-entered.decided:
	case <-timeout.C:
		err = errQueueTimeout
	case <-ctx.Done():
		err = context.Cause(ctx)
	}

	if err != nil {
		q.leave(entered)
		return nil, err
	}

	return func() { q.leave(entered) }, nil
}

// add makes a waiting ticket for a job, and starts it at once if it can have a place.
func (q *queue) add(fetch job) *ticket {
	owner := domainOf(fetch.host)

	q.mu.Lock()
	defer q.mu.Unlock()

	added := &ticket{
		job:         fetch,
		domainUsage: usageOf(q.domains, owner),
		hostUsage:   usageOf(q.hosts, fetch.host),
		decided:     make(chan error, 1),
	}
	if fetch.retrying {
		added.hostUsage.displaced = true
	}

	q.waiting = append(q.waiting, added)
	added.countWaiting(+1)

	q.dispatch()

	if len(q.waiting) > q.limits.waiting {
		refused := q.chooseRefused()
		q.remove(refused)
		refused.decided <- errQueueFull
	}

	return added
}

// leave removes a ticket, and gives any place that it had to the next fetch.
func (q *queue) leave(leaving *ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()

	q.remove(leaving)
	q.dispatch()
}

// remove takes a ticket out of the queue, if it is still there. The caller holds q.mu.
func (q *queue) remove(removed *ticket) {
	switch {
	case slices.Contains(q.running, removed):
		q.running = without(q.running, removed)
		removed.countRunning(-1)
		removed.stallTimer.Stop()

	case slices.Contains(q.waiting, removed):
		q.waiting = without(q.waiting, removed)
		removed.countWaiting(-1)

	default:
		return
	}

	forgetUnused(q.domains, removed.domainUsage)
	forgetUnused(q.hosts, removed.hostUsage)
}

// dispatch starts every waiting fetch that can have a place. The caller holds q.mu.
func (q *queue) dispatch() {
	for len(q.waiting) > 0 {
		next, displaced := q.chooseNext()
		if next == nil {
			return
		}

		if displaced != nil {
			displaced.hostUsage.displaced = true
			q.remove(displaced)
			displaced.abort(errDisplaced)
		}

		q.start(next)
	}
}

// start gives a waiting ticket a place. The caller holds q.mu.
func (q *queue) start(next *ticket) {
	q.waiting = without(q.waiting, next)
	next.countWaiting(-1)

	q.running = append(q.running, next)
	next.countRunning(+1)

	next.stallTimer = time.AfterFunc(stalledAfter, func() {
		q.mu.Lock()
		defer q.mu.Unlock()

		next.stalled = true
		q.dispatch()
	})

	next.decided <- nil
}

// without deletes a ticket from a list that has it.
func without(tickets []*ticket, removed *ticket) []*ticket {
	i := slices.Index(tickets, removed)

	return slices.Delete(tickets, i, i+1)
}

func (t *ticket) countRunning(change int) {
	t.domainUsage.running += change
	t.hostUsage.running += change
}

func (t *ticket) countWaiting(change int) {
	t.domainUsage.waiting += change
	t.hostUsage.waiting += change
}

// usageOf returns the usage of a domain or a host, and adds it to usages if it is new.
func usageOf(usages map[string]*usage, name string) *usage {
	if usages[name] == nil {
		usages[name] = &usage{name: name}
	}

	return usages[name]
}

func forgetUnused(usages map[string]*usage, counted *usage) {
	if counted.running == 0 && counted.waiting == 0 {
		delete(usages, counted.name)
	}
}

// domainOf returns the name that one owner registered for a host, which may have a port. Limits are counted
// under that name, because its owner can make any number of ports and subdomains for free.
func domainOf(host string) string {
	hostname, _, _ := strings.Cut(host, ":")
	if strings.HasSuffix(hostname, ".localhost") {
		return "localhost"
	}

	return domain.Registrable(hostname)
}
