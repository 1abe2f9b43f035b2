package publish

import (
	"context"
	"time"

	"github.com/didwba/didwba/agentd"
)

// RefetchInterval is how often a verifier fetches a document again for a key that
// it does not know, with a margin for the request that makes it.
const RefetchInterval = 5500 * time.Millisecond

// Pace is how long a rotation waits.
type Pace struct {
	// Grace is for the old key's requests in flight.
	Grace time.Duration
	// Refetch is [RefetchInterval].
	Refetch time.Duration
}

// Finish takes the identity's rotation from whichever step it is at to its end.
func (p *Publisher) Finish(ctx context.Context, identity agentd.Identity, pace Pace) (agentd.Identity, error) {
	for identity.Rotation != nil {
		r := *identity.Rotation
		if r.Step != agentd.StepGrace {
			if err := p.publish(ctx, false); err != nil {
				return identity, err
			}
		}
		var pause time.Duration
		var why string
		switch {
		case r.Now:
		case r.Step == agentd.StepAnnounce && r.From == r.To:
			// A verifier that has just spent its refetch would refuse the new key. The
			// last switch made it spend one, and a stranger can at any time.
			pause, why = max(min(pace.Refetch, pace.Grace), pace.Refetch-time.Since(identity.Switched)), "until verifiers can learn the new key"
		case r.Step == agentd.StepGrace:
			pause, why = pace.Grace-time.Since(identity.Switched), "for the old key's last requests"
		}
		if pause >= time.Second/2 {
			p.notef("waiting %s %s", pause.Round(time.Second), why)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return identity, context.Cause(ctx)
		}
		if err := p.ask(ctx, func(ctx context.Context) error {
			next, err := p.Daemon.Advance(ctx, p.Name, r.Step)
			if err == nil {
				identity = next
			}
			return err
		}); err != nil {
			return identity, err
		}
		if r.Step == agentd.StepAnnounce {
			p.notef("now signing with %s", identity.KeyID)
		}
	}
	return identity, nil
}
