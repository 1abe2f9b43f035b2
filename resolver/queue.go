package resolver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// A fetch waits this long for a place.
	queueTimeout = 5 * time.Second
	// A fetch that has held its place for this long can lose it to a host that has fewer.
	stalledAfter = time.Second
)

var (
	errQueueFull    = errors.New("too many fetches are waiting")
	errQueueTimeout = errors.New("too many fetches are under way")
	errDisplaced    = errors.New("its host is slow, and another host needed the place")
)

// queueLimits bound the fetches of one [queue].
type queueLimits struct {
	running, runningPerDomain, waiting int
}

// A queue shares the places for fetches among domains, and a domain's places among its hosts.
//
// A free place goes to whoever has the fewest. The last quarter of the places is kept for hosts
// that answer, and for a host's first fetch. If hung hosts take even those, they are displaced.
type queue struct {
	limits queueLimits

	mu               sync.Mutex
	running, waiting []*ticket // oldest first
	domains, hosts   map[string]*usage
}

// A usage counts the tickets of one domain or host.
type usage struct {
	name             string
	running, waiting int
	// displaced means that a host has lost a place.
	displaced bool
}

// An applicant describes a fetch that wants a place.
type applicant struct {
	host string // with any port
	// answers means that the host's last fetch got an answer.
	answers bool
	// retrying means that this fetch was displaced.
	retrying bool
	// deadline ends the wait.
	deadline time.Time
	// abort ends the fetch when it is displaced.
	abort context.CancelCauseFunc
}

// A ticket is an applicant that waits or runs.
type ticket struct {
	applicant
	domainUsage, hostUsage *usage

	decided chan error // gets nil for a place, or why there is none
	stall   *time.Timer
	stalled bool
}

// A standing is what is known of a ticket's host, best first.
type standing int

const (
	answering standing = iota
	untried
	slow
)

func (t *ticket) standing() standing {
	switch {
	case t.answers && !t.retrying:
		return answering
	case t.hostUsage.displaced:
		return slow
	}

	return untried
}

func newQueue(limits queueLimits) *queue {
	return &queue{limits: limits, domains: map[string]*usage{}, hosts: map[string]*usage{}}
}

// enter waits for a place. The caller gives it up with leave.
func (q *queue) enter(ctx context.Context, fetch applicant) (leave func(), err error) {
	entered := q.add(fetch)
	leave = func() {
		q.mu.Lock()
		defer q.mu.Unlock()

		q.remove(entered)
		q.dispatch()
	}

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
		leave()
		return nil, err
	}

	return leave, nil
}

func (q *queue) add(fetch applicant) *ticket {
	domain := domainOf(fetch.host)

	q.mu.Lock()
	defer q.mu.Unlock()

	added := &ticket{
		applicant:   fetch,
		domainUsage: usageOf(q.domains, domain),
		hostUsage:   usageOf(q.hosts, fetch.host),
		decided:     make(chan error, 1),
	}
	if fetch.retrying {
		added.hostUsage.displaced = true
	}

	q.waiting = append(q.waiting, added)
	added.count(0, +1)

	q.dispatch()

	if len(q.waiting) > q.limits.waiting {
		q.refuseOne()
	}

	return added
}

func usageOf(usages map[string]*usage, name string) *usage {
	if usages[name] == nil {
		usages[name] = &usage{name: name}
	}

	return usages[name]
}

func (t *ticket) count(running, waiting int) {
	t.domainUsage.running += running
	t.domainUsage.waiting += waiting
	t.hostUsage.running += running
	t.hostUsage.waiting += waiting
}

// remove takes a ticket out of the queue, if it is still there.
func (q *queue) remove(removed *ticket) {
	if i := slices.Index(q.running, removed); i >= 0 {
		q.running = slices.Delete(q.running, i, i+1)
		removed.count(-1, 0)
		removed.stall.Stop()
	} else if i := slices.Index(q.waiting, removed); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		removed.count(0, -1)
	} else {
		return
	}

	forgetUnused(q.domains, removed.domainUsage)
	forgetUnused(q.hosts, removed.hostUsage)
}

func forgetUnused(usages map[string]*usage, used *usage) {
	if used.running == 0 && used.waiting == 0 {
		delete(usages, used.name)
	}
}

// refuseOne shortens the longest line, so that a flood cannot keep others from even waiting.
func (q *queue) refuseOne() {
	var refused *ticket
	for _, candidate := range q.waiting {
		if refused == nil || compareWaiting(candidate, refused) >= 0 {
			refused = candidate
		}
	}

	q.remove(refused)
	refused.decided <- errQueueFull
}

// dispatch starts every waiting fetch that can have a place.
func (q *queue) dispatch() {
	for len(q.waiting) > 0 {
		next, displaced := q.choose()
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

func (q *queue) start(next *ticket) {
	i := slices.Index(q.waiting, next)
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.running = append(q.running, next)
	next.count(+1, -1)

	next.stall = time.AfterFunc(stalledAfter, func() {
		q.mu.Lock()
		defer q.mu.Unlock()

		next.stalled = true
		q.dispatch()
	})

	next.decided <- nil
}

// choose returns the waiting fetch that goes next, if any can, and the one that must make way for it.
func (q *queue) choose() (next, displaced *ticket) {
	stalled := q.findStalled()

	for _, candidate := range q.waiting {
		if next != nil && compareRunning(candidate, next) >= 0 {
			continue
		}

		domainHasRoom := candidate.fits(candidate.domainUsage.running, q.limits.runningPerDomain)
		if domainHasRoom && candidate.fits(len(q.running), q.limits.running) {
			next = candidate
			displaced = nil
		} else if victim := stalled.victimOf(candidate, domainHasRoom); victim != nil {
			next = candidate
			displaced = victim
		}
	}

	return next, displaced
}

// fits reports whether t may have one of limit places, when some are taken.
func (t *ticket) fits(taken, limit int) bool {
	if t.standing() == answering || t.standing() == untried && t.hostUsage.running == 0 {
		return taken < limit
	}

	return taken < limit-limit/4
}

// stalledFetches holds the stalled fetches that are first to be displaced: those whose
// domain, and then whose host, has the most places.
type stalledFetches struct {
	overall  *ticket
	byDomain map[*usage]*ticket
}

func (q *queue) findStalled() stalledFetches {
	found := stalledFetches{byDomain: map[*usage]*ticket{}}

	for _, running := range q.running {
		if !running.stalled {
			continue
		}

		if found.overall == nil || compareRunning(running, found.overall) > 0 {
			found.overall = running
		}

		inDomain := found.byDomain[running.domainUsage]
		if inDomain == nil || compareRunning(running, inDomain) > 0 {
			found.byDomain[running.domainUsage] = running
		}
	}

	return found
}

// victimOf returns the fetch that must give its place to candidate, or nil.
func (s stalledFetches) victimOf(candidate *ticket, domainHasRoom bool) *ticket {
	// Otherwise slow hosts would keep each other from ever finishing.
	if candidate.standing() == slow {
		return nil
	}

	if domainHasRoom && s.overall != nil && s.overall.domainUsage.yieldsTo(candidate.domainUsage) {
		return s.overall
	}

	sibling := s.byDomain[candidate.domainUsage]
	if sibling != nil && sibling.hostUsage.yieldsTo(candidate.hostUsage) {
		return sibling
	}

	return nil
}

// yieldsTo reports whether a place is better spent on other: it has none, or clearly fewer.
func (u *usage) yieldsTo(other *usage) bool {
	return other.running == 0 || other.running+1 < u.running
}

// compareRunning puts first the ticket with the better claim to a place.
func compareRunning(a, b *ticket) int {
	return cmp.Or(
		cmp.Compare(a.domainUsage.running, b.domainUsage.running),
		cmp.Compare(a.hostUsage.running, b.hostUsage.running),
		cmp.Compare(a.standing(), b.standing()),
	)
}

// compareWaiting puts first the ticket with the better claim to go on waiting.
func compareWaiting(a, b *ticket) int {
	return cmp.Or(
		cmp.Compare(a.domainUsage.waiting, b.domainUsage.waiting),
		cmp.Compare(a.hostUsage.waiting, b.hostUsage.waiting),
		cmp.Compare(a.standing(), b.standing()),
	)
}
