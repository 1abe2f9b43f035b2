// Package redisstore keeps a verifier's nonces and quotas in Redis or Valkey, so
// that replicas share them. It works with a single server or a cluster. While
// Redis cannot be reached or is out of memory, requests are refused.
//
// # What Redis can lose
//
// If Redis forgets a nonce, a captured request can be admitted once more, while its
// signature is valid: at most [verifier.NonceLifetime]. If it forgets a window, that
// quota starts afresh. The store cannot tell that either has happened.
//
//   - A restart without persistence loses everything. With snapshots, or an
//     append-only file, it loses what had not reached the disk.
//   - A failover loses the writes that had not reached the replica, since
//     replication is asynchronous.
//   - Every maxmemory-policy but noeviction drops live keys when memory is full, and
//     callers can fill it. The volatile policies do too, since all keys here expire.
//     The store warns of such a setting when it first connects.
//
// Nonces expire by Redis's clock and signatures by each verifier's, so keep the
// verifiers' clocks together.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	timeout     = time.Second
	redialPause = 200 * time.Millisecond
)

var (
	errConnecting = errors.New("not connected yet")
	errClosed     = errors.New("the store is closed")
	errTimeout    = fmt.Errorf("no answer in %s: %w", timeout, context.DeadlineExceeded)
)

// A Store is a [verifier.Store] in Redis. It is safe for concurrent use.
type Store struct {
	prefix string
	log    *slog.Logger
	link   atomic.Pointer[link]
	stop   context.CancelFunc
	done   chan struct{}
}

// A link is a client, or why there is none.
type link struct {
	client valkey.Client
	err    error
}

// New returns a store, or an error if the config is bad. It waits for one attempt
// to connect, or until ctx ends. If that fails, it logs why and keeps trying until
// [Store.Close].
func New(ctx context.Context, c Config) (*Store, error) {
	options, err := c.options()
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Store{prefix: cmp.Or(c.Prefix, defaultPrefix), log: cmp.Or(c.Logger, slog.Default()), stop: stop, done: make(chan struct{})}
	s.link.Store(&link{err: errConnecting})
	first, tried := context.WithCancel(ctx)
	go func() {
		defer close(s.done)
		defer tried()
		if client := s.connect(life, options, tried); client != nil {
			defer client.Close()
			s.link.Store(&link{client: client})
			s.warnOfEviction(life, client)
			tried()
			<-life.Done()
		}
		s.link.Store(&link{err: errClosed})
	}()
	<-first.Done()
	return s, nil
}

// connect tries until ctx ends. It is needed once: a client reconnects by itself.
func (s *Store) connect(ctx context.Context, options valkey.ClientOption, failed func()) valkey.Client {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		client, err := valkey.NewClient(options)
		if err == nil {
			if attempt > 0 {
				s.log.InfoContext(ctx, "connected to Redis")
			}
			return client
		}
		err = withoutArguments(err)
		s.link.Store(&link{err: err})
		if attempt == 0 {
			s.log.ErrorContext(ctx, "cannot connect to Redis; requests are refused until that works", "error", err)
			failed()
		}
		select {
		case <-ctx.Done():
		case <-time.After(redialPause):
		}
	}
	return nil
}

// Ping reports whether Redis is serving keys.
func (s *Store) Ping(ctx context.Context) error {
	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		// The nodes of a broken cluster still answer PING.
		return failure(client.Do(ctx, client.B().Exists().Key(s.prefix+poolTag).Build()).Error())
	})
}

// Close ends the connections. Later calls to the store fail.
func (s *Store) Close() {
	s.stop()
	<-s.done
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
