package form

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/textfile"
)

const (
	fileVersion = 1
	maxFile     = 8 << 20
)

// A fileHeader opens both formats.
type fileHeader struct {
	Kind    string `json:"didwba_form"`
	Version int    `json:"version"`
}

// A privateFile is for its owner alone. With no path it is in memory.
type privateFile struct {
	path, kind string
	memory     []byte
}

func (f *privateFile) failure(err error) error {
	if err == nil {
		return nil
	}
	return problem(CodeFile, "the %s file %s: %v", f.kind, f.path, err).because(err)
}

// read takes an empty file, such as mktemp leaves, for an absent one.
func (f *privateFile) read(into any) (found bool, err error) {
	text := f.memory
	if f.path != "" {
		if text, err = readPrivate(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, f.failure(err)
		}
	}
	var header fileHeader
	switch {
	case len(text) == 0:
		return false, nil
	case json.Unmarshal(text, &header) != nil || header.Kind != f.kind:
		return false, f.failure(errors.New("it holds something else, and was left alone"))
	case header.Version != fileVersion:
		return false, f.failure(fmt.Errorf("its format is version %d, which needs a newer didwba", header.Version))
	case json.Unmarshal(text, into) != nil: // whose error may quote a cookie
		return false, f.failure(errors.New("it is damaged"))
	}
	return true, nil
}

func readPrivate(path string) ([]byte, error) {
	named, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !named.Mode().IsRegular() {
		return nil, errors.New("it is a link, or no plain file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch opened, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !os.SameFile(named, opened):
		return nil, errors.New("it was replaced while it was opened")
	case opened.Size() > 0 && opened.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows":
		return nil, errors.New("other users can open it: run chmod 600 on it")
	}
	return textfile.ReadFrom(file, "it", maxFile)
}

func (f *privateFile) write(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil || f.path == "" {
		f.memory = text
		return f.failure(err)
	}
	return f.failure(atomicfile.Write(f.path, append(text, '\n'), 0o600))
}

func (f *privateFile) remove() error {
	if f.memory = nil; f.path == "" {
		return nil
	}
	return f.failure(os.Remove(f.path))
}

// lock guards both files. It does not wait: the second of two racing calls would
// find its approval spent.
func (b *Bridge) lock() (unlock func(), err error) {
	inUse := problem(CodeSessionConflict, "another call is using the session")
	if !b.busy.TryLock() {
		return nil, inUse
	}
	if b.session.path == "" {
		return b.busy.Unlock, nil
	}
	lock := flock.New(b.session.path + ".lock")
	locked, err := lock.TryLock()
	if locked {
		return func() { lock.Close(); b.busy.Unlock() }, nil
	}
	b.busy.Unlock()
	if err != nil {
		return nil, b.session.failure(err)
	}
	return nil, inUse
}

func samePath(a, b string) bool {
	a, errA := filepath.Abs(a)
	b, errB := filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}
