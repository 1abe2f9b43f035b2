package verifier

import (
	"context"
	"errors"
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"time"
)

var errStoreFull = errors.New("the replay store is full")

const (
	// noncesPerCore lasts 19,900 requests a second, and takes up to 300 MiB when full.
	noncesPerCore = 1 << 23
	shards        = 64
	// Nonces are kept by the minute, so that expiry drops a whole map at once.
	generationSpan = time.Minute
)

// maxNonces grows with the cores, as the rate of checked signatures does.
func maxNonces() int { return noncesPerCore * min(max(runtime.GOMAXPROCS(0), 2), 128) }

// A memoryStore keeps 64-bit hashes of nonces, under a seed that callers do not
// know. A collision, one in 10¹² at 16 million nonces, refuses and never admits.
type memoryStore struct {
	seed     maphash.Seed
	perShard int
	shards   [shards]shard
	counters counters
}

type shard struct {
	mu          sync.Mutex
	generations []generation // oldest first
}

type generation struct {
	end    time.Time // nothing is added after this
	nonces map[uint64]struct{}
}

func newMemoryStore(limit int) *memoryStore {
	return &memoryStore{seed: maphash.MakeSeed(), perShard: limit / shards, counters: counters{limit: maxWindows}}
}

func (m *memoryStore) Spend(_ context.Context, c Charge) error {
	if c.Nonce != "" {
		if err := m.spendNonce(c); err != nil {
			return err
		}
	}
	if len(c.Quotas) == 0 {
		return nil
	}
	return m.counters.count(m.seed, c)
}

func (m *memoryStore) spendNonce(c Charge) error {
	key := maphash.Comparable(m.seed, [2]string{c.Caller.String(), c.Nonce})
	s := &m.shards[key%shards]
	s.mu.Lock()
	defer s.mu.Unlock()

	// Signatures age by the wall clock, so nonces must too.
	now := c.Now.Round(0)
	s.generations = slices.DeleteFunc(s.generations, func(g generation) bool { return now.Sub(g.end) > NonceLifetime })
	live := 0
	for _, g := range s.generations {
		if _, used := g.nonces[key]; used {
			return ErrReplay
		}
		live += len(g.nonces)
	}
	if live >= m.perShard {
		return errStoreFull
	}
	if n := len(s.generations); n == 0 || now.After(s.generations[n-1].end) {
		s.generations = append(s.generations, generation{now.Add(generationSpan), map[uint64]struct{}{}})
	}
	s.generations[len(s.generations)-1].nonces[key] = struct{}{}
	return nil
}
