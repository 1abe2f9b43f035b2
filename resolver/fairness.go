package resolver

import "cmp"

// This file holds the rules by which a queue shares its places:
//
//   - A free place goes to the domain, and then the host, that has the fewest.
//   - The last quarter of the places is kept for hosts that answer, and for a host's first fetch.
//   - If hung hosts take even those places, their stalled fetches are displaced.
//   - If too many fetches wait, the domain and host with the most waiting lose their newest one.
//
// Every function here expects the queue's lock to be held.

// A hostStatus is what is known of a ticket's host. A lower value is better.
type hostStatus int

const (
	hostAnswering hostStatus = iota
	hostUntried
	hostSlow
)

func (t *ticket) hostStatus() hostStatus {
	switch {
	case t.hostAnswers && !t.retrying:
		return hostAnswering
	case t.hostUsage.displaced:
		return hostSlow
	default:
		return hostUntried
	}
}

// chooseNext returns the waiting fetch that runs next, or nil if none can. If that fetch takes the place
// of a stalled one, displaced is the stalled one.
func (q *queue) chooseNext() (next, displaced *ticket) {
	stalled := q.findStalled()

	for _, candidate := range q.waiting {
		if next != nil && compareRunning(candidate, next) >= 0 {
			continue
		}

		domainHasRoom := candidate.mayHavePlace(candidate.domainUsage.running, q.limits.runningPerDomain)
		queueHasRoom := candidate.mayHavePlace(len(q.running), q.limits.running)

		if domainHasRoom && queueHasRoom {
			next = candidate
			displaced = nil

			continue
		}

		victim := stalled.victimFor(candidate, domainHasRoom)
		if victim != nil {
			next = candidate
			displaced = victim
		}
	}

	return next, displaced
}

// chooseRefused returns the fetch to refuse when too many wait. That is the newest fetch of the domain
// and host with the most waiting, so that a flood cannot push other hosts out of the queue.
func (q *queue) chooseRefused() *ticket {
	var refused *ticket

	for _, candidate := range q.waiting {
		if refused == nil || compareWaiting(candidate, refused) >= 0 {
			refused = candidate
		}
	}

	return refused
}

// mayHavePlace reports whether one of limit places is free for t. taken is how many of them are in use.
func (t *ticket) mayHavePlace(taken, limit int) bool {
	status := t.hostStatus()

	isFirstFetch := status == hostUntried && t.hostUsage.running == 0
	if status == hostAnswering || isFirstFetch {
		return taken < limit
	}

	reserved := limit / 4

	return taken < limit-reserved
}

// stalledFetches holds the stalled fetches that are the first to be displaced: those whose domain, and
// then whose host, has the most places.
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

// victimFor returns the stalled fetch that must give its place to candidate, or nil.
func (s stalledFetches) victimFor(candidate *ticket, domainHasRoom bool) *ticket {
	// If slow hosts could displace each other, none of them would ever finish.
	if candidate.hostStatus() == hostSlow {
		return nil
	}

	if domainHasRoom && s.overall != nil && s.overall.domainUsage.yieldsTo(candidate.domainUsage) {
		return s.overall
	}

	inSameDomain := s.byDomain[candidate.domainUsage]
	if inSameDomain != nil && inSameDomain.hostUsage.yieldsTo(candidate.hostUsage) {
		return inSameDomain
	}

	return nil
}

// yieldsTo reports whether u should give up a place because other has none, or at least two fewer.
func (u *usage) yieldsTo(other *usage) bool {
	return other.running == 0 || other.running+1 < u.running
}

// compareRunning orders tickets by their claim to a place, best first.
func compareRunning(a, b *ticket) int {
	return cmp.Or(
		cmp.Compare(a.domainUsage.running, b.domainUsage.running),
		cmp.Compare(a.hostUsage.running, b.hostUsage.running),
		cmp.Compare(a.hostStatus(), b.hostStatus()),
	)
}

// compareWaiting orders tickets by their claim to go on waiting, best first.
func compareWaiting(a, b *ticket) int {
	return cmp.Or(
		cmp.Compare(a.domainUsage.waiting, b.domainUsage.waiting),
		cmp.Compare(a.hostUsage.waiting, b.hostUsage.waiting),
		cmp.Compare(a.hostStatus(), b.hostStatus()),
	)
}
