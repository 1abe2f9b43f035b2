package redisstore

import (
	"context"
	_ "embed" // the script
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/errgroup"

	"github.com/didwba/didwba/verifier"
)

const (
	// settlingTime is how long requests wait after a loss. In it every replica notices the
	// loss and restores its journal, and the second ends whose signatures could be replays.
	settlingTime = time.Second
	// maxRestoredLead is more than the lead of any nonce that a verifier records.
	maxRestoredLead = time.Minute
	restoresAtOnce  = 256
)

//go:embed probe.lua
var probeSource string

var probeScript = valkey.NewLuaScript(noncesSource + probeSource)

// A settlingError says that nothing was spent, because the last loss is too recent.
type settlingError struct{ left time.Duration }

func (*settlingError) Error() string { return "redis: it has just started, or has just lost nonces" }

// settled returns a [*settlingError] if a loss is too recent.
func settled(lastLoss time.Time) error {
	if left := time.Until(lastLoss.Add(settlingTime)); left > 0 {
		return &settlingError{left: left}
	}

	return nil
}

// probe writes to every set of nonces, and returns when the last of them began afresh.
func (s *Store) probe(ctx context.Context) (lastLoss time.Time, _ error) {
	found := make(chan int64, 1)

	err := s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		args := []string{milliseconds(verifier.NonceLifetime), timestamp(time.Now())}
		wholeSince := make([]int64, nonceSets(client))

		var sets errgroup.Group
		for i := range wholeSince {
			sets.Go(func() (err error) {
				wholeSince[i], err = probeScript.Exec(ctx, client, []string{nonceSet(s.prefix, i)}, args).AsInt64()
				return failure(err)
			})
		}

		err := sets.Wait()
		found <- slices.Max(wholeSince)

		return err
	})
	if err != nil {
		return time.Time{}, err
	}

	return time.UnixMilli(<-found), nil
}

// RestoreFrom implements [verifier.VolatileStore].
func (s *Store) RestoreFrom(journal verifier.Journal) {
	s.mu.Lock()
	s.journals = append(s.journals, journal)
	s.restoredAt = time.Time{}
	s.mu.Unlock()

	// The loss may have come while this process was down. If this fails, the watcher
	// tries again and logs why.
	_ = s.check(context.Background())
}

// check is [Store.Ping], and also restores the journals after a loss.
func (s *Store) check(ctx context.Context) error {
	lastLoss, err := s.probe(ctx)
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	settling := settled(lastLoss)
	if lastLoss.Equal(s.restoredAt) {
		return settling
	}

	for _, journal := range s.journals {
		if err := s.restore(ctx, journal, lastLoss); err != nil {
			return fmt.Errorf("restoring nonces from the journal: %w", err)
		}
	}

	// Until then a request from before the loss may still be recording its nonce.
	if settling == nil {
		s.restoredAt = lastLoss
	}

	return settling
}

// restore spends again the nonces that may have been lost, and that their dates do not cover.
func (s *Store) restore(ctx context.Context, journal verifier.Journal, loss time.Time) error {
	if time.Since(loss) > verifier.NonceLifetime+maxRestoredLead {
		return nil
	}

	// The sets of a cluster may have begun afresh at slightly different times.
	recorded, err := journal.DatedFrom(ctx, loss.Add(-settlingTime))
	if err != nil {
		return err
	}

	spends, ctx := errgroup.WithContext(ctx) // after one failure the rest fail at once
	spends.SetLimit(restoresAtOnce)

	for _, spent := range recorded {
		if spent.Date.Sub(loss) > maxRestoredLead {
			continue
		}

		spends.Go(func() error {
			err := s.spendOnce(ctx, verifier.Charge{Caller: spent.Caller, Nonce: spent.Nonce})
			if errors.Is(err, verifier.ErrReplay) {
				return nil
			}

			return err
		})
	}

	return spends.Wait()
}
