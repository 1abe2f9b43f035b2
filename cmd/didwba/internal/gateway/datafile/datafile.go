// Package datafile is stores the data that a gateway must keep across restarts. Call [Open].
//
// The file is a bbolt database with a bucket for each kind of data. bbolt locks a file for as
// long as it is open, so this package opens it for one transaction at a time. Any number of
// gateways can then share it, such as a new one and the one that it replaces.
package datafile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "gateway.db"

	// The bucket "meta" has the format's version, in decimal, under "version".
	version    = "1"
	metaBucket = "meta"
	versionKey = "version"

	// lockTimeout is how long a transaction waits for the transaction of another process to end.
	lockTimeout = 5 * time.Second
)

// ErrNoPlace is wrapped by the error of [Open] if there is no file that this user may
// read, and none can be made.
var ErrNoPlace = errors.New("the gateway cannot keep its data")

var errVersion = errors.New("it was written by a newer didwba; upgrade, or give --data another folder")

// A File is a gateway's data file. It is safe for concurrent use. It holds nothing open, so it
// needs no closing.
type File struct {
	path string
	// transaction orders the transactions of this process. The file's own lock would do that
	// too, but bbolt polls for it, which is slow.
	transaction sync.RWMutex

	mu      sync.Mutex
	queued  []queuedChange
	writing bool // whether a goroutine is running writeQueued
}

// Open makes the folder and the file if they are missing, and checks the file.
func Open(ctx context.Context, dir string) (*File, error) {
	file := &File{path: filepath.Join(dir, fileName)}

	if err := file.createIfMissing(); err != nil {
		return nil, fmt.Errorf("%w in %s: %w", ErrNoPlace, dir, err)
	}

	// Every transaction checks the file's version.
	err := file.view(ctx, func(*bbolt.Tx) error { return nil })
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w in %s: %w", ErrNoPlace, dir, err)
	}

	if err != nil {
		return nil, err
	}

	return file, nil
}

// createIfMissing makes the file under another name first, so that a crash or a full
// disk leaves no incomplete file.
func (f *File) createIfMissing() error {
	_, err := os.Stat(f.path)
	if err == nil {
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}

	draft := f.path + "." + rand.Text()
	defer os.Remove(draft)

	db, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}

	writeErr := db.Update(writeVersion)
	closeErr := db.Close()

	if err := errors.Join(writeErr, closeErr); err != nil {
		return err
	}

	// Unlike a rename, a link never replaces a file that another gateway has made meanwhile.
	err = os.Link(draft, f.path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}

	return os.Rename(draft, f.path) // The file system does not support links.
}

func writeVersion(tx *bbolt.Tx) error {
	meta, err := tx.CreateBucket([]byte(metaBucket))
	if err != nil {
		return err
	}

	return meta.Put([]byte(versionKey), []byte(version))
}

// view runs a transaction that only reads.
func (f *File) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	f.transaction.RLock()
	defer f.transaction.RUnlock()

	if err := ctx.Err(); err != nil {
		return err
	}

	return f.transact(readOnly, read)
}

// update runs a transaction, which is on the disk when it returns nil.
func (f *File) update(change func(*bbolt.Tx) error) error {
	f.transaction.Lock()
	defer f.transaction.Unlock()

	return f.transact(readWrite, change)
}

// An access says whether a transaction may write.
type access int

const (
	readOnly access = iota
	readWrite
)

// transact opens the file, checks its version, runs one transaction and closes the file.
func (f *File) transact(mode access, run func(*bbolt.Tx) error) (err error) {
	// bbolt maps the file into memory, and panics or faults on a damaged page.
	earlierSetting := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(earlierSetting)

	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}

		err = f.explain(err)
	}()

	if err := f.createIfMissing(); err != nil { // The file may have been deleted since Open.
		return err
	}

	db, err := bbolt.Open(f.path, 0o600, &bbolt.Options{ReadOnly: mode == readOnly, Timeout: lockTimeout})
	if err != nil {
		return err
	}
	defer db.Close()

	checkAndRun := func(tx *bbolt.Tx) error {
		meta := tx.Bucket([]byte(metaBucket))
		if meta == nil {
			return errors.New("it has no version")
		}

		if string(meta.Get([]byte(versionKey))) != version {
			return errVersion
		}

		return run(tx)
	}

	if mode == readWrite {
		return db.Update(checkAndRun)
	}

	return db.View(checkAndRun)
}

// explain names the file in an error, and adds the next step.
func (f *File) explain(err error) error {
	_, fromSystem := errors.AsType[*fs.PathError](err)

	switch {
	case err == nil:
		return nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s stays locked by another process: %w", f.path, err)
	case fromSystem || errors.Is(err, errVersion):
		return fmt.Errorf("%s: %w", f.path, err)
	default:
		return fmt.Errorf("%s cannot be used (%w); if it is damaged, move it away and wait a minute", f.path, err)
	}
}
