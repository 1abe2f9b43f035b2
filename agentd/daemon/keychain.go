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

// A keychain is the daemon's only way to the key stores, and enforces the daemon's lock.
//
// It keeps request keys in memory, and reads any other key from its store on each use.
// No mutex is held while a store is called, so a store that hangs stops only the keys
// that are not in memory yet.
type keychain struct {
	stores map[agentd.StoreName]keystore.Store
	// file is in stores too. It is the one store that the daemon itself opens and locks.
	file *keystore.File
	// idleLimit, if set, is the time with no use of a key after which the keychain is locked.
	idleLimit time.Duration

	loading singleflight.Group // by entry name
	usedAt  atomic.Int64       // Unix nanoseconds

	mu      sync.RWMutex
	locked  bool
	signers map[string]signer.Signer // the request keys, by entry name
}

func newKeychain(fileConfig keystore.FileConfig, idleLimit time.Duration) *keychain {
	file := keystore.NewFile(fileConfig)

	keys := &keychain{
		stores: map[agentd.StoreName]keystore.Store{
			agentd.StoreKeyring: keystore.NewKeyring(),
			agentd.StoreFile:    file,
		},
		file:      file,
		idleLimit: idleLimit,
		signers:   map[string]signer.Signer{},
	}
	keys.markUsed()

	return keys
}

// store returns a store by its name. To read or write a key, go through withStore.
func (k *keychain) store(name agentd.StoreName) (keystore.Store, error) {
	store, ok := k.stores[name]
	if !ok {
		return nil, errorf(agentd.CodeBadRequest, "unknown store %.40q: want keyring or file", name)
	}

	return store, nil
}

// withStore runs an operation on a store. It fails if the keychain is locked, before or afterwards.
func (k *keychain) withStore(name agentd.StoreName, operation func(keystore.Store) error) error {
	store, err := k.store(name)
	if err != nil {
		return err
	}

	if k.isLocked() {
		return errLocked()
	}
	k.markUsed()

	err = operation(store)

	if k.isLocked() {
		k.file.Lock() // The operation may have opened the file store again.
		return errLocked()
	}

	return err
}

// checkReady fails if the store of a new entry cannot be expected to take a key.
func (k *keychain) checkReady(ctx context.Context, entry storeEntry) error {
	return k.withStore(entry.Store, func(store keystore.Store) error {
		// The file store would report a missing key without asking for its passphrase.
		if entry.Store == agentd.StoreFile {
			return k.file.Open()
		}

		_, err := store.Get(ctx, entry.Entry)
		if errors.Is(err, keystore.ErrMissing) {
			return nil
		}

		return err
	})
}

func (k *keychain) put(ctx context.Context, key newKey) error {
	return k.withStore(key.Store, func(store keystore.Store) error {
		return store.Put(ctx, key.Entry, key.private)
	})
}

// forget drops an entry's key from memory.
func (k *keychain) forget(entry storeEntry) {
	k.mu.Lock()
	defer k.mu.Unlock()

	delete(k.signers, entry.Entry)
}

// delete removes an entry from its store. It reads no key, so it works while the keychain is locked.
func (k *keychain) delete(ctx context.Context, entry storeEntry) error {
	store, err := k.store(entry.Store)
	if err != nil {
		return err
	}

	return store.Delete(ctx, entry.Entry)
}

// load reads a key from the store that its identity names, and from no other.
// It checks that the entry still holds the key that the state expects.
func (k *keychain) load(ctx context.Context, identity *identityRecord, want keyRecord) (*did.PrivateKey, error) {
	var key *did.PrivateKey

	err := k.withStore(identity.Store, func(store keystore.Store) (err error) {
		key, err = store.Get(ctx, want.Entry)
		if err != nil {
			return err
		}
		if key.Public().Thumbprint() != want.Thumbprint {
			return fmt.Errorf("%w: its entry holds another key", keystore.ErrMissing)
		}

		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("identity %s: %w", identity.Name, err)
	}

	return key, nil
}

// credential loads the key of an identity that has the DID URL keyID.
func (k *keychain) credential(ctx context.Context, identity *identityRecord, keyID string) (did.Credential, error) {
	held, ok := identity.key(keyID)
	if !ok {
		return did.Credential{}, fmt.Errorf("identity %s: %w: %.200q is not among its keys",
			identity.Name, keystore.ErrMissing, keyID)
	}

	key, err := k.load(ctx, identity, held)
	if err != nil {
		return did.Credential{}, err
	}

	return did.Credential{ID: keyID, Key: key}, nil
}

// signer returns the signer for an identity's request key.
func (k *keychain) signer(ctx context.Context, identity *identityRecord) (signer.Signer, error) {
	want, ok := identity.key(identity.RequestKey)
	if !ok {
		return nil, fmt.Errorf("identity %s: the state names no entry for its request key", identity.Name)
	}

	k.mu.RLock()
	cached := k.signers[want.Entry]
	k.mu.RUnlock()

	if cached != nil && !k.isLocked() {
		k.markUsed()
		return cached, nil
	}

	// Callers share one load, so it must outlive the first of them. Each store has its own timeout.
	loaded, err, _ := k.loading.Do(want.Entry, func() (any, error) {
		return k.loadSigner(context.WithoutCancel(ctx), identity, want)
	})
	if err != nil {
		return nil, err
	}

	return loaded.(signer.Signer), nil
}

// loadSigner reads a request key from its store, and keeps it in memory.
func (k *keychain) loadSigner(ctx context.Context, identity *identityRecord, want keyRecord) (signer.Signer, error) {
	key, err := k.load(ctx, identity, want)
	if err != nil {
		return nil, err
	}

	loaded, err := signer.New(did.Credential{ID: want.ID, Key: key})
	if err != nil {
		return nil, err
	}

	k.mu.Lock()
	defer k.mu.Unlock()

	if k.locked {
		return nil, errLocked()
	}
	k.signers[want.Entry] = loaded

	return loaded, nil
}

// lock drops every key from memory, and refuses to load one until unlock.
func (k *keychain) lock() {
	k.mu.Lock()
	k.locked = true
	clear(k.signers)
	k.mu.Unlock()

	k.file.Lock()
	debug.FreeOSMemory() // This is the nearest that Go comes to wiping the keys.
}

func (k *keychain) unlock() {
	k.markUsed()

	k.mu.Lock()
	defer k.mu.Unlock()

	k.locked = false
}

// isLocked is true as soon as the idle limit has passed. When a laptop wakes,
// a request can arrive before the timer that calls lock.
func (k *keychain) isLocked() bool {
	k.mu.RLock()
	defer k.mu.RUnlock()

	return k.locked || k.isPastIdleLimit()
}

// isDueToLock reports whether the idle limit has passed, and lock is yet to be called.
func (k *keychain) isDueToLock() bool {
	k.mu.RLock()
	defer k.mu.RUnlock()

	return !k.locked && k.isPastIdleLimit()
}

func (k *keychain) isPastIdleLimit() bool {
	return k.idleLimit > 0 && k.idle() >= k.idleLimit
}

func (k *keychain) markUsed() {
	k.usedAt.Store(time.Now().UnixNano())
}

// idle returns the time since a key was last used. It goes by the wall clock, so that a laptop's sleep counts.
func (k *keychain) idle() time.Duration {
	return time.Since(time.Unix(0, k.usedAt.Load()))
}
