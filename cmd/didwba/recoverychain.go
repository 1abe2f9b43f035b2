package main

import (
	"context"
	"errors"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// followForRecovery returns the active document at the end of id's chain, for the holder of a recovery key.
//
// That holder has no earlier copy to check the hops of an earlier recovery with. But the daemon goes on
// only if the end lists the key in hand. So a hop counts if every recovery key that the end lists proved it.
func followForRecovery(ctx context.Context, r *resolver.Resolver, id did.DID) (*did.Document, error) {
	chain, unproved := r.Follow(ctx, id)
	if !errors.Is(unproved, resolver.ErrUnproved) {
		return chain.Current, unproved
	}

	end, err := r.Resolve(ctx, chain.Hops[len(chain.Hops)-1].To)
	if err != nil {
		return nil, err
	}
	if len(end.RecoveryKeys()) == 0 {
		return nil, unproved
	}

	for _, hop := range chain.Hops {
		if hop.Assurance == resolver.Verified {
			continue
		}

		left, err := r.Resolve(ctx, hop.From)
		if err != nil {
			return nil, err
		}
		if successor, _ := left.Successor(); successor != hop.To {
			return nil, unproved
		}

		for _, recovery := range end.RecoveryKeys() {
			if left.VerifyProof(recovery.Key) != nil {
				return nil, unproved
			}
		}
	}

	return end, nil
}
