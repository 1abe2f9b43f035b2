package redisstore

import (
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/errgroup"

	"github.com/didwba/didwba/verifier"
)

const (
	// recoveryTime is how long requests wait after a loss. In that time every replica notices
	// the loss and restores its journal. The second of the loss ends too, which matters because
	// signatures are dated to the second.
	recoveryTime = time.Second
	// maxRestoredLead is further ahead than any nonce in a journal can have been dated.
	maxRestoredLead = time.Minute
	// concurrentRestores is how many nonces are restored at once.
	concurrentRestores = 256
)

//go:embed probe.lua
var probeSource string

var probeScript = valkey.NewLuaScript(noncesSource + probeSource)

// A recoveringError says that nothing was spent, because the last loss is too recent.
type recoveringError struct {
	remaining time.Duration
}

func (*recoveringError) Error() string {
	return "redis: it has just started, or has just lost nonces"
}

// wait sleeps until the recovery is over, or returns the error of ctx.
func (e *recoveringError) wait(ctx context.Context) error {
	select {
	case <-time.After(min(e.remaining, recoveryTime)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkRecovered returns a [*recoveringError] if a loss is too recent.
func checkRecovered(lastLoss time.Time) error {
	remaining := time.Until(lastLoss.Add(recoveryTime))
	if remaining > 0 {
		return &recoveringError{remaining: remaining}
	}

	return nil
}

// probe writes to every set of nonces, and returns the time of the latest loss in any of them.
func (s *Store) probe(ctx context.Context) (time.Time, error) {
	var lossTimes []int64

	err := s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		args := []string{milliseconds(verifier.NonceLifetime), timestamp(time.Now())}
		lossTimes = make([]int64, nonceSetCount(client))

		var probes errgroup.Group
		for i := range lossTimes {
			probes.Go(func() error {
				keys := []string{nonceSetKey(s.prefix, i)}
				lossTime, err := probeScript.Exec(ctx, client, keys, args).AsInt64()
				lossTimes[i] = lossTime

				return redisError(err)
			})
		}

		return probes.Wait()
	})
	if err != nil {
		return time.Time{}, err
	}

	return time.UnixMilli(slices.Max(lossTimes)), nil
}

// RestoreFrom implements [verifier.VolatileStore].
func (s *Store) RestoreFrom(journal verifier.Journal) {
	s.mu.Lock()
	s.journals = append(s.journals, journal)
	s.restoredLoss = time.Time{}
	s.mu.Unlock()

	// Redis may have lost nonces while this process was down. If the check fails, the
	// watcher tries again and logs why.
	_ = s.checkAndRestore(context.Background())
}

// checkAndRestore is [Store.Ping], but also restores the journals after a loss.
func (s *Store) checkAndRestore(ctx context.Context) error {
	lastLoss, err := s.probe(ctx)
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	stillRecovering := checkRecovered(lastLoss)
	if lastLoss.Equal(s.restoredLoss) {
		return stillRecovering
	}

	for _, journal := range s.journals {
		if err := s.restore(ctx, journal, lastLoss); err != nil {
			return fmt.Errorf("restoring nonces from the journal: %w", err)
		}
	}

	// During the recovery, a request from before the loss may still be recording its nonce.
	// The next check must then read the journals again.
	if stillRecovering != nil {
		return stillRecovering
	}

	s.restoredLoss = lastLoss

	return nil
}

// restore spends again the journal's nonces that are dated after a loss. Signatures dated
// before the loss need no nonce, since they get a challenge.
func (s *Store) restore(ctx context.Context, journal verifier.Journal, loss time.Time) error {
	lostNoncesHaveExpired := time.Since(loss) > verifier.NonceLifetime+maxRestoredLead
	if lostNoncesHaveExpired {
		return nil
	}

	// The sets of a cluster may have noticed the same loss at slightly different times.
	recorded, err := journal.DatedFrom(ctx, loss.Add(-recoveryTime))
	if err != nil {
		return err
	}

	spends, ctx := errgroup.WithContext(ctx) // After one failure, the rest fail at once.
	spends.SetLimit(concurrentRestores)

	for _, spent := range recorded {
		spentAfterLoss := spent.Date.Sub(loss) > maxRestoredLead
		if spentAfterLoss {
			continue
		}

		spends.Go(func() error {
			err := s.spendOnce(ctx, verifier.Charge{Caller: spent.Caller, Nonce: spent.Nonce})
			if errors.Is(err, verifier.ErrReplay) { // Redis still has the nonce.
				return nil
			}

			return err
		})
	}

	return spends.Wait()
}
