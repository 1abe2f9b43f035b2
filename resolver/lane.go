package resolver

import (
	"context"
	"errors"
	"time"
)

// maxAnsweringHosts bounds the list of hosts whose last fetch got an answer.
const maxAnsweringHosts = 10_000

// A lane bounds one class of fetches. Known DIDs have one, and strangers another.
type lane struct {
	fetches *queue
	// largeReads is for the rest of a large document. A fetch that waits there holds
	// about 200 KiB of buffers, its connection's included.
	largeReads *queue
}

func newLane() lane {
	return lane{
		fetches:    newQueue(queueLimits{running: 512, runningPerDomain: 128, waiting: 2048}),
		largeReads: newQueue(queueLimits{running: 6, runningPerDomain: 4, waiting: 128}),
	}
}

// An attempt is one try at a fetch, which holds a place in a lane.
type attempt struct {
	lane      lane
	applicant applicant
}

// inLane runs fetch, for a URL on host, once it has a place and within the fetch timeout.
// A fetch that is displaced waits for another place, and runs again.
func (r *Resolver) inLane(
	ctx context.Context, lane lane, host, url string, fetch func(context.Context, attempt) *Error,
) *Error {
	try := attempt{lane, applicant{host: host, deadline: time.Now().Add(queueTimeout)}}

	for {
		_, try.applicant.answers = r.answering.GetIfPresent(host)

		err := r.runAttempt(ctx, try, url, fetch)
		if err == nil || !errors.Is(err, errDisplaced) || !time.Now().Before(try.applicant.deadline) {
			return err
		}

		try.applicant.retrying = true
	}
}

func (r *Resolver) runAttempt(
	ctx context.Context, try attempt, url string, fetch func(context.Context, attempt) *Error,
) *Error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	try.applicant.abort = abort

	leave, err := try.lane.fetches.enter(ctx, try.applicant)
	if err != nil {
		return &Error{url, ErrBusy, err}
	}
	defer leave()

	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()

	failure := fetch(ctx, try)

	if failure == nil || !failure.temporary() {
		r.answering.Set(try.applicant.host, struct{}{})
		return failure
	}

	r.answering.Invalidate(try.applicant.host)

	if errors.Is(context.Cause(ctx), errDisplaced) {
		return &Error{url, ErrBusy, errDisplaced}
	}

	return failure
}

// enterLargeRead waits for a turn to read a large document.
func (a attempt) enterLargeRead(ctx context.Context) (leave func(), err error) {
	reader := a.applicant
	reader.deadline = time.Now().Add(queueTimeout)

	return a.lane.largeReads.enter(ctx, reader)
}
