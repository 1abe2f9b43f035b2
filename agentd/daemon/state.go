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

const (
	stateVersion = 1
	maxStateSize = 1 << 30
)

// A stateFile serves snapshots without a lock, so that signing never waits for
// a write.
type stateFile struct {
	path    string
	writing sync.Mutex
	closed  bool // guarded by writing
	current atomic.Pointer[state]
}

func openState(path string) (*stateFile, error) {
	s := &state{Version: stateVersion}
	text, err := textfile.Read(path, maxStateSize)
	if err == nil {
		s, err = decodeState(text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot use %s, and left it as it is: %w", path, err)
	}
	f := &stateFile{path: path}
	f.current.Store(s)
	return f, nil
}

func decodeState(text []byte) (*state, error) {
	// The version is read alone, since a later one may have another shape.
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(text, &header); {
	case err != nil:
		return nil, err
	case header.Version > stateVersion:
		return nil, fmt.Errorf("its format %d is from a newer didwba; this one reads up to %d", header.Version, stateVersion)
	case header.Version < 1:
		return nil, errors.New("it has no format version")
	}
	s := &state{}
	if err := json.Unmarshal(text, s); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.Identities, func(r record) bool { return r.DID.IsZero() }); i >= 0 {
		return nil, fmt.Errorf("its identity number %d has no DID", i+1)
	}
	return s, nil
}

// get returns the current state, which must not be changed.
func (f *stateFile) get() *state { return f.current.Load() }

// close ends all writing. A request can outlast the drain, and must not then
// write over the state of the home's next daemon.
func (f *stateFile) close() {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.closed = true
}

// update applies change to a copy, which takes effect once it is on disk.
// change must replace a record's slices, and not write into them.
func (f *stateFile) update(change func(*state) error) error {
	f.writing.Lock()
	defer f.writing.Unlock()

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

	err = atomicfile.Write(f.path, append(text, '\n'), 0o600)
	if err == nil || errors.Is(err, atomicfile.ErrUnsynced) {
		f.current.Store(next)
	}
	if err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}

	return nil
}

// assume is update for a change that must take effect on a full disk too. It
// reaches the file with the next write, so each start must be able to redo it.
func (f *stateFile) assume(change func(*state)) {
	f.writing.Lock()
	defer f.writing.Unlock()

	next := f.get().clone()
	change(next)
	f.current.Store(next)
}

// save writes what has been assumed.
func (f *stateFile) save() error {
	return f.update(func(*state) error { return nil })
}

func (s *state) clone() *state {
	next := *s
	next.Identities = slices.Clone(s.Identities)
	next.Grants = slices.Clone(s.Grants)
	next.Loose = slices.Clone(s.Loose)
	next.Borrowed = slices.Clone(s.Borrowed)

	return &next
}
