package resolver

import (
	"context"
	"errors"
	"time"
)

// A pool limits how many fetches of one class run at once.
type pool struct {
	fetches *queue
	// largeReads limits the fetches that read past the size of a small document. A fetch that waits there
	// holds about 200 KiB of buffers, including those of its connection.
	largeReads *queue
}

func newPool() pool {
	return pool{
		fetches:    newQueue(queueLimits{running: 512, runningPerDomain: 128, waiting: 2048}),
		largeReads: newQueue(queueLimits{running: 6, runningPerDomain: 4, waiting: 128}),
	}
}

// An attempt is one try at a fetch.
type attempt struct {
	pool pool
	job  job
}

// A fetchFunc does the network part of a fetch. It is called again if its attempt is displaced.
type fetchFunc func(context.Context, attempt) *Error

// runInPool waits for a place in the pool, and then runs fetch within the fetch timeout. A fetch that
// loses its place to another host waits for a new one. The place is counted against host, and errors
// name address.
func (r *Resolver) runInPool(ctx context.Context, pool pool, host, address string, fetch fetchFunc) *Error {
	queued := job{host: host, deadline: time.Now().Add(queueTimeout)}

	for {
		_, queued.hostAnswers = r.answeringHosts.GetIfPresent(host)

		failure := r.runAttempt(ctx, attempt{pool: pool, job: queued}, address, fetch)
		if failure == nil {
			return nil
		}

		mayRetry := errors.Is(failure, errDisplaced) && time.Now().Before(queued.deadline)
		if !mayRetry {
			return failure
		}
		queued.retrying = true
	}
}

// runAttempt runs fetch once, and records whether the host answered.
func (r *Resolver) runAttempt(ctx context.Context, attempt attempt, address string, fetch fetchFunc) *Error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	attempt.job.abort = abort

	leave, err := attempt.pool.fetches.enter(ctx, attempt.job)
	if err != nil {
		return newError(address, ErrBusy, err)
	}
	defer leave()

	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()

	failure := fetch(ctx, attempt)
	if failure == nil || !failure.temporary() {
		r.answeringHosts.Set(attempt.job.host, struct{}{})
		return failure
	}

	r.answeringHosts.Invalidate(attempt.job.host)

	if errors.Is(context.Cause(ctx), errDisplaced) {
		return newError(address, ErrBusy, errDisplaced)
	}

	return failure
}

// enterLargeRead waits for a place among the large reads. The caller gives the place up with leave.
func (a attempt) enterLargeRead(ctx context.Context) (leave func(), err error) {
	read := a.job
	read.deadline = time.Now().Add(queueTimeout)

	return a.pool.largeReads.enter(ctx, read)
}
