package daemon

import (
	"context"
	"sync"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// A memoryStore is the least that a [keystore.Store] must be.
type memoryStore struct {
	keys sync.Map
}

func (s *memoryStore) Put(_ context.Context, entry string, key *did.PrivateKey) error {
	s.keys.Store(entry, key)
	return nil
}

func (s *memoryStore) Get(_ context.Context, entry string) (*did.PrivateKey, error) {
	key, ok := s.keys.Load(entry)
	if !ok {
		return nil, keystore.ErrMissing
	}

	return key.(*did.PrivateKey), nil
}

func (s *memoryStore) Delete(_ context.Context, entry string) error {
	s.keys.Delete(entry)
	return nil
}

func (s *memoryStore) count() (n int) {
	for range s.keys.Range {
		n++
	}

	return n
}

// The daemon needs nothing for a new kind of store but its row in the keychain's table.
func TestAnotherStoreNeedsOnlyItsRow(t *testing.T) {
	ctx := t.Context()
	store := &memoryStore{}
	r := newRig(t).start()
	r.daemon.keys.stores["memory"] = store

	alice := testenv.Must(r.Create(ctx, agentd.CreateRequest{Location: "example.com/alice", Store: "memory"}))
	wantSigns(t, r, alice.Document)
	if store.count() != 2 {
		t.Errorf("the store has %d keys", store.count())
	}

	testenv.Check(r.Lock(ctx))
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeLocked, "")
	testenv.Check(r.Unlock(ctx, ""))

	testenv.Must(r.Rotate(ctx, agentd.RotateRequest{Binding: true}))
	rotated := r.finishRotation()
	r.wantRestore(r.backup(), agentd.RestoreSame, "")

	testenv.Must(r.Remove(ctx, rotated.DID))
	eventually(t, "the deletion of the keys", func() bool { return store.count() == 0 })
}
