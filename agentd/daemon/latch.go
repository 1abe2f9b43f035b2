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
	// latchFolder has its format's version in its name, since its files are empty.
	latchFolder = "latches-v1"
	readySuffix = ".ready"
)

// A latch is a fact that can be stored on a full disk: that the daemon is locked,
// or that a grant is revoked. It is the path of an empty file, which is made ahead
// of time as PATH.ready. Setting it is a rename, which takes no block and no inode.
type latch string

func lockLatch(home string) latch {
	return latch(filepath.Join(home, latchFolder, "locked"))
}

func revocationLatch(home, grant string) latch {
	return latch(filepath.Join(home, latchFolder, "revoked-"+grant))
}

// prepare makes the file that set renames.
func (l latch) prepare() error {
	if l.isSet() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return err
	}

	return os.WriteFile(string(l)+readySuffix, nil, 0o600)
}

// unprepare undoes prepare, and leaves a latch that is set as it is.
func (l latch) unprepare() {
	_ = os.Remove(string(l) + readySuffix) // the next start tries again
}

// isSet takes a file that cannot be examined for one that is there.
func (l latch) isSet() bool {
	_, err := os.Lstat(string(l))
	return !errors.Is(err, fs.ErrNotExist)
}

func (l latch) set() error {
	if _, err := os.Lstat(string(l)); err == nil {
		return nil
	}
	if err := l.prepare(); err != nil { // it makes nothing if the file is ready
		return err
	}

	return atomicfile.Rename(string(l)+readySuffix, string(l))
}

func (l latch) reset() error {
	if !l.isSet() {
		return nil
	}

	return atomicfile.Rename(string(l), string(l)+readySuffix)
}

// dropRevocationLatches deletes the latches of all grants but the given ones.
// What stays is harmless, and goes the next time.
func dropRevocationLatches(home string, keep []grantRecord) {
	kept := map[string]bool{}
	for _, grant := range keep {
		kept[grant.ID] = true
	}

	folder := filepath.Join(home, latchFolder)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		grant, ofGrant := strings.CutPrefix(strings.TrimSuffix(file.Name(), readySuffix), "revoked-")
		if ofGrant && !kept[grant] {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
