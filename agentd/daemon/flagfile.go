package daemon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/didwba/didwba/internal/atomicfile"
)

const (
	// flagFolder holds the flag files. They are empty, so the folder's name carries the format's version.
	flagFolder    = "latches-v1"
	readySuffix   = ".ready"
	revokedPrefix = "revoked-"
)

// A flagFile stores one fact even on a full disk: that the daemon is locked, or that
// a grant is revoked. The flag is set while an empty file exists at its path.
//
// That file is made ahead of time as PATH.ready. Setting the flag is then a rename,
// which takes no block and no inode.
type flagFile struct {
	path string
}

func lockedFlag(home string) flagFile {
	return flagFile{path: filepath.Join(home, flagFolder, "locked")}
}

func revokedFlag(home, grantID string) flagFile {
	return flagFile{path: filepath.Join(home, flagFolder, revokedPrefix+grantID)}
}

func (f flagFile) readyPath() string {
	return f.path + readySuffix
}

// prepare makes the file that set renames.
func (f flagFile) prepare() error {
	if f.isSet() {
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}

	return os.WriteFile(f.readyPath(), nil, 0o600)
}

// unprepare undoes prepare. A flag that is set stays set.
func (f flagFile) unprepare() {
	_ = os.Remove(f.readyPath()) // The next start tries again.
}

// isSet fails safe: a flag whose file cannot be examined counts as set.
func (f flagFile) isSet() bool {
	_, err := os.Lstat(f.path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (f flagFile) set() error {
	// Unlike isSet, this takes only a file that is surely there as done.
	if _, err := os.Lstat(f.path); err == nil {
		return nil
	}

	// This needs no room on the disk if the flag has been prepared.
	if err := f.prepare(); err != nil {
		return err
	}

	return atomicfile.Rename(f.readyPath(), f.path)
}

func (f flagFile) unset() error {
	if !f.isSet() {
		return nil
	}

	return atomicfile.Rename(f.path, f.readyPath())
}

// pruneRevokedFlags deletes the flag files of all grants but the given ones.
// A file that cannot be deleted is harmless, and the next call tries again.
func pruneRevokedFlags(home string, keep []grantRecord) {
	kept := grantIDs(keep)
	folder := filepath.Join(home, flagFolder)

	files, _ := os.ReadDir(folder)
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), readySuffix)

		grantID, isGrantFlag := strings.CutPrefix(name, revokedPrefix)
		if isGrantFlag && !kept[grantID] {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
