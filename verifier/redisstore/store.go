// Package redisstore keeps a verifier's nonces and quotas in Redis or Valkey, so
// that replicas share them. Call [New], and set the Store field of a [verifier.Config]
// to the result. It works with a single server or a cluster. While Redis cannot be
// reached or takes no writes, requests are refused.
//
// # What Redis can lose
//
// A restart, a flush, a failover or an eviction can lose nonces. The store notices each
// of these, and from then on a signature dated before the loss gets a challenge. It
// detects a restart or a failover with the INFO command, and logs a warning if Redis
// forbids that command. A quota whose window is lost starts afresh.
//
// Losses and signatures are dated by the verifiers' clocks, so keep those clocks in step.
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

// timeout limits each call to Redis.
const timeout = time.Second

var (
	errConnecting = errors.New("not connected yet")
	errClosed     = errors.New("the store is closed")
	errTimeout    = fmt.Errorf("no answer in %s: %w", timeout, context.DeadlineExceeded)
)

// A Store is a [verifier.VolatileStore] in Redis. It is safe for concurrent use.
type Store struct {
	prefix     string
	options    valkey.ClientOption
	log        *slog.Logger
	connection atomic.Pointer[connection]

	stopWatching context.CancelFunc
	background   sync.WaitGroup // the watcher, and old clients that are closing

	mu           sync.Mutex
	journals     []verifier.Journal
	restoredLoss time.Time // the time of the last loss after which the journals were restored
}

// A connection is a client, or the reason why there is none.
type connection struct {
	client valkey.Client
	err    error
}

// New returns a store. It returns an error only if the config is bad.
//
// New waits a few seconds at most for a connection, or until ctx ends. If there is none,
// the store logs why and keeps trying until [Store.Close]. If Redis holds no nonces yet,
// New takes one second more, so that a fresh signature then passes with no challenge.
func New(ctx context.Context, config Config) (*Store, error) {
	options, err := config.options()
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}

	watchCtx, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	store := &Store{
		prefix:       cmp.Or(config.Prefix, defaultPrefix),
		options:      options,
		log:          cmp.Or(config.Logger, slog.Default()),
		stopWatching: stopWatching,
	}
	store.connection.Store(&connection{err: errConnecting})

	firstCheck := make(chan error, 1)
	store.background.Go(func() { store.watch(watchCtx, firstCheck) })

	select {
	case err = <-firstCheck:
	case <-ctx.Done():
	}

	if recovering, ok := errors.AsType[*recoveringError](err); ok {
		_ = recovering.wait(ctx) // The store is usable even if ctx ends first.
	}

	return store, nil
}

// Ping returns nil if the store would accept the nonce of a fresh signature. It tries a write.
func (s *Store) Ping(ctx context.Context) error {
	lastLoss, err := s.probe(ctx)
	if err != nil {
		return err
	}

	return checkRecovered(lastLoss)
}

// Close closes the connections. Later calls to the store fail.
func (s *Store) Close() {
	s.stopWatching()
	s.background.Wait()
}

// call runs an operation with the current client, and waits for it until the timeout.
//
// The operation has a goroutine of its own, because the client ignores a context while its
// queue is full or another command is dialling. It may outlive ctx, so that a caller who
// hangs up leaves no spend half done. Whatever the operation writes to may therefore be
// read only if call returns nil.
func (s *Store) call(ctx context.Context, operation func(context.Context, valkey.Client) error) error {
	if err := ctx.Err(); err != nil {
		return redisError(err)
	}

	current := s.connection.Load()
	if current.err != nil {
		return redisError(current.err)
	}

	operationCtx, cancel := context.WithTimeout(context.Background(), timeout)
	result := make(chan error, 1)
	go func() {
		defer cancel()
		result <- operation(operationCtx, current.client)
	}()

	select {
	case <-ctx.Done():
		return redisError(ctx.Err())
	case <-operationCtx.Done(): // The operation has finished or timed out.
	}

	select {
	case err := <-result:
		return err
	default:
		return redisError(errTimeout)
	}
}

// redisError marks an error as one from Redis. It returns nil for nil.
func redisError(err error) error {
	if err == nil {
		return nil
	}

	return fmt.Errorf("redis: %w", withoutArguments(err))
}

// withoutArguments removes the arguments that Redis quotes when it does not know a command.
// For HELLO and AUTH, they include the password.
func withoutArguments(err error) error {
	start, _, hasArguments := strings.Cut(err.Error(), ", with args beginning with")
	if hasArguments {
		return errors.New(start)
	}

	return err
}
