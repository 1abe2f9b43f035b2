package daemon

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// A copy of a home names the same keyring entries as the original, so either could delete
// the other's keys. To prevent that, the state records which folder it belongs to.
//
// In any other folder the state's entries are borrowed: they are read, and never deleted.
// The copy then stores its keys again under entries of its own, so that it loses nothing
// when the original deletes a key.
//
// In doubt a home counts as a copy, since a spare entry is better than a lost key.

const (
	// keyCopyTimeout bounds the delay of a start. The keys that are left wait for the next start.
	keyCopyTimeout = 5 * time.Second
	// fileClockLag is how far a file's times can be behind the clock.
	fileClockLag = 10 * time.Millisecond
)

// claimHome records this folder in the state. If the state is a copy from
// another folder, its entries become borrowed.
func (d *Daemon) claimHome() error {
	path, err := filepath.Abs(d.config.Home)
	if err != nil {
		return err
	}

	fileID, err := fileIDOf(path)
	if err != nil {
		return err
	}

	here := homeRecord{Path: path, FileID: fileID}
	before := d.state.get()
	if before.Home == here {
		return nil
	}

	shared := d.entriesOutsideHome(before)
	isCopy := len(shared) > 0 && !d.isOriginal(before.Home, here)

	d.state.updateInMemory(func(next *state) {
		next.Home = here
		if isCopy {
			next.Borrowed = shared
		}
	})

	if isCopy {
		d.config.Logger.Info("this home is a copy, so the entries that it came with stay in their store")
	}
	if len(shared) > 0 {
		_ = d.state.save() // On a full disk, the next start decides again.
	}

	return nil
}

// entriesOutsideHome returns the entries that a copy of the home would share with the original.
// A file store inside the home is copied with it, so its entries are not shared.
func (d *Daemon) entriesOutsideHome(current *state) []storeEntry {
	entries := slices.Concat(current.heldEntries(), current.Loose)

	fileStoreDir, err := filepath.EvalSymlinks(d.config.File.Dir)
	if err == nil && !isWithin(fileStoreDir, d.config.Home) {
		return entries
	}

	return slices.DeleteFunc(entries, func(entry storeEntry) bool { return entry.Store == agentd.StoreFile })
}

// isOriginal reports whether here is the folder that the state was written in,
// which may have been moved since.
func (d *Daemon) isOriginal(recorded, here homeRecord) bool {
	if recorded == (homeRecord{}) {
		return d.isOlderThanItsKeys()
	}

	// A snapshot, or a folder of another file system, can have the same file ID as the original.
	// So another state file at the recorded path marks this folder as a copy too.
	recordedState := filepath.Join(recorded.Path, stateFileName)
	_, err := fileIDOf(recordedState)
	originalIsElsewhere := err == nil && !sameFile(recordedState, filepath.Join(here.Path, stateFileName))

	return recorded.FileID == here.FileID && !originalIsElsewhere
}

// isOlderThanItsKeys tells an original from a copy where the state records no folder.
// The original's lock file was made before its first keys were, and has not changed
// since. A copy's lock file was made later, whatever times the copying kept.
func (d *Daemon) isOlderThanItsKeys() bool {
	lockMade, err := madeAt(filepath.Join(d.config.Home, lockFileName))
	if err != nil {
		return false
	}

	keyActions := []string{"new", "import", "restore", "rotate"}

	var firstKeysAdded time.Time
	err = d.audit.NewReader().Read(func(event agentd.Event) {
		addedKeys := event.Error == "" && slices.Contains(keyActions, event.Action)
		if addedKeys && firstKeysAdded.IsZero() {
			firstKeysAdded = event.Time
		}
	})
	if err != nil {
		return false
	}

	return lockMade.Add(fileClockLag).Before(firstKeysAdded)
}

// copyBorrowedKeys gives each borrowed key an entry of this home's own. It runs
// before the daemon takes requests, so nothing else changes the state meanwhile.
func (d *Daemon) copyBorrowedKeys(ctx context.Context) {
	if len(d.state.get().Borrowed) == 0 {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, keyCopyTimeout)
	defer cancel()

	for i, identity := range d.state.get().Identities {
		if identity.Store == agentd.StoreFile {
			continue // The file store may have no passphrase yet, so its keys stay borrowed.
		}
		if _, ok := d.keys.stores[identity.Store]; !ok {
			continue // A store that this version lacks must not keep the other identities' keys borrowed.
		}

		if err := d.copyBorrowedKeysOf(ctx, i); err != nil {
			d.config.Logger.Warn("this home shares keys with its original until its next start", "error", err)
			return
		}
	}
}

// copyBorrowedKeysOf is copyBorrowedKeys for the identity at an index of the state.
func (d *Daemon) copyBorrowedKeysOf(ctx context.Context, index int) error {
	current := d.state.get()
	identity := &current.Identities[index]
	records := slices.Clone(identity.Keys)

	var copies []newKey
	for i, held := range records {
		if !slices.Contains(current.Borrowed, identity.entryOf(held)) {
			continue
		}

		private, err := d.keys.load(ctx, identity, held)
		if isKeyLost(err) {
			continue // One lost key must not keep the others borrowed.
		}
		if err != nil {
			return err
		}

		copied := planKey(identity.Store, did.Credential{ID: held.ID, Key: private})
		copies = append(copies, copied)
		records[i].Entry = copied.Entry
	}

	if len(copies) == 0 {
		return nil
	}

	return d.commit(ctx, copies, func(next *state) error {
		next.Identities[index].Keys = records
		return nil
	})
}
