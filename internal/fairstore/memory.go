package fairstore

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// A Memory holds shelves in this process. The zero value is ready, and is safe for concurrent use.
type Memory struct {
	mu      sync.Mutex
	shelves map[string]*shelf
}

type shelf struct {
	byID map[string]*item
	// all is the share of the whole shelf. Below it are those of domains, and below those of owners.
	all share
}

// A share is what somebody has on a shelf.
type share struct {
	size  int
	items list.List // oldest first
	below map[string]*share
}

type item struct {
	id      string
	value   []byte
	size    int
	expires time.Time
	domain  string
	owner   string
	// places are its elements in the shares of the shelf, the domain and the owner.
	places [3]*list.Element
}

// Keep keeps a value for a lifetime, under an id that is new, on a shelf that holds size bytes.
func (m *Memory) Keep(_ context.Context, name, id string, value []byte, size int, lifetime time.Duration) error {
	owner, domain := Owner(id)
	now := time.Now()

	m.mu.Lock()
	defer m.mu.Unlock()

	if m.shelves == nil {
		m.shelves = map[string]*shelf{}
	}
	if m.shelves[name] == nil {
		m.shelves[name] = &shelf{byID: map[string]*item{}}
	}
	s := m.shelves[name]

	for s.all.items.Len() > 0 && !now.Before(s.all.oldest().expires) {
		s.drop(s.all.oldest())
	}

	s.add(&item{
		id:      id,
		value:   value,
		size:    Size(owner, value),
		expires: now.Add(lifetime),
		domain:  domain,
		owner:   owner,
	})
	for s.all.size > size {
		s.drop(s.all.largest().largest().oldest())
	}

	if s.byID[id] == nil {
		return ErrNoRoom
	}
	return nil
}

// Kept returns what [Memory.Keep] has kept, or nil.
func (m *Memory) Kept(_ context.Context, name, id string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	s := m.shelves[name]
	if s == nil || s.byID[id] == nil || !time.Now().Before(s.byID[id].expires) {
		return nil, nil
	}
	return s.byID[id].value, nil
}

func (s *shelf) add(it *item) {
	s.byID[it.id] = it

	for i, holder := range s.holders(it) {
		holder.size += it.size
		it.places[i] = holder.items.PushBack(it)
	}
}

func (s *shelf) drop(it *item) {
	delete(s.byID, it.id)

	holders := s.holders(it)
	for i, holder := range holders {
		holder.size -= it.size
		holder.items.Remove(it.places[i])
	}

	domain, owner := holders[1], holders[2]
	if owner.items.Len() == 0 {
		delete(domain.below, it.owner)
	}
	if domain.items.Len() == 0 {
		delete(s.all.below, it.domain)
	}
}

// holders returns the shares that an item counts against.
func (s *shelf) holders(it *item) [3]*share {
	domain := s.all.part(it.domain)

	return [3]*share{&s.all, domain, domain.part(it.owner)}
}

func (s *share) part(name string) *share {
	if s.below == nil {
		s.below = map[string]*share{}
	}
	if s.below[name] == nil {
		s.below[name] = &share{}
	}

	return s.below[name]
}

func (s *share) largest() *share {
	var largest *share
	for _, part := range s.below {
		if largest == nil || part.size > largest.size {
			largest = part
		}
	}

	return largest
}

func (s *share) oldest() *item { return s.items.Front().Value.(*item) }
