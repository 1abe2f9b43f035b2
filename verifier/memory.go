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
	// noncesPerCore is enough for 19,900 requests a second, and takes up to 300 MiB when full.
	noncesPerCore = 1 << 23
	// shardCount is the number of parts of the store, each with a lock of its own.
	shardCount = 64
	// generationSpan is how long one generation takes new nonces.
	generationSpan = time.Minute
)

// maxNonces returns the capacity of the default store. It grows with the number of
// cores, as the rate at which signatures can be checked does.
func maxNonces() int {
	cores := min(max(runtime.GOMAXPROCS(0), 2), 128)

	return cores * noncesPerCore
}

// A memoryStore is the default [Store]. It is not built on a cache library, because a
// cache evicts live entries when it is full, and an evicted nonce could be replayed.
//
// It keeps 64-bit hashes of nonces, under a seed that callers do not know. With 16 million
// nonces stored, one request in 10¹² collides. A collision refuses, and never admits.
type memoryStore struct {
	seed     maphash.Seed
	perShard int // the most nonces that one shard holds
	shards   [shardCount]shard
	counters counters
}

type shard struct {
	mu          sync.Mutex
	generations []generation // oldest first
}

// A generation holds the nonces of one minute, so that expiry drops a whole map at once.
type generation struct {
	end    time.Time // No nonce is added after this time.
	nonces map[uint64]struct{}
	held   holdings // counts only the nonces that were added while the shard was half full
}

// newMemoryStore returns a store for at most limit nonces.
func newMemoryStore(limit int) *memoryStore {
	return &memoryStore{
		seed:     maphash.MakeSeed(),
		perShard: limit / shardCount,
		counters: counters{limit: maxWindows},
	}
}

// Spend implements [Store].
func (m *memoryStore) Spend(_ context.Context, charge Charge) error {
	if charge.Nonce != "" {
		if err := m.spendNonce(charge); err != nil {
			return err
		}
	}

	if len(charge.Quotas) == 0 {
		return nil
	}

	return m.counters.count(m.seed, charge)
}

func (m *memoryStore) spendNonce(charge Charge) error {
	key := maphash.Comparable(m.seed, [2]string{charge.Caller.String(), charge.Nonce})
	shard := &m.shards[key%shardCount]

	shard.mu.Lock()
	defer shard.mu.Unlock()

	live := shard.dropExpired(charge.Now)
	if shard.contains(key) {
		return ErrReplay
	}

	current := shard.currentGeneration(charge.Now)

	// Shares apply only once the shard is half full, so they cost an ordinary request nothing.
	if live >= m.perShard/2 {
		spender := ownerOf(charge.Caller)
		if !shard.hasRoomFor(spender, m.perShard-live-1) {
			return errStoreFull
		}

		current.held.add(spender, 1)
	}

	current.nonces[key] = struct{}{}

	return nil
}

// ready returns an error if a new caller could find the store full.
func (m *memoryStore) ready(now time.Time) error {
	for i := range m.shards {
		shard := &m.shards[i]

		shard.mu.Lock()
		live := shard.dropExpired(now)
		shard.mu.Unlock()

		if live >= m.perShard {
			return errStoreFull
		}
	}

	return m.counters.ready(now)
}

// dropExpired drops the generations that have expired, and returns how many nonces are left.
func (s *shard) dropExpired(now time.Time) (live int) {
	s.generations = slices.DeleteFunc(s.generations, func(old generation) bool {
		return now.Sub(old.end) > NonceLifetime
	})

	for i := range s.generations {
		live += len(s.generations[i].nonces)
	}

	return live
}

func (s *shard) contains(key uint64) bool {
	for i := range s.generations {
		if _, ok := s.generations[i].nonces[key]; ok {
			return true
		}
	}

	return false
}

// currentGeneration returns the generation that takes new nonces, and starts one if needed.
func (s *shard) currentGeneration(now time.Time) *generation {
	if len(s.generations) > 0 {
		newest := &s.generations[len(s.generations)-1]
		if !now.After(newest.end) {
			return newest
		}
	}

	// Round(0) drops the monotonic reading. Signatures age by the wall clock, so nonces must too.
	end := now.Round(0).Add(generationSpan)
	s.generations = append(s.generations, generation{end: end, nonces: map[uint64]struct{}{}})

	return &s.generations[len(s.generations)-1]
}

// hasRoomFor reports whether spender may add a nonce that leaves room for leftFree more.
func (s *shard) hasRoomFor(spender owner, leftFree int) bool {
	var callerHolds, domainHolds int64
	for i := range s.generations {
		held := &s.generations[i].held
		callerHolds += held.byCaller[spender.caller]
		domainHolds += held.byDomain[spender.domain]
	}

	return withinShare(callerHolds, domainHolds, int64(leftFree))
}
