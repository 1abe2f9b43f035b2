package verifier

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/didwba/didwba/did"
)

// NonceLifetime is how long a [Store] must remember a nonce: longer than any
// one signature can be valid.
const NonceLifetime = maxAge + maxLead + time.Second

// A Store keeps what requests use up. It must be safe for concurrent use.
type Store interface {
	// Spend records the charge atomically, or returns [ErrReplay]. Any other
	// error refuses the request with a 503. A live nonce is never forgotten.
	Spend(context.Context, Charge) error
}

// A Charge is what one admitted request uses up.
type Charge struct {
	Caller did.DID
	Nonce  string
	Now    time.Time
}

// ErrReplay means that the caller has used the nonce before.
var ErrReplay = errors.New("the nonce has been used")

var errStoreFull = errors.New("the replay store is full")

const (
	// maxNonces lasts 37,000 requests a second, and takes about 500 MiB when full.
	maxNonces = 1 << 24
	shards    = 64
	// Nonces are kept by the minute, so that expiry drops a whole map at once.
	generationSpan = time.Minute
)

// A memoryStore keeps 64-bit hashes of nonces, under a seed that callers do not
// know. A collision, one in 10¹² requests when full, refuses and never admits.
type memoryStore struct {
	seed     maphash.Seed
	perShard int
	shards   [shards]shard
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
	return &memoryStore{seed: maphash.MakeSeed(), perShard: limit / shards}
}

func (m *memoryStore) Spend(_ context.Context, c Charge) error {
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
