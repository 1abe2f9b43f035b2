// Package atomicfile replaces files so that a crash or a full disk leaves the old content or the new,
// and never a part. Call [Write].
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// ErrUnsynced is the one failure of [Write] after which the new content is in place.
var ErrUnsynced = errors.New("the file was replaced, but a crash may undo that")

// Write replaces the file at path, and returns once the change is on disk.
func Write(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)

	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}

	if err := writeAndClose(temp, data, mode); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}

	if err := syncDir(dir); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsynced, err)
	}

	return nil
}

// writeAndClose puts data and mode on disk. It closes the file whether or not that succeeds.
func writeAndClose(file *os.File, data []byte, mode fs.FileMode) error {
	defer file.Close()

	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}

	if err := file.Sync(); err != nil {
		return err
	}

	return file.Close()
}

// Rename gives a file another name in its folder, and returns once the change is on disk.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}

	return syncDir(filepath.Dir(to))
}

// syncDir makes a rename in a folder durable.
func syncDir(path string) error {
	// Windows cannot flush a folder.
	if runtime.GOOS == "windows" {
		return nil
	}

	dir, err := os.Open(path)
	if err != nil {
		return err
	}

	if err := dir.Sync(); err != nil {
		dir.Close()
		return err
	}

	return dir.Close()
}

// MakeFolder is like [os.MkdirAll], but each folder that it makes gets mode whatever the umask is.
func MakeFolder(dir string, mode fs.FileMode) error {
	parent := filepath.Dir(dir)
	isRoot := parent == dir

	_, err := os.Stat(dir)
	if !errors.Is(err, fs.ErrNotExist) || isRoot {
		return err
	}

	if err := MakeFolder(parent, mode); err != nil {
		return err
	}

	// Unlike Mkdir, MkdirAll accepts a folder that another process has just made.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}

	return os.Chmod(dir, mode)
}
