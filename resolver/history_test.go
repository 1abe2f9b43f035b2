package resolver

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// A mapStore is a HistoryStore that can be made to fail.
type mapStore struct {
	mu      sync.Mutex
	records map[string][]byte
	saves   int
	fault   error
}

func newMapStore() *mapStore {
	return &mapStore{records: map[string][]byte{}}
}

func (m *mapStore) Load(context.Context) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	return maps.Clone(m.records), m.fault
}

func (m *mapStore) Save(_ context.Context, key string, record []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()

	if m.fault != nil {
		return m.fault
	}

	m.saves++
	m.records[key] = record
	if record == nil {
		delete(m.records, key)
	}

	return nil
}

func TestHistoryOutlivesARestart(t *testing.T) {
	onWeb(t, func(w *web) {
		store := newMapStore()
		w.restart(Config{History: store})

		alice := create(did.E1)
		newer := rekeyed(alice, time.Now())
		w.offer(alice.Document, nil)
		w.offer(newer, nil)

		w.restart(Config{History: store})
		w.offer(alice.Document, ErrRollback)
		w.offer(newer, nil)
		if store.saves != 2 {
			w.Errorf("%d saves, want one for each change", store.saves)
		}

		successor := w.serve(create(did.E1).Document)
		w.offer(retired(alice, successor.ID(), alice.Binding), nil)
		must(w.Follow(w.Context(), newer.ID()))

		w.restart(Config{History: store})
		w.offer(newer, ErrRollback)
		w.offer(retired(alice, create(did.E1).Document.ID(), alice.Binding), ErrConflict)
	})
}

func TestAFailingHistoryStore(t *testing.T) {
	onWeb(t, func(w *web) {
		full := errors.New("the disk is full")
		store := newMapStore()
		alice := create(did.E1)
		newer := rekeyed(alice, time.Now())

		store.fault = full
		w.restart(Config{History: store})
		w.offer(alice.Document, ErrBusy)

		store.fault = nil
		w.offer(alice.Document, nil)

		store.fault = full
		w.offer(newer, nil)
		w.offer(alice.Document, ErrRollback)

		store.fault = nil
		w.offer(newer, nil)

		w.restart(Config{History: store})
		w.offer(alice.Document, ErrRollback)
	})
}

// flood resolves new DIDs, and then empties the cache.
func (w *web) flood(format string, count int) {
	for _, location := range numbered(format, count) {
		must(w.Resolve(w.Context(), w.serve(bare(location)).ID()))
	}

	w.cache.InvalidateAll()
}

func TestAFloodDoesNotFlushTheHistory(t *testing.T) {
	for _, format := range []string{"agents.test/%d", "h%d.other.test/a", "d%d.test/a"} {
		onWeb(t, func(w *web) {
			store := newMapStore()
			w.restart(Config{History: store})
			w.history.capacity = 50
			w.history.minimum = 5

			alice := create(did.E1)
			w.offer(rekeyed(alice, time.Now().Add(time.Second)), nil)

			w.flood(format, 200)

			w.offer(alice.Document, ErrRollback)
			if len(w.history.slots) != 50 || len(store.records) != 50 {
				w.Errorf("%s: %d records in memory and %d stored", format, len(w.history.slots), len(store.records))
			}
		})
	}
}

func TestAFullHistoryMakesRoom(t *testing.T) {
	for name, c := range map[string]struct {
		format string
		pause  time.Duration
	}{
		"from a crowded domain": {"h%d.other.test/a", 0},
		"from idle records":     {"d%d.test/a", maxIdle + 2*day},
	} {
		t.Run(name, func(t *testing.T) {
			onWeb(t, func(w *web) {
				store := newMapStore()
				w.restart(Config{History: store})
				w.history.capacity = 50
				w.history.minimum = 5

				w.flood(c.format, 100)
				time.Sleep(c.pause)

				alice := create(did.E1)
				w.offer(rekeyed(alice, time.Now().Add(time.Second)), nil)

				w.flood(c.format+"gain", 100)

				w.offer(alice.Document, ErrRollback)
				if len(store.records) != 50 {
					w.Errorf("%d records are stored", len(store.records))
				}
			})
		})
	}
}

func TestTheCacheStandsInForAFullHistory(t *testing.T) {
	onWeb(t, func(w *web) {
		w.history.capacity = 0

		alice := create(did.E1)
		w.offer(rekeyed(alice, time.Now().Add(time.Second)), nil)
		w.offer(alice.Document, ErrRollback)
	})
}

func TestAStoredRecordIsSmall(t *testing.T) {
	var full []digest
	for n := range 100 {
		full = withDigest(full, ^digest(n))
	}

	now := time.Now()
	largest := storedRecord{recordFormat, strings.Repeat("a", 253), now, now, record{
		now, full[0], now, full, full, full[0], full, true, full[0],
	}}

	if size := len(must(json.Marshal(largest))); size > 2<<10 {
		t.Errorf("%d bytes", size)
	}
}

// historyFixture is a store's records, with the documents that they must refuse and accept.
type historyFixture struct {
	Records           map[string]string
	Refused, Accepted []string
}

func TestHistoryFormat(t *testing.T) {
	var fixture historyFixture
	testenv.Check(json.Unmarshal(must(os.ReadFile("testdata/history-v1.json")), &fixture))

	onWeb(t, func(w *web) {
		store := newMapStore()
		for key, record := range fixture.Records {
			store.records[key] = []byte(record)
		}
		w.restart(Config{History: store})
		time.Sleep(day)

		for _, text := range fixture.Refused {
			w.offer(must(did.ParseDocument([]byte(text))), ErrRollback)
		}
		for _, text := range fixture.Accepted {
			w.offer(must(did.ParseDocument([]byte(text))), nil)
		}

		for record, want := range map[string]string{`{"version": 2}`: "upgrade didwba", `{"vers`: "damaged"} {
			store.records["other"] = []byte(record)
			w.restart(Config{History: store})

			_ = wantError(w.T, w.Resolver, bare("agents.test/a").ID(), ErrBusy, want)
		}
	})
}
