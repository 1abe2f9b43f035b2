package redisstore

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// checkInterval is the pause between two checks. It must be well below recoveryTime.
	checkInterval = 200 * time.Millisecond
	// redialInterval is the shortest time for which a client is kept.
	redialInterval = time.Second
	// startupGrace is how long [New] waits for a Redis that is starting at the same time.
	startupGrace = 2 * time.Second
)

// watch keeps the store connected to a Redis that takes writes, until ctx ends. It also
// notices a loss while no requests arrive, so that the next signature is dated after the loss.
//
// It sends one result to firstCheck, once Redis has been reached or startupGrace is over.
func (s *Store) watch(ctx context.Context, firstCheck chan<- error) {
	defer s.replaceConnection(&connection{err: errClosed})

	state := watcher{store: s}
	graceEnds := time.Now().Add(startupGrace)

	for {
		err := state.check(ctx)
		state.recordResult(ctx, err)

		_, unreachable := errors.AsType[*net.OpError](err)
		mayBeStarting := unreachable && !time.Now().After(graceEnds)
		if firstCheck != nil && !mayBeStarting {
			firstCheck <- err
			firstCheck = nil
		}

		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
	}
}

// A watcher holds the state that [Store.watch] keeps from one check to the next.
type watcher struct {
	store     *Store
	dialledAt time.Time // zero until there is a client
	failing   bool
}

// check checks Redis, with a new client if the last check failed. A client reconnects by
// itself only when its connection breaks, and the connection to a demoted primary does not.
func (w *watcher) check(ctx context.Context) error {
	mustRedial := w.failing && time.Since(w.dialledAt) >= redialInterval
	if w.dialledAt.IsZero() || mustRedial {
		w.dial(ctx)
	}

	return w.store.checkAndRestore(ctx)
}

// dial gives the store a new client. If dialling fails, an old client stays, since it may
// still work.
func (w *watcher) dial(ctx context.Context) {
	isFirst := w.dialledAt.IsZero()

	client, err := valkey.NewClient(w.store.options)
	if err != nil {
		if isFirst {
			w.store.replaceConnection(&connection{err: withoutArguments(err)})
		}

		return
	}

	w.store.replaceConnection(&connection{client: client})
	w.dialledAt = time.Now()

	if isFirst {
		w.store.warnOfUnsafeSettings(ctx, client)
	}
}

// recordResult notes the result of a check, and logs when Redis starts or stops failing.
func (w *watcher) recordResult(ctx context.Context, err error) {
	_, recovering := errors.AsType[*recoveringError](err)

	wasFailing := w.failing
	w.failing = err != nil && !recovering
	if w.failing == wasFailing || ctx.Err() != nil {
		return
	}

	log := w.store.log

	switch {
	case !w.failing:
		log.InfoContext(ctx, "connected to Redis")
	case w.dialledAt.IsZero():
		log.ErrorContext(ctx, "cannot connect to Redis; requests are refused until that works", "error", err)
	default:
		log.ErrorContext(ctx, "Redis fails its check; requests may be refused until it passes", "error", err)
	}
}

// replaceConnection closes the old client in the background, because closing waits for the
// client's pending commands.
func (s *Store) replaceConnection(next *connection) {
	old := s.connection.Swap(next)
	if old.client != nil {
		s.background.Go(old.client.Close)
	}
}
