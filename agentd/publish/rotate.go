package publish

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/httpcache"
)

// Values of [RotateOptions.Grace].
const (
	// DefaultGrace is what zero stands for.
	DefaultGrace time.Duration = 10 * time.Second
	// NoGrace waits for no request that the old key has signed.
	NoGrace time.Duration = -1
)

// refetchInterval is how often a verifier fetches a document again for a key that it does not
// know, with a margin for the request that makes it do so.
const refetchInterval = 5500 * time.Millisecond

// longestCacheWait is how long a rotation waits for caches, unless [Config.Wait] is longer.
// It covers the ten minutes that many static hosts allow.
const longestCacheWait = 15 * time.Minute

// RotateOptions adjust a rotation. The zero value replaces the request key, and fails no request.
type RotateOptions struct {
	// Binding replaces the binding key too. An e1 or k1 DID then gets a successor.
	Binding bool
	// Now is for a leak. It drops the old key at once, and waits for no cache and no request.
	Now bool
	// Grace is how long the old key's requests get to arrive. Zero means [DefaultGrace].
	Grace time.Duration
}

func (o RotateOptions) grace() time.Duration {
	if o.Grace == 0 {
		return DefaultGrace
	}

	return max(o.Grace, 0)
}

// A RotateResult describes a rotation. Beside an error, it is filled in as far as the call got.
type RotateResult struct {
	// Before is the identity at the start of the call. It has only a DID if the identity
	// was not on this machine.
	Before agentd.Identity
	// After is the identity once the daemon has taken its last step.
	After agentd.Identity
	// Rotation is what was started or resumed. Its From and To differ if the DID changes.
	Rotation agentd.Rotation
}

// Rotate replaces an identity's keys, or resumes a rotation that was interrupted.
//
// It publishes the new key beside the old, waits until verifiers can know it, has the daemon
// switch, waits for requests in flight, and publishes without the old key. That takes about
// 15 seconds more than the host lets caches keep the document.
func (p *Publisher) Rotate(ctx context.Context, name string, options RotateOptions) (RotateResult, error) {
	operation, err := p.begin(ctx, name)
	if err != nil {
		return RotateResult{}, err
	}
	defer operation.unlock()

	request := agentd.RotateRequest{Binding: options.Binding, Now: options.Now}

	return operation.rotate(ctx, request, options.grace())
}

func (op *operation) rotate(
	ctx context.Context, request agentd.RotateRequest, grace time.Duration,
) (RotateResult, error) {
	result := RotateResult{Before: op.identity}

	if op.target.IsZero() {
		return result, ErrNoTarget
	}

	if err := op.startRotation(ctx, request); err != nil {
		return result, err
	}

	result.Rotation = *op.identity.Rotation
	op.reportResumption(result.Before)

	err := op.finishRotation(ctx, grace)
	result.After = op.identity

	return result, unfinished(err)
}

// startRotation has the daemon start or resume a rotation from what is published.
// If request has a Document already, the identity is not on this machine.
func (op *operation) startRotation(ctx context.Context, request agentd.RotateRequest) error {
	request.Identity = op.identity.Name
	op.recovery = request.Recovery
	earlier := op.identity.Rotation

	if request.Document == "" {
		if err := op.replaceForeign(ctx); err != nil {
			return err
		}

		if err := op.addPublishedState(ctx, &request); err != nil {
			return err
		}
	} else {
		strays := op.openStore().straySuccessors(op.identity.DID, nil)
		request.Abandoned = documentTexts(strays)
	}

	err := op.edit(ctx, func(ctx context.Context) (agentd.Identity, error) {
		return op.daemon.Rotate(ctx, request)
	})
	if err != nil {
		return err
	}

	rotation := op.identity.Rotation
	resumed := earlier != nil && earlier.To == rotation.To
	if rotation.From != rotation.To && !resumed {
		op.newSuccessor = rotation.To
	}

	return nil
}

// reportResumption says what became of a rotation that was unfinished before this one started.
func (op *operation) reportResumption(before agentd.Identity) {
	if before.Rotation == nil {
		return
	}

	started := op.identity
	if before.Rotation.To != started.Rotation.To || before.Document != started.Document {
		op.progressf("starting afresh with new keys, in place of an unfinished rotation")
		return
	}

	op.progressf("going on from an unfinished rotation")
}

// isUrgent reports whether a rotation is for a leaked or lost key. rotation may be nil.
func isUrgent(rotation *agentd.Rotation) bool {
	return rotation != nil && (rotation.Now || rotation.Recovered)
}

// finishRotation takes the identity's rotation from whichever step it is at to its end.
func (op *operation) finishRotation(ctx context.Context, grace time.Duration) error {
	for op.identity.Rotation != nil {
		step := op.identity.Rotation.Step

		if err := op.takeStep(ctx, grace); err != nil {
			return err
		}

		err := op.edit(ctx, func(ctx context.Context) (agentd.Identity, error) {
			return op.daemon.Advance(ctx, op.identity.Name, step)
		})
		if err != nil {
			return err
		}

		if step == agentd.StepAnnounce {
			op.progressf("now signing with %s", op.identity.KeyID)
		}
	}

	return nil
}

// takeStep does what the daemon waits for at the rotation's current step.
func (op *operation) takeStep(ctx context.Context, grace time.Duration) error {
	rotation := op.identity.Rotation

	if rotation.Step == agentd.StepGrace {
		if rotation.Now {
			return nil
		}

		return op.sleep(ctx, grace-op.sinceSwitch(), "for the old key's last requests")
	}

	liveSince, err := op.writeAndConfirm(ctx)
	if err != nil {
		return err
	}
	op.newSuccessor = did.DID{}

	if rotation.Now || rotation.Step != agentd.StepAnnounce {
		return nil
	}

	// A successor's document has the new key from its first version on, so no cache can lack it.
	if rotation.From != rotation.To {
		return nil
	}

	return op.awaitVerifiers(ctx, liveSince, grace)
}

// sinceSwitch returns how long ago the daemon last changed the key that it signs with.
func (op *operation) sinceSwitch() time.Duration {
	return max(time.Since(op.identity.Switched), 0)
}

// awaitVerifiers waits until every verifier can learn the key that went live at liveSince.
func (op *operation) awaitVerifiers(ctx context.Context, liveSince time.Time, grace time.Duration) error {
	cacheWait, err := op.cacheTimeLeft(ctx, liveSince)
	if err != nil {
		return err
	}

	// A verifier fetches the document for an unknown key only once in refetchInterval, and until
	// then would refuse the new key. The last switch of keys may have caused such a fetch.
	// So may a stranger's request at any time, but the wait for that is no longer than the grace.
	afterSwitch := op.refetchInterval - op.sinceSwitch()
	afterStranger := min(op.refetchInterval, grace)
	refetchWait := max(afterSwitch, afterStranger)

	if cacheWait <= 0 {
		return op.sleep(ctx, refetchWait, "until verifiers can learn the new key")
	}

	err = op.sleep(ctx, cacheWait+refetchWait, "until cached copies without the new key have expired")
	if err != nil {
		return err
	}

	// The host may have been rolled back meanwhile.
	return op.checkLive(ctx)
}

// cacheTimeLeft returns how much longer a cache may serve the version that was replaced at liveSince.
// A verifier's refetch does not get past such a cache.
func (op *operation) cacheTimeLeft(ctx context.Context, liveSince time.Time) (time.Duration, error) {
	id := op.identity.DID

	status, header, err := op.network.fetchHeader(ctx, id)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotLive, err)
	}

	if status != http.StatusOK {
		return 0, fmt.Errorf("%w: %s: HTTP %d", ErrNotLive, id.URL(), status)
	}

	lifetime, _ := httpcache.Longest(header, time.Now())

	left := lifetime - time.Since(liveSince)
	if left > max(longestCacheWait, op.config.Wait) {
		return 0, &CachedError{Until: liveSince.Add(lifetime).Local()}
	}

	return left, nil
}

// sleep waits, and gives the reason if the wait is long enough to notice.
func (op *operation) sleep(ctx context.Context, duration time.Duration, reason string) error {
	if duration >= time.Second/2 {
		text := fmt.Sprintf("waiting %s %s", duration.Round(time.Second), reason)
		op.notify(Notice{Kind: NoticeWaiting, Text: text, Wait: duration})
	}

	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
