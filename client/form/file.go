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
	// The kinds of stored file.
	sessionKind  = "session"
	approvalKind = "approval"

	fileVersion = 1
	maxFileSize = 8 << 20
)

// A fileHeader starts the stored formats of both a session and an approval.
type fileHeader struct {
	Kind    string `json:"didwba_form"`
	Version int    `json:"version"`
}

// A privateFile holds a session or an approval, which only its owner may read.
type privateFile struct {
	// path is empty if the content is kept in memory.
	path   string
	kind   string
	memory []byte
}

// problem returns the problem for a failure to use the file.
func (f *privateFile) problem(cause error) error {
	return problemf(CodeFile, "the %s file %s: %v", f.kind, f.path, cause).withCause(cause)
}

// read decodes the file into value. An empty file, such as mktemp leaves, counts as not found.
func (f *privateFile) read(value any) (found bool, err error) {
	text := f.memory
	if f.path != "" {
		text, err = readPrivateFile(f.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, f.problem(err)
		}
	}
	if len(text) == 0 {
		return false, nil
	}

	// The decoder's errors are dropped, because they may quote a cookie.
	var header fileHeader
	err = json.Unmarshal(text, &header)
	if err != nil || header.Kind != f.kind {
		return false, f.problem(errors.New("it holds something else, and was left alone"))
	}
	if header.Version != fileVersion {
		return false, f.problem(fmt.Errorf("its format is version %d, which needs a newer didwba", header.Version))
	}

	if err := json.Unmarshal(text, value); err != nil {
		return false, f.problem(errors.New("it is damaged"))
	}

	return true, nil
}

// readPrivateFile reads a plain file that no other user can open. It follows no symbolic link.
func readPrivateFile(path string) ([]byte, error) {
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

	opened, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !os.SameFile(named, opened) {
		return nil, errors.New("it was replaced while it was opened")
	}

	// Windows has no such permission bits, and an empty file has nothing to give away.
	openToOthers := opened.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows"
	if openToOthers && opened.Size() > 0 {
		return nil, errors.New("other users can open it: run chmod 600 on it")
	}

	return textfile.ReadFrom(file, "it", maxFileSize)
}

// write replaces the file's content by value, in one step.
func (f *privateFile) write(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		f.memory = nil // The old content must not pass for the new.
		return f.problem(err)
	}

	if f.path == "" {
		f.memory = text
		return nil
	}

	if err := atomicfile.Write(f.path, append(text, '\n'), 0o600); err != nil {
		return f.problem(err)
	}

	return nil
}

func (f *privateFile) remove() error {
	if f.path == "" {
		f.memory = nil
		return nil
	}

	if err := os.Remove(f.path); err != nil {
		return f.problem(err)
	}

	return nil
}

// lock guards both files against other calls, in this process and in others. It fails rather than wait,
// since the second of two racing calls would only find its approval spent.
func (b *Bridge) lock() (unlock func(), err error) {
	inUse := problemf(CodeSessionConflict, "another call is using the session")

	if !b.mu.TryLock() {
		return nil, inUse
	}
	if b.sessionFile.path == "" {
		return b.mu.Unlock, nil
	}

	fileLock := flock.New(b.sessionFile.path + ".lock")
	locked, err := fileLock.TryLock()
	if locked {
		return func() {
			fileLock.Close()
			b.mu.Unlock()
		}, nil
	}

	b.mu.Unlock()
	if err != nil {
		return nil, b.sessionFile.problem(err)
	}

	return nil, inUse
}

// samePath reports whether two paths are the same once they are made absolute.
func samePath(a, b string) bool {
	absoluteA, errA := filepath.Abs(a)
	absoluteB, errB := filepath.Abs(b)

	return errA == nil && errB == nil && absoluteA == absoluteB
}
