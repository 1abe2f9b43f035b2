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

// RefetchInterval is how often a verifier fetches a document again for a key that
// it does not know, with a margin for the request that makes it.
const RefetchInterval = 5500 * time.Millisecond

// longestCacheWait is how long a rotation waits for caches, unless [Publisher.Wait] is longer.
// It covers the ten minutes that many static hosts allow.
const longestCacheWait = 15 * time.Minute

// Pace is how long a rotation waits.
type Pace struct {
	// Grace is for the old key's requests in flight.
	Grace time.Duration
	// Refetch is [RefetchInterval].
	Refetch time.Duration
}

// A CachedError means that caches may serve a document without the new key for too long to wait.
type CachedError struct{ Until time.Time }

func (e *CachedError) Error() string {
	return "the host lets caches keep the document without the new key until " + e.Until.Format(time.RFC3339)
}

// Start reads what is published, and has the daemon start or resume a rotation from that.
// If request has a Document already, the identity is not on this machine. [Publisher.Finish] comes next.
func (p *Publisher) Start(ctx context.Context, request agentd.RotateRequest) (agentd.Identity, error) {
	request.Identity = p.Name
	p.Recovery = request.Recovery

	var resumable *agentd.Rotation
	if request.Document == "" {
		if err := p.replaceOlder(ctx); err != nil {
			return agentd.Identity{}, err
		}

		own, ours, err := p.editions(ctx)
		if err != nil {
			return agentd.Identity{}, err
		}

		if err := p.survey(ctx, own, ours, &request); err != nil {
			return agentd.Identity{}, err
		}

		resumable = own.Identity.Rotation
	} else if live, err := did.ParseDocument([]byte(request.Document)); err == nil {
		request.Abandoned = texts(p.target().successors(live.ID(), nil))
	}

	identity, err := ask(ctx, p, func(ctx context.Context) (agentd.Identity, error) {
		return p.Daemon.Rotate(ctx, request)
	})
	if err != nil {
		return identity, err
	}

	p.Name = identity.Name

	rotation := identity.Rotation
	if rotation.From != rotation.To && (resumable == nil || resumable.To != rotation.To) {
		p.newSuccessor = rotation.To
	}

	return identity, nil
}

// isUrgent reports whether a rotation is for a leaked or lost key. rotation may be nil.
func isUrgent(rotation *agentd.Rotation) bool {
	return rotation != nil && (rotation.Now || rotation.Recovered)
}

// Finish takes the identity's rotation from whichever step it is at to its end.
func (p *Publisher) Finish(ctx context.Context, identity agentd.Identity, pace Pace) (agentd.Identity, error) {
	for identity.Rotation != nil {
		step := identity.Rotation.Step

		if err := p.takeStep(ctx, identity, pace); err != nil {
			return identity, err
		}

		next, err := ask(ctx, p, func(ctx context.Context) (agentd.Identity, error) {
			return p.Daemon.Advance(ctx, p.Name, step)
		})
		if err != nil {
			return identity, err
		}

		identity = next
		if step == agentd.StepAnnounce {
			p.notef("now signing with %s", identity.KeyID)
		}
	}

	return identity, nil
}

// takeStep does what the rotation's step waits for.
func (p *Publisher) takeStep(ctx context.Context, identity agentd.Identity, pace Pace) error {
	rotation := identity.Rotation

	if rotation.Step == agentd.StepGrace {
		if rotation.Now {
			return nil
		}

		left := min(pace.Grace, pace.Grace-time.Since(identity.Switched))

		return p.pause(ctx, left, "for the old key's last requests")
	}

	liveSince, err := p.publish(ctx)
	p.newSuccessor = did.DID{}

	// No cache has a successor's document from before it had the new key.
	if err != nil || rotation.Now || rotation.Step != agentd.StepAnnounce || rotation.From != rotation.To {
		return err
	}

	cached, err := p.cachedFor(ctx, identity.DID, liveSince)
	if err != nil {
		return err
	}

	// A verifier that has just spent its refetch would refuse the new key. The
	// last switch made it spend one, and a stranger can at any time.
	sinceSwitch := max(time.Since(identity.Switched), 0)
	refetch := max(min(pace.Refetch, pace.Grace), pace.Refetch-sinceSwitch)
	if cached <= 0 {
		return p.pause(ctx, refetch, "until verifiers can learn the new key")
	}

	if err := p.pause(ctx, cached+refetch, "until cached copies without the new key have expired"); err != nil {
		return err
	}

	return p.Check(ctx) // the host may have been rolled back meanwhile
}

// cachedFor returns how much longer a cache may serve the version that was replaced at liveSince.
// A verifier's refetch does not get past such a cache.
func (p *Publisher) cachedFor(ctx context.Context, id did.DID, liveSince time.Time) (time.Duration, error) {
	status, header, err := p.answer(ctx, id)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s: HTTP %d", id.URL(), status)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotLive, err)
	}

	lifetime, _ := httpcache.Longest(header, time.Now())
	left := lifetime - time.Since(liveSince)
	if left > max(longestCacheWait, p.Wait) {
		return 0, &CachedError{Until: liveSince.Add(lifetime).Local()}
	}

	return left, nil
}

func (p *Publisher) pause(ctx context.Context, length time.Duration, why string) error {
	if length >= time.Second/2 {
		p.notef("waiting %s %s", length.Round(time.Second), why)
	}

	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
