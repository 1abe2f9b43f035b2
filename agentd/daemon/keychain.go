package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/signer"
)

// A keychain loads each request key once. No lock is held while a store is
// called, so a store that hangs stops only the keys that are not loaded yet.
type keychain struct {
	keyring keystore.Store
	file    *keystore.File

	loading singleflight.Group
	mu      sync.RWMutex
	signers map[string]signer.Signer // by entry
}

func newKeychain(file keystore.FileConfig) *keychain {
	return &keychain{keyring: keystore.NewKeyring(), file: keystore.NewFile(file), signers: map[string]signer.Signer{}}
}

func (k *keychain) store(name agentd.StoreName) (keystore.Store, error) {
	switch name {
	case agentd.StoreKeyring:
		return k.keyring, nil
	case agentd.StoreFile:
		return k.file, nil
	}
	return nil, errorf(agentd.CodeBadRequest, "unknown store %.40q: want keyring or file", name)
}

// signer returns the signer for an identity's request key.
func (k *keychain) signer(ctx context.Context, r *record) (signer.Signer, error) {
	i := slices.IndexFunc(r.Keys, func(key keyRecord) bool { return key.ID == r.RequestKey })
	if i < 0 {
		return nil, fmt.Errorf("identity %s: the state names no entry for its request key", r.Name)
	}
	entry := r.Keys[i].Entry
	k.mu.RLock()
	s := k.signers[entry]
	k.mu.RUnlock()
	if s != nil {
		return s, nil
	}
	loaded, err, _ := k.loading.Do(entry, func() (any, error) {
		// The load is shared, so it outlives its first caller. Stores have deadlines.
		key, err := k.load(context.WithoutCancel(ctx), r, r.Keys[i])
		if err != nil {
			return nil, err
		}
		s, err := signer.New(did.Credential{ID: r.RequestKey, Key: key})
		if err != nil {
			return nil, err
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		k.signers[entry] = s
		return s, nil
	})
	s, _ = loaded.(signer.Signer)
	return s, err
}

// load reads a key from the store that its identity names, and from no other.
func (k *keychain) load(ctx context.Context, r *record, want keyRecord) (*did.PrivateKey, error) {
	store, err := k.store(r.Store)
	if err != nil {
		return nil, err
	}
	key, err := store.Get(ctx, want.Entry)
	if err == nil && key.Public().Thumbprint() != want.Thumbprint {
		err = fmt.Errorf("%w: its entry holds another key", keystore.ErrMissing)
	}
	if err != nil {
		return nil, fmt.Errorf("identity %s: %w", r.Name, err)
	}
	return key, nil
}
