package verifier

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
)

func TestStoreExpiry(t *testing.T) {
	store, start := newMemoryStore(maxNonces()), time.Now()
	for _, step := range []struct {
		caller, nonce string
		at            time.Duration
		want          error
	}{
		{"ab", "c", 0, nil},
		{"ab", "c", 0, ErrReplay},
		{"a", "c", 0, nil},  // nonces are per caller
		{"a", "bc", 0, nil}, // and do not run into the DID
		{"ab", "c", -time.Hour, ErrReplay},
		{"ab", "c", NonceLifetime, ErrReplay},
		{"ab", "c", NonceLifetime + generationSpan + time.Second, nil},
	} {
		c := Charge{Caller: must(did.Parse("did:wba:agents.test:" + step.caller)), Nonce: step.nonce, Now: start.Add(step.at)}
		if err := store.Spend(t.Context(), c); !errors.Is(err, step.want) {
			t.Errorf("%+v: %v", step, err)
		}
	}
}

func TestFullStoreRefusesAndForgetsNothing(t *testing.T) {
	const limit = 2 * shardCount
	store := newMemoryStore(limit)
	g := newRig(t, func(_ *rig, c *Config) { c.Store = store })
	var kept []string
	for i := range 50 * limit { // enough to fill every shard
		c := Charge{Caller: g.alice.Document.ID(), Nonce: strconv.Itoa(i), Now: g.now}
		if err := store.Spend(t.Context(), c); err == nil {
			kept = append(kept, c.Nonce)
		} else if !errors.Is(err, errStoreFull) {
			t.Fatal(err)
		}
	}
	if len(kept) != limit {
		t.Fatalf("kept %d nonces, want %d", len(kept), limit)
	}
	g.now = g.now.Add(NonceLifetime)
	g.expect(draft{}, 503, Unavailable)
	for _, nonce := range kept {
		g.expect(draft{nonce: nonce}, 401, InvalidNonce)
	}
	g.now = g.now.Add(generationSpan + time.Second)
	g.expect(draft{}, 200, "")
}
