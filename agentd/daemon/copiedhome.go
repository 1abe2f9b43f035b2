package daemon

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

// A copy of a home names the same keyring entries as the original. So the state
// says which folder it belongs to. In any other folder its entries are borrowed:
// they are read, and never deleted. The copy then stores its keys again under
// names of its own, so that the original's deletions cost it nothing either.
//
// Where the signs are unclear a home counts as a copy, since a spare entry is
// better than a lost key.

const (
	// adoptionTime bounds the delay of a start. What is left waits for the next.
	adoptionTime = 5 * time.Second
	// fileClockLag is how far a file's times can be behind the clock.
	fileClockLag = 10 * time.Millisecond
)

// claimHome makes the state this folder's, and borrows its entries if it was not.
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

	shared := slices.DeleteFunc(slices.Concat(before.held(), before.Loose), d.isInHome())
	isCopy := len(shared) > 0 && !d.isOriginal(before.Home, here)

	d.state.assume(func(s *state) {
		s.Home = here
		if isCopy {
			s.Borrowed = shared
		}
	})

	if isCopy {
		d.config.Logger.Info("this home is a copy, so the entries that it came with stay in their store")
	}
	if len(shared) > 0 {
		_ = d.state.save() // on a full disk, the next start decides again
	}

	return nil
}

// isInHome returns a test for the entries that a copy of the home has copies of.
func (d *Daemon) isInHome() func(slot) bool {
	keys, err := filepath.EvalSymlinks(d.config.File.Dir)
	filesInHome := err != nil || isWithin(keys, d.config.Home)

	return func(entry slot) bool { return entry.Store == agentd.StoreFile && filesInHome }
}

// isOriginal reports whether here is the folder that the state was written in,
// which may have been moved since.
func (d *Daemon) isOriginal(recorded, here homeRecord) bool {
	if recorded == (homeRecord{}) {
		return d.isOlderThanItsKeys()
	}

	// A snapshot, or a folder of another file system, can have the same file id.
	stateFileAt := func(home homeRecord) string { return filepath.Join(home.Path, stateFileName) }
	_, errRecorded := fileIDOf(stateFileAt(recorded))
	originalIsElsewhere := errRecorded == nil && !sameFile(stateFileAt(recorded), stateFileAt(here))

	return recorded.FileID == here.FileID && !originalIsElsewhere
}

// isOlderThanItsKeys tells an original from a copy where the state names no folder.
// The original's lock file was made before its first keys were, and has not changed
// since. A copy's was made later, whatever times the copying kept.
func (d *Daemon) isOlderThanItsKeys() bool {
	made, err := madeAt(filepath.Join(d.config.Home, lockFileName))
	if err != nil {
		return false
	}

	var firstKeys time.Time
	err = d.audit.NewReader().Read(func(e agentd.Event) {
		broughtKeys := e.Error == "" && slices.Contains([]string{"new", "import", "restore", "rotate"}, e.Action)
		if broughtKeys && firstKeys.IsZero() {
			firstKeys = e.Time
		}
	})

	return err == nil && made.Add(fileClockLag).Before(firstKeys)
}

// adoptKeys gives each borrowed key of the keyring an entry of this home's own.
// It runs before any request can, so no other change gets in its way.
func (d *Daemon) adoptKeys(ctx context.Context) {
	if len(d.state.get().Borrowed) == 0 {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, adoptionTime)
	defer cancel()

	for i, identity := range d.state.get().Identities {
		if identity.Store != agentd.StoreKeyring {
			continue
		}

		if err := d.adoptKeysOf(ctx, i); err != nil {
			d.config.Logger.Warn("this home shares keys with its original until its next start", "error", err)
			return
		}
	}
}

func (d *Daemon) adoptKeysOf(ctx context.Context, index int) error {
	current := d.state.get()
	identity := &current.Identities[index]
	records := slices.Clone(identity.Keys)

	var keys []newKey
	for i, held := range records {
		if !slices.Contains(current.Borrowed, slot{identity.Store, held.Entry}) {
			continue
		}

		key, err := d.keys.load(ctx, identity, held)
		if errors.Is(err, keystore.ErrMissing) || errors.Is(err, keystore.ErrDamaged) {
			continue // which must not keep the others borrowed
		} else if err != nil {
			return err
		}

		adopted, placed := place(identity.Store, did.Credential{ID: held.ID, Key: key})
		records[i].Entry = adopted.Entry
		keys = append(keys, placed)
	}

	if len(keys) == 0 {
		return nil
	}

	return d.commit(ctx, keys, func(s *state) error {
		s.Identities[index].Keys = records
		return nil
	})
}
