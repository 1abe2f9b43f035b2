package redisstore

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// checkInterval is well within settlingTime.
	checkInterval = 200 * time.Millisecond
	// redialInterval is the least time for which a client is kept.
	redialInterval = time.Second
	// startupGrace is how long [New] waits for a Redis that was started together with it.
	startupGrace = 2 * time.Second
)

// watch keeps the store connected to a Redis that takes writes, until ctx ends. It also
// notices a loss when no request does, so that the next signature is dated after it.
func (s *Store) watch(ctx context.Context, firstCheck chan<- error) {
	defer s.replaceLink(&link{err: errClosed})

	w := watcher{store: s}
	graceEnds := time.Now().Add(startupGrace)

	for {
		err := w.round(ctx) // it has logged what matters

		_, unreachable := errors.AsType[*net.OpError](err)
		if firstCheck != nil && (!unreachable || time.Now().After(graceEnds)) {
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

// A watcher is what one round of [Store.watch] leaves for the next.
type watcher struct {
	store     *Store
	dialledAt time.Time // zero until there is a client
	failing   bool
}

func (w *watcher) round(ctx context.Context) error {
	err := w.check(ctx)

	_, settling := errors.AsType[*settlingError](err)
	failing := err != nil && !settling

	switch log := w.store.log; {
	case failing == w.failing || ctx.Err() != nil:
	case !failing:
		log.InfoContext(ctx, "connected to Redis")
	case w.dialledAt.IsZero():
		log.ErrorContext(ctx, "cannot connect to Redis; requests are refused until that works", "error", err)
	default:
		log.ErrorContext(ctx, "Redis fails its check; requests may be refused until it passes", "error", err)
	}

	w.failing = failing

	return err
}

// check dials afresh after any failure. A client reconnects by itself only when its
// connection breaks, and the connection to a demoted primary does not.
func (w *watcher) check(ctx context.Context) error {
	neverConnected := w.dialledAt.IsZero()
	if !neverConnected && (!w.failing || time.Since(w.dialledAt) < redialInterval) {
		return w.store.check(ctx)
	}

	client, err := valkey.NewClient(w.store.options)
	if err != nil {
		if neverConnected {
			w.store.replaceLink(&link{err: withoutArguments(err)})
		}

		return w.store.check(ctx) // the old client, if there is one, may still work
	}

	w.store.replaceLink(&link{client: client})
	w.dialledAt = time.Now()

	if neverConnected {
		w.store.warnOfEviction(ctx, client)
	}

	return w.store.check(ctx)
}

// replaceLink closes the old client in the background, since it waits for its commands.
func (s *Store) replaceLink(next *link) {
	if old := s.link.Swap(next); old.client != nil {
		s.running.Go(old.client.Close)
	}
}
