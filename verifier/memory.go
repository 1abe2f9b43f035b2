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

var errStoreFull = errors.New("the replay store, or the caller's share of it, is full")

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
	held   holdings // of the nonces that were added while the shard was crowded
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

	live := s.dropExpired(c.Now)
	for i := range s.generations {
		if _, used := s.generations[i].nonces[key]; used {
			return ErrReplay
		}
	}

	newest := s.newest(c.Now)

	// Shares count only once half is used, so that they cost an ordinary request nothing.
	if live >= m.perShard/2 {
		spender := ownerOf(c.Caller)
		if !s.hasRoomFor(spender, m.perShard-live-1) {
			return errStoreFull
		}
		newest.held.add(spender, 1)
	}

	newest.nonces[key] = struct{}{}

	return nil
}

// dropExpired returns how many nonces are left.
func (s *shard) dropExpired(now time.Time) (live int) {
	s.generations = slices.DeleteFunc(s.generations, func(g generation) bool { return now.Sub(g.end) > NonceLifetime })

	for i := range s.generations {
		live += len(s.generations[i].nonces)
	}

	return live
}

// newest returns the generation that takes new nonces.
func (s *shard) newest(now time.Time) *generation {
	if len(s.generations) == 0 || now.After(s.generations[len(s.generations)-1].end) {
		// Signatures age by the wall clock, so nonces must too.
		end := now.Round(0).Add(generationSpan)
		s.generations = append(s.generations, generation{end: end, nonces: map[uint64]struct{}{}})
	}

	return &s.generations[len(s.generations)-1]
}

func (s *shard) hasRoomFor(o owner, leftFree int) bool {
	var callerHolds, domainHolds int64
	for _, g := range s.generations {
		callerHolds += g.held.byCaller[o.caller]
		domainHolds += g.held.byDomain[o.domain]
	}

	return withinShare(callerHolds, domainHolds, int64(leftFree))
}

// ready returns an error if a new caller would find no room.
func (m *memoryStore) ready(now time.Time) error {
	for i := range m.shards {
		s := &m.shards[i]

		s.mu.Lock()
		live := s.dropExpired(now)
		s.mu.Unlock()

		if live >= m.perShard {
			return errStoreFull
		}
	}

	return m.counters.ready(now)
}
