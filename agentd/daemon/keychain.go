package daemon

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/signer"
)

// A keychain is the daemon's one way to the stores. It loads each request key
// once. No lock is held while a store is called, so a store that hangs stops
// only the keys that are not loaded yet.
type keychain struct {
	keyring keystore.Store
	file    *keystore.File
	// idleLimit, if set, is the time with no use of a key after which it is locked.
	idleLimit time.Duration

	loading singleflight.Group
	usedAt  atomic.Int64 // Unix nanoseconds
	mu      sync.RWMutex
	locked  bool
	signers map[string]signer.Signer // by entry
}

func newKeychain(file keystore.FileConfig) *keychain {
	k := &keychain{keyring: keystore.NewKeyring(), file: keystore.NewFile(file), signers: map[string]signer.Signer{}}
	k.touch()
	return k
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

// use runs op on a store, unless the keychain is locked before or meanwhile.
func (k *keychain) use(name agentd.StoreName, op func(keystore.Store) error) error {
	store, err := k.store(name)
	if err != nil {
		return err
	}
	if k.isLocked() {
		return errLocked()
	}
	k.touch()
	err = op(store)
	if k.isLocked() {
		k.file.Lock() // op may have opened it again
		return errLocked()
	}
	return err
}

// ready reports whether a store can be expected to take a key.
func (k *keychain) ready(ctx context.Context, next slot) error {
	return k.use(next.Store, func(s keystore.Store) error {
		if next.Store == agentd.StoreFile {
			return k.file.Open()
		}
		if _, err := s.Get(ctx, next.Entry); !errors.Is(err, keystore.ErrMissing) {
			return err
		}
		return nil
	})
}

func (k *keychain) put(ctx context.Context, n newKey) error {
	return k.use(n.Store, func(s keystore.Store) error { return s.Put(ctx, n.Entry, n.key) })
}

// forget drops an entry's key from memory.
func (k *keychain) forget(entry slot) {
	k.mu.Lock()
	defer k.mu.Unlock()

	delete(k.signers, entry.Entry)
}

// delete works while locked, since it reads no key.
func (k *keychain) delete(ctx context.Context, entry slot) error {
	store, err := k.store(entry.Store)
	if err != nil {
		return err
	}

	return store.Delete(ctx, entry.Entry)
}

// load reads a key from the store that its identity names, and from no other.
func (k *keychain) load(ctx context.Context, r *record, want keyRecord) (key *did.PrivateKey, err error) {
	err = k.use(r.Store, func(s keystore.Store) (err error) {
		if key, err = s.Get(ctx, want.Entry); err == nil && key.Public().Thumbprint() != want.Thumbprint {
			err = fmt.Errorf("%w: its entry holds another key", keystore.ErrMissing)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("identity %s: %w", r.Name, err)
	}
	return key, nil
}

// signer returns the signer for an identity's request key.
func (k *keychain) signer(ctx context.Context, r *record) (signer.Signer, error) {
	want, ok := r.key(r.RequestKey)
	if !ok {
		return nil, fmt.Errorf("identity %s: the state names no entry for its request key", r.Name)
	}

	k.mu.RLock()
	s := k.signers[want.Entry]
	k.mu.RUnlock()
	if s != nil && !k.isLocked() {
		k.touch()
		return s, nil
	}

	loaded, err, _ := k.loading.Do(want.Entry, func() (any, error) {
		// The load is shared, so it outlives its first caller. Stores have deadlines.
		key, err := k.load(context.WithoutCancel(ctx), r, want)
		if err != nil {
			return nil, err
		}
		s, err := signer.New(did.Credential{ID: want.ID, Key: key})
		if err != nil {
			return nil, err
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.locked {
			return nil, errLocked()
		}
		k.signers[want.Entry] = s
		return s, nil
	})
	s, _ = loaded.(signer.Signer)
	return s, err
}

func (k *keychain) lock() {
	k.mu.Lock()
	k.locked = true
	clear(k.signers)
	k.mu.Unlock()
	k.file.Lock()
	debug.FreeOSMemory() // the nearest that Go comes to wiping
}

func (k *keychain) unlock() {
	k.touch()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.locked = false
}

// isLocked does not wait for the idle lock's timer, which a request can beat
// when a laptop wakes.
func (k *keychain) isLocked() bool {
	k.mu.RLock()
	defer k.mu.RUnlock()

	return k.locked || k.isOverdue()
}

// isDueToLock reports whether the idle limit has passed, and lock is yet to be called.
func (k *keychain) isDueToLock() bool {
	k.mu.RLock()
	defer k.mu.RUnlock()

	return !k.locked && k.isOverdue()
}

// isOverdue goes by the wall clock, so that a laptop's sleep counts.
func (k *keychain) isOverdue() bool {
	return k.idleLimit > 0 && k.idle() >= k.idleLimit
}

func (k *keychain) touch() { k.usedAt.Store(time.Now().UnixNano()) }

func (k *keychain) idle() time.Duration { return time.Since(time.Unix(0, k.usedAt.Load())) }
