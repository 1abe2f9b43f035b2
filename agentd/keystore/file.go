package keystore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"filippo.io/age"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/textfile"
)

// The master file is an ordinary age identity file under the passphrase, and
// each key is encrypted to that identity. So scrypt runs once, and the age
// command alone can read a key: age -d -i master.age ENTRY.key.age.
const (
	masterName    = "master.age"
	masterVersion = "# didwba file store 1"
	keySuffix     = ".key.age"
)

// FileConfig describes a [File].
type FileConfig struct {
	Dir string
	// PassphraseFile, if set, is read whenever the store needs its passphrase, so
	// that it works unattended. Otherwise [File.Unlock] must be called.
	PassphraseFile string
	// WorkFactor is the log₂ of scrypt's cost for a new store. The default is
	// age's: about a second and 256 MiB.
	WorkFactor int
}

// A File is a folder of age files under one passphrase.
type File struct {
	config FileConfig

	mu     sync.Mutex
	master *age.X25519Identity // nil while locked
	// wrongAttempt is the digest of a master file and a passphrase that did not open it.
	wrongAttempt [sha256.Size]byte
}

// NewFile returns a locked store. It touches no file yet.
func NewFile(c FileConfig) *File { return &File{config: c} }

// Unlock opens the store, or makes it with this passphrase if there is none.
// See [Seal] for the spellings that count as the same.
func (f *File) Unlock(passphrase string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unlock(passphrase)
}

// Open unlocks the store with its passphrase file, unless it is unlocked.
func (f *File) Open() error {
	_, err := f.open()
	return err
}

// Lock forgets what opens the store.
func (f *File) Lock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.master = nil
}

// Put implements [Store].
func (f *File) Put(_ context.Context, entry string, key *did.PrivateKey) error {
	if err := checkEntryName(entry); err != nil {
		return err
	}
	master, err := f.open()
	if err != nil {
		return err
	}
	sealed, err := encrypt([]byte(encodeEntry(key)), master.Recipient())
	if err != nil {
		return err
	}
	return atomicfile.Write(f.path(entry+keySuffix), sealed, 0o600)
}

// Get implements [Store].
func (f *File) Get(_ context.Context, entry string) (*did.PrivateKey, error) {
	if err := checkEntryName(entry); err != nil {
		return nil, err
	}
	sealed, err := os.ReadFile(f.path(entry + keySuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", ErrMissing, err)
	} else if err != nil {
		return nil, err
	}
	master, err := f.open()
	if err != nil {
		return nil, err
	}
	text, err := decrypt(sealed, master)
	if err != nil {
		return nil, fmt.Errorf("%w: %s is damaged or from another store: %w", ErrDamaged, f.path(entry+keySuffix), err)
	}
	return decodeEntry(string(text))
}

// Delete implements [Store]. It needs no passphrase.
func (f *File) Delete(_ context.Context, entry string) error {
	if err := checkEntryName(entry); err != nil {
		return err
	}
	if err := os.Remove(f.path(entry + keySuffix)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *File) path(name string) string { return filepath.Join(f.config.Dir, name) }

func (f *File) open() (*age.X25519Identity, error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	if f.master != nil {
		return f.master, nil
	}

	sealed, err := f.readMaster()
	if err != nil {
		return nil, err
	}

	need, readSecret := ErrNeedPassphrase, textfile.ExistingSecret
	if sealed == nil {
		need, readSecret = ErrNewPassphrase, textfile.Secret
	}
	if f.config.PassphraseFile == "" {
		return nil, need
	}

	passphrase, err := readSecret(f.config.PassphraseFile)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", need, err)
	}

	// Or each request to sign would cost a run of scrypt, only to fail again.
	attempt := sha256.Sum256(append(sealed, passphrase...))
	if attempt == f.wrongAttempt {
		err = ErrWrongPassphrase
	} else {
		err = f.unlock(passphrase)
	}

	if errors.Is(err, ErrWrongPassphrase) {
		f.wrongAttempt = attempt
		return nil, fmt.Errorf("%w in %s", err, f.config.PassphraseFile)
	}

	return f.master, err
}

// readMaster returns nil only for a store that never existed: a new master
// file could not open the keys of an old one.
func (f *File) readMaster() ([]byte, error) {
	sealed, err := os.ReadFile(f.path(masterName))
	if !errors.Is(err, fs.ErrNotExist) {
		return sealed, err
	}
	files, _ := os.ReadDir(f.config.Dir) // no folder, no keys
	for _, file := range files {
		if strings.HasSuffix(file.Name(), keySuffix) {
			return nil, fmt.Errorf("%w: %s, which opens the other files there, is gone", ErrMissing, f.path(masterName))
		}
	}
	return nil, nil
}

func (f *File) unlock(passphrase string) error {
	sealed, err := f.readMaster()
	if err != nil {
		return err
	}
	if sealed == nil {
		return f.create(passphrase)
	}
	text, err := Unseal(sealed, passphrase)
	if errors.Is(err, ErrWrongPassphrase) {
		return err
	} else if err != nil {
		return fmt.Errorf("%s is damaged: %w", f.path(masterName), err)
	}
	version, secret, _ := strings.Cut(string(text), "\n")
	master, err := age.ParseX25519Identity(strings.TrimSpace(secret))
	if version != masterVersion || err != nil {
		return fmt.Errorf("%s was not written by this version of didwba", f.path(masterName))
	}
	f.master = master
	return nil
}

func (f *File) create(passphrase string) error {
	master, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	sealed, err := Seal([]byte(masterVersion+"\n"+master.String()+"\n"), passphrase, f.config.WorkFactor)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNewPassphrase, err)
	}
	if err := os.MkdirAll(f.config.Dir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(f.path(masterName), sealed, 0o600); err != nil {
		return err
	}
	f.master = master
	return nil
}
