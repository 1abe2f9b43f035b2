package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// A newKey is a key with the place where it is about to be stored.
type newKey struct {
	slot
	key *did.PrivateKey
}

// place picks an entry for a credential, and returns it as the state will name it.
func place(store agentd.StoreName, c did.Credential) (keyRecord, newKey) {
	entry := rand.Text()
	return keyRecord{ID: c.ID, Thumbprint: c.Key.Public().Thumbprint(), Entry: entry}, newKey{slot{store, entry}, c.Key}
}

// commit is every change to which keys are held. It lists the new entries as
// loose, stores them, and then applies change in one write of the state. So no
// crash leaves an identity without its key, or a key that nothing knows of.
// Entries that change lets go of become loose, for [Daemon.sweep].
func (d *Daemon) commit(ctx context.Context, keys []newKey, change func(*state) error) (err error) {
	for _, k := range keys {
		d.storing.Store(k.slot, true)
	}
	defer func() {
		for _, k := range keys {
			d.storing.Delete(k.slot)
		}
		if err != nil && len(keys) > 0 {
			d.sweepSoon()
		}
	}()
	if len(keys) > 0 {
		if err := d.storeKeys(ctx, keys); err != nil {
			return err
		}
	}
	return d.state.update(func(s *state) error {
		before := slices.Concat(s.Loose, s.held())
		if err := change(s); err != nil {
			return err
		}
		held := map[slot]bool{}
		for _, entry := range s.held() {
			held[entry] = true
		}
		s.Loose = slices.DeleteFunc(before, func(entry slot) bool { return held[entry] })
		return nil
	})
}

func (d *Daemon) storeKeys(ctx context.Context, keys []newKey) error {
	asked := map[agentd.StoreName]bool{}
	for _, k := range keys { // so that a store that is plainly shut leaves no trace
		if !asked[k.Store] {
			if err := d.keys.ready(ctx, k.slot); err != nil {
				return err
			}
		}
		asked[k.Store] = true
	}
	err := d.state.update(func(s *state) error {
		for _, k := range keys {
			s.Loose = append(s.Loose, k.slot)
		}
		return nil
	})
	for _, k := range keys {
		if err == nil {
			err = d.keys.put(ctx, k)
		}
	}
	return err
}

// sweep deletes the loose entries, and only forgets those that are borrowed.
// What fails stays listed for the next time.
func (d *Daemon) sweep(ctx context.Context) error {
	gone := map[slot]bool{}
	failed := map[agentd.StoreName]error{}

	for _, entry := range d.state.get().Loose {
		// In this order: once its commit has ended, the state says if it is held.
		_, storing := d.storing.Load(entry)
		current := d.state.get()
		if storing || failed[entry.Store] != nil || !slices.Contains(current.Loose, entry) {
			continue
		}

		d.keys.forget(entry)
		if slices.Contains(current.Borrowed, entry) {
			gone[entry] = true
		} else if err := d.keys.delete(ctx, entry); err == nil {
			gone[entry] = true
		} else {
			failed[entry.Store] = fmt.Errorf("unused keys stay in the %s store until the daemon's next start: %w",
				entry.Store, err)
		}
	}

	err := errors.Join(failed[agentd.StoreKeyring], failed[agentd.StoreFile])
	if len(gone) == 0 {
		return err
	}

	isGone := func(entry slot) bool { return gone[entry] }
	return errors.Join(err, d.state.update(func(s *state) error {
		s.Loose = slices.DeleteFunc(s.Loose, isGone)
		s.Borrowed = slices.DeleteFunc(s.Borrowed, isGone)
		return nil
	}))
}

// removeHalfWritten deletes the temporary files of writes that a crash cut short.
// One could hold a key, which would outlive its identity.
func removeHalfWritten(dir, pattern string) {
	names, _ := fs.Glob(os.DirFS(dir), "."+pattern+".*.tmp")
	for _, name := range names {
		_ = os.Remove(filepath.Join(dir, name)) // the next start tries again
	}
}

// sweepSoon asks [Daemon.sweeper] for a sweep, which a store that hangs could make slow.
func (d *Daemon) sweepSoon() {
	select {
	case d.sweeps <- struct{}{}:
	default:
	}
}

func (d *Daemon) sweeper() {
	for {
		if err := d.sweep(d.life); err != nil && d.life.Err() == nil {
			d.config.Logger.Warn("cannot tidy up", "error", err)
		}
		select {
		case <-d.sweeps:
		case <-d.life.Done():
			return
		}
	}
}
