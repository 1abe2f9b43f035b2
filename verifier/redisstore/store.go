// Package redisstore keeps a verifier's nonces and quotas in Redis or Valkey, so
// that replicas share them. It works with a single server or a cluster. While
// Redis cannot be reached or takes no writes, requests are refused.
//
// # What Redis can lose
//
// A restart, a flush, a failover or an eviction can take nonces with it. The store
// notices each, and from then on a signature dated before the loss gets a challenge.
// It tells a restart or a failover by INFO, and warns if Redis forbids that command.
// A quota whose window is lost starts afresh.
//
// Losses and signatures are dated by the verifiers' clocks, so keep those together.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/verifier"
)

const timeout = time.Second

var (
	errConnecting = errors.New("not connected yet")
	errClosed     = errors.New("the store is closed")
	errTimeout    = fmt.Errorf("no answer in %s: %w", timeout, context.DeadlineExceeded)
)

// A Store is a [verifier.VolatileStore] in Redis. It is safe for concurrent use.
type Store struct {
	prefix  string
	options valkey.ClientOption
	log     *slog.Logger
	link    atomic.Pointer[link]
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	journals   []verifier.Journal
	restoredAt time.Time // the loss that the journals were last read for
}

// A link is a client, or why there is none.
type link struct {
	client valkey.Client
	err    error
}

// New returns a store, or an error if the config is bad. It waits a few seconds at
// most for a connection, or until ctx ends. If there is none, it logs why and keeps trying
// until [Store.Close]. With a Redis that has no nonces yet it takes a second more, after
// which a fresh signature passes with no challenge.
func New(ctx context.Context, c Config) (*Store, error) {
	options, err := c.options()
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}

	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Store{
		prefix:  cmp.Or(c.Prefix, defaultPrefix),
		options: options,
		log:     cmp.Or(c.Logger, slog.Default()),
		stop:    stop,
	}
	s.link.Store(&link{err: errConnecting})

	firstCheck := make(chan error, 1)
	s.running.Go(func() { s.watch(life, firstCheck) })

	select {
	case err = <-firstCheck:
	case <-ctx.Done():
	}

	if settling, ok := errors.AsType[*settlingError](err); ok {
		select {
		case <-time.After(min(settling.left, settlingTime)):
		case <-ctx.Done():
		}
	}

	return s, nil
}

// Ping reports whether a fresh signature's nonce would be taken. It tries a write.
func (s *Store) Ping(ctx context.Context) error {
	lastLoss, err := s.probe(ctx)
	if err != nil {
		return err
	}

	return settled(lastLoss)
}

// Close ends the connections. Later calls to the store fail.
func (s *Store) Close() {
	s.stop()
	s.running.Wait()
}

// call waits for op until the timeout. op has a goroutine of its own because the
// client ignores a context while its queue is full or another command is dialling.
// It outlives ctx, so that a caller who hangs up leaves no spend half done.
func (s *Store) call(ctx context.Context, op func(context.Context, valkey.Client) error) error {
	link := s.link.Load()
	if err := cmp.Or(ctx.Err(), link.err); err != nil {
		return failure(err)
	}
	limited, cancel := context.WithTimeout(context.Background(), timeout)
	result := make(chan error, 1)
	go func() {
		defer cancel()
		result <- op(limited, link.client)
	}()
	select {
	case <-ctx.Done():
		return failure(ctx.Err())
	case <-limited.Done():
	}
	select {
	case err := <-result:
		return err
	default:
		return failure(errTimeout)
	}
}

// failure marks an error, if there is one, as Redis's.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis: %w", withoutArguments(err))
}

// withoutArguments drops what Redis echoes of a command that it does not know.
// For HELLO and AUTH that is the password.
func withoutArguments(err error) error {
	if start, _, echoes := strings.Cut(err.Error(), ", with args beginning with"); echoes {
		return errors.New(start)
	}
	return err
}
