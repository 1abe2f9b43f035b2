package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/textfile"
)

const maxStateSize = 1 << 30

// A stateFile is state.json and its content in memory. Readers get a snapshot without
// a lock, so that signing never waits for a write.
type stateFile struct {
	path    string
	current atomic.Pointer[state]

	writeMu sync.Mutex
	closed  bool // guarded by writeMu
}

// openState reads the state at path. A missing file is an empty state.
func openState(path string) (*stateFile, error) {
	initial, err := readState(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s, and left it as it is: %w", path, err)
	}

	file := &stateFile{path: path}
	file.current.Store(initial)

	return file, nil
}

func readState(path string) (*state, error) {
	text, err := textfile.Read(path, maxStateSize)
	if errors.Is(err, fs.ErrNotExist) {
		return &state{Version: stateVersion}, nil
	}
	if err != nil {
		return nil, err
	}

	if err := checkStateVersion(text); err != nil {
		return nil, err
	}

	stored := &state{}
	if err := json.Unmarshal(text, stored); err != nil {
		return nil, err
	}

	for i, identity := range stored.Identities {
		if identity.DID.IsZero() {
			return nil, fmt.Errorf("its identity number %d has no DID", i+1)
		}
	}

	return stored, nil
}

// checkStateVersion reads the version alone, since a later format may have another shape.
func checkStateVersion(text []byte) error {
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(text, &header); err != nil {
		return err
	}

	if header.Version > stateVersion {
		return fmt.Errorf("its format %d is from a newer didwba; this one reads up to %d", header.Version, stateVersion)
	}
	if header.Version < 1 {
		return errors.New("it has no format version")
	}

	return nil
}

// get returns the current state, which must not be changed.
func (f *stateFile) get() *state {
	return f.current.Load()
}

// close ends all writing. A request can outlast the drain, and must not then
// write over the state of the home's next daemon.
func (f *stateFile) close() {
	f.writeMu.Lock()
	defer f.writeMu.Unlock()

	f.closed = true
}

// update applies change to a copy of the state, which takes effect once it is on disk.
//
// The copy shares each record's slices and pointers with the snapshots that readers hold.
// So change must replace those, and not write into them.
func (f *stateFile) update(change func(*state) error) error {
	f.writeMu.Lock()
	defer f.writeMu.Unlock()

	if f.closed {
		return errors.New("the daemon has stopped")
	}

	next := f.get().clone()
	if err := change(next); err != nil {
		return err
	}

	text, err := json.MarshalIndent(next, "", "  ")
	if err != nil {
		return err
	}

	// After ErrUnsynced the file has been replaced too, and memory must agree with the file.
	err = atomicfile.Write(f.path, append(text, '\n'), 0o600)
	if err == nil || errors.Is(err, atomicfile.ErrUnsynced) {
		f.current.Store(next)
	}
	if err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}

	return nil
}

// updateInMemory is update for a change that must take effect on a full disk too. The change
// reaches the file only with the next write, so each start of the daemon must be able to redo it.
func (f *stateFile) updateInMemory(change func(*state)) {
	f.writeMu.Lock()
	defer f.writeMu.Unlock()

	next := f.get().clone()
	change(next)
	f.current.Store(next)
}

// save writes the changes of updateInMemory.
func (f *stateFile) save() error {
	return f.update(func(*state) error { return nil })
}

// clone copies the state's own lists, and nothing within their records.
func (s *state) clone() *state {
	next := *s
	next.Identities = slices.Clone(s.Identities)
	next.Grants = slices.Clone(s.Grants)
	next.Loose = slices.Clone(s.Loose)
	next.Borrowed = slices.Clone(s.Borrowed)

	return &next
}
