package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// A newKey is a key with the place where it is about to be stored.
type newKey struct {
	storeEntry
	id      string // the key's DID URL
	private *did.PrivateKey
}

// planKey picks a random entry for a credential. It stores nothing: [Daemon.commit] does.
func planKey(store agentd.StoreName, credential did.Credential) newKey {
	return newKey{
		storeEntry: storeEntry{Store: store, Entry: rand.Text()},
		id:         credential.ID,
		private:    credential.Key,
	}
}

// record returns the key as the state will name it.
func (k newKey) record() keyRecord {
	return keyRecord{ID: k.id, Thumbprint: k.private.Public().Thumbprint(), Entry: k.Entry}
}

// commit makes every change to which keys are held. It has three steps:
//
//  1. The state lists the new keys' entries as loose.
//  2. The keys go into their stores.
//  3. One write of the state applies change. An entry that an identity now holds is no
//     longer loose, and an entry that change has dropped becomes loose.
//
// So no crash leaves an identity without its key, or a key that the state does not know of.
// [Daemon.sweep] deletes the loose entries later.
func (d *Daemon) commit(ctx context.Context, keys []newKey, change func(*state) error) (err error) {
	// The new entries are loose for a while, and a sweep must leave them alone.
	for _, key := range keys {
		d.committing.Store(key.storeEntry, true)
	}
	defer func() {
		for _, key := range keys {
			d.committing.Delete(key.storeEntry)
		}
		if err != nil && len(keys) > 0 {
			d.requestSweep()
		}
	}()

	if err := d.storeKeys(ctx, keys); err != nil {
		return err
	}

	return d.state.update(func(next *state) error {
		known := slices.Concat(next.Loose, next.heldEntries())

		if err := change(next); err != nil {
			return err
		}

		held := map[storeEntry]bool{}
		for _, entry := range next.heldEntries() {
			held[entry] = true
		}
		next.Loose = slices.DeleteFunc(known, func(entry storeEntry) bool { return held[entry] })

		return nil
	})
}

// storeKeys does the first two steps of a commit.
func (d *Daemon) storeKeys(ctx context.Context, keys []newKey) error {
	if len(keys) == 0 {
		return nil
	}

	// A store that is locked or unreachable fails here, before anything is written.
	checked := map[agentd.StoreName]bool{}
	for _, key := range keys {
		if checked[key.Store] {
			continue
		}
		checked[key.Store] = true

		if err := d.keys.checkReady(ctx, key.storeEntry); err != nil {
			return err
		}
	}

	err := d.state.update(func(next *state) error {
		for _, key := range keys {
			next.Loose = append(next.Loose, key.storeEntry)
		}

		return nil
	})
	if err != nil {
		return err
	}

	for _, key := range keys {
		if err := d.keys.put(ctx, key); err != nil {
			return err
		}
	}

	return nil
}

// sweep deletes the loose entries from their stores, and then from the state.
// An entry that cannot be deleted stays listed for the next sweep.
func (d *Daemon) sweep(ctx context.Context) error {
	gone, errDelete := d.deleteLooseEntries(ctx)
	if len(gone) == 0 {
		return errDelete
	}

	isGone := func(entry storeEntry) bool { return gone[entry] }
	errSave := d.state.update(func(next *state) error {
		next.Loose = slices.DeleteFunc(next.Loose, isGone)
		next.Borrowed = slices.DeleteFunc(next.Borrowed, isGone)

		return nil
	})

	return errors.Join(errDelete, errSave)
}

// deleteLooseEntries returns the entries that the state need no longer list.
// It gives up on a store at that store's first failure.
func (d *Daemon) deleteLooseEntries(ctx context.Context) (map[storeEntry]bool, error) {
	gone := map[storeEntry]bool{}
	failedStores := map[agentd.StoreName]bool{}
	var failures []error

	for _, entry := range d.state.get().Loose {
		// The order matters: only a state that is read after the entry's commit says whether it is held.
		_, committing := d.committing.Load(entry)
		current := d.state.get()

		if committing || failedStores[entry.Store] || !slices.Contains(current.Loose, entry) {
			continue
		}

		d.keys.forget(entry)

		// A borrowed entry stays in its store, for the home that owns it.
		if slices.Contains(current.Borrowed, entry) {
			gone[entry] = true
			continue
		}

		if err := d.keys.delete(ctx, entry); err != nil {
			failedStores[entry.Store] = true
			failures = append(failures,
				fmt.Errorf("unused keys stay in the %s store until the daemon's next start: %w", entry.Store, err))
			continue
		}

		gone[entry] = true
	}

	return gone, errors.Join(failures...)
}

// requestSweep asks for a sweep without waiting for it, since a store that hangs makes a sweep slow.
func (d *Daemon) requestSweep() {
	select {
	case d.sweepRequests <- struct{}{}:
	default:
	}
}

// sweepInBackground sweeps at the daemon's start, and then on each request.
func (d *Daemon) sweepInBackground() {
	for {
		err := d.sweep(d.lifetime)
		if err != nil && d.lifetime.Err() == nil {
			d.config.Logger.Warn("cannot tidy up", "error", err)
		}

		select {
		case <-d.sweepRequests:
		case <-d.lifetime.Done():
			return
		}
	}
}
