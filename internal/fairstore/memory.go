package fairstore

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// A Memory holds buckets in this process. The zero value is ready, and is safe for concurrent use.
//
// It is not an otter cache, because otter evicts by frequency of use, and so would let one sender push out the
// values of all others.
type Memory struct {
	mu      sync.Mutex
	buckets map[string]*bucket
}

type bucket struct {
	byID map[string]*item
	// total is the share of the whole bucket. Its parts are the shares of domains, and theirs are those of owners.
	total share
}

// A share is the items that a bucket, a domain or an owner has.
type share struct {
	size int
	// items is oldest first.
	items list.List
	parts map[string]*share
}

type item struct {
	id      string
	value   []byte
	size    int
	expires time.Time
	domain  string
	owner   string
	// elements are the item's places in the shares that [bucket.sharesOf] returns.
	elements [3]*list.Element
}

// PutResult stores a value for a lifetime, under an id that is new, in a bucket that holds capacity bytes.
func (m *Memory) PutResult(
	_ context.Context, bucketName, id string, value []byte, capacity int, lifetime time.Duration,
) error {
	owner, domain := Owner(id)
	now := time.Now()

	m.mu.Lock()
	defer m.mu.Unlock()

	bucket := m.bucket(bucketName)
	bucket.dropExpired(now)

	bucket.add(&item{
		id:      id,
		value:   value,
		size:    Size(owner, value),
		expires: now.Add(lifetime),
		domain:  domain,
		owner:   owner,
	})

	for bucket.total.size > capacity {
		largestDomain := bucket.total.largestPart()
		largestOwner := largestDomain.largestPart()
		bucket.drop(largestOwner.oldest())
	}

	if bucket.byID[id] == nil {
		return ErrNoRoom
	}

	return nil
}

// GetResult returns the value that is stored under an id, or nil.
func (m *Memory) GetResult(_ context.Context, bucketName, id string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	bucket := m.buckets[bucketName]
	if bucket == nil {
		return nil, nil
	}

	stored := bucket.byID[id]
	if stored == nil || !time.Now().Before(stored.expires) {
		return nil, nil
	}

	return stored.value, nil
}

// bucket returns the bucket of that name, which it makes if need be. The caller holds the lock.
func (m *Memory) bucket(name string) *bucket {
	if m.buckets == nil {
		m.buckets = map[string]*bucket{}
	}
	if m.buckets[name] == nil {
		m.buckets[name] = &bucket{byID: map[string]*item{}}
	}

	return m.buckets[name]
}

func (b *bucket) add(added *item) {
	b.byID[added.id] = added

	for i, share := range b.sharesOf(added) {
		share.size += added.size
		added.elements[i] = share.items.PushBack(added)
	}
}

func (b *bucket) dropExpired(now time.Time) {
	for b.total.items.Len() > 0 && !now.Before(b.total.oldest().expires) {
		b.drop(b.total.oldest())
	}
}

func (b *bucket) drop(dropped *item) {
	delete(b.byID, dropped.id)

	for i, share := range b.sharesOf(dropped) {
		share.size -= dropped.size
		share.items.Remove(dropped.elements[i])
	}

	b.total.part(dropped.domain).forgetIfEmpty(dropped.owner)
	b.total.forgetIfEmpty(dropped.domain)
}

// sharesOf returns the shares that an item counts against: those of the bucket, its domain and its owner.
func (b *bucket) sharesOf(stored *item) [3]*share {
	domain := b.total.part(stored.domain)
	owner := domain.part(stored.owner)

	return [3]*share{&b.total, domain, owner}
}

// part returns the part of that name, which it makes if need be.
func (s *share) part(name string) *share {
	if s.parts == nil {
		s.parts = map[string]*share{}
	}
	if s.parts[name] == nil {
		s.parts[name] = &share{}
	}

	return s.parts[name]
}

func (s *share) forgetIfEmpty(name string) {
	if s.parts[name].items.Len() == 0 {
		delete(s.parts, name)
	}
}

func (s *share) largestPart() *share {
	var largest *share
	for _, part := range s.parts {
		if largest == nil || part.size > largest.size {
			largest = part
		}
	}

	return largest
}

func (s *share) oldest() *item {
	return s.items.Front().Value.(*item)
}
