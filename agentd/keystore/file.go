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

	"github.com/didwba/didwba/agentd/internal/agefile"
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
	// Dir is the store's folder.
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
	// wrongAttempt is the digest of the last master file and passphrase that did not match.
	wrongAttempt [sha256.Size]byte
}

// NewFile returns a locked store. It touches no file yet.
func NewFile(config FileConfig) *File {
	return &File{config: config}
}

// Unlock opens the store, or makes it with this passphrase if there is none. Spaces around
// the passphrase do not count, and nor do the encoding of its accents and the kind of its spaces.
func (f *File) Unlock(passphrase string) error {
	f.mu.Lock()
	defer f.mu.Unlock()

	return f.unlock(passphrase)
}

// Open unlocks the store with its passphrase file, unless it is unlocked already.
func (f *File) Open() error {
	_, err := f.masterIdentity()
	return err
}

// Lock drops the master identity from memory.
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

	master, err := f.masterIdentity()
	if err != nil {
		return err
	}

	sealed, err := agefile.Encrypt([]byte(encodeEntry(key)), master.Recipient())
	if err != nil {
		return err
	}

	return atomicfile.Write(f.keyPath(entry), sealed, 0o600)
}

// Get implements [Store].
func (f *File) Get(_ context.Context, entry string) (*did.PrivateKey, error) {
	if err := checkEntryName(entry); err != nil {
		return nil, err
	}

	sealed, err := os.ReadFile(f.keyPath(entry))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", ErrMissing, err)
	}
	if err != nil {
		return nil, err
	}

	master, err := f.masterIdentity()
	if err != nil {
		return nil, err
	}

	text, err := agefile.Decrypt(sealed, master)
	if err != nil {
		return nil, fmt.Errorf("%w: %s is damaged or from another store: %w", ErrDamaged, f.keyPath(entry), err)
	}

	return decodeEntry(string(text))
}

// Delete implements [Store]. It needs no passphrase.
func (f *File) Delete(_ context.Context, entry string) error {
	if err := checkEntryName(entry); err != nil {
		return err
	}

	err := os.Remove(f.keyPath(entry))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	return err
}

func (f *File) keyPath(entry string) string {
	return filepath.Join(f.config.Dir, entry+keySuffix)
}

func (f *File) masterPath() string {
	return filepath.Join(f.config.Dir, masterName)
}

// masterIdentity returns the identity that the keys are encrypted to. If the store is
// locked, it tries the passphrase file.
func (f *File) masterIdentity() (*age.X25519Identity, error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	if f.master != nil {
		return f.master, nil
	}

	sealed, err := f.readMaster()
	if err != nil {
		return nil, err
	}

	passphrase, err := f.readPassphraseFile(sealed == nil)
	if err != nil {
		return nil, err
	}

	// A known wrong passphrase is not tried again, or each request to sign would cost a run of scrypt.
	attempt := sha256.Sum256(append(sealed, passphrase...))
	if attempt == f.wrongAttempt {
		return nil, fmt.Errorf("%w in %s", ErrWrongPassphrase, f.config.PassphraseFile)
	}

	err = f.unlock(passphrase)
	if errors.Is(err, ErrWrongPassphrase) {
		f.wrongAttempt = attempt
		return nil, fmt.Errorf("%w in %s", err, f.config.PassphraseFile)
	}

	return f.master, err
}

// readPassphraseFile returns the configured passphrase. The file is read by stricter rules for a new store.
func (f *File) readPassphraseFile(isNewStore bool) (string, error) {
	errNeeded := ErrNeedPassphrase
	readSecret := textfile.ExistingSecret
	if isNewStore {
		errNeeded = ErrNewPassphrase
		readSecret = textfile.Secret
	}

	if f.config.PassphraseFile == "" {
		return "", errNeeded
	}

	passphrase, err := readSecret(f.config.PassphraseFile)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errNeeded, err)
	}

	return passphrase, nil
}

// readMaster returns the master file, or nil for a store that has never existed. Keys with
// no master file are an error, because a new master file could not open them.
func (f *File) readMaster() ([]byte, error) {
	sealed, err := os.ReadFile(f.masterPath())
	if !errors.Is(err, fs.ErrNotExist) {
		return sealed, err
	}

	files, _ := os.ReadDir(f.config.Dir) // A missing folder holds no keys.
	for _, file := range files {
		if strings.HasSuffix(file.Name(), keySuffix) {
			return nil, fmt.Errorf("%w: %s, which opens the other files there, is gone", ErrMissing, f.masterPath())
		}
	}

	return nil, nil
}

// unlock is [File.Unlock] for a caller that holds f.mu.
func (f *File) unlock(passphrase string) error {
	sealed, err := f.readMaster()
	if err != nil {
		return err
	}
	if sealed == nil {
		return f.create(passphrase)
	}

	text, err := agefile.Unseal(sealed, passphrase)
	if errors.Is(err, agefile.ErrWrongPassphrase) {
		return ErrWrongPassphrase
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", f.masterPath(), err)
	}

	version, secret, _ := strings.Cut(string(text), "\n")
	master, err := age.ParseX25519Identity(strings.TrimSpace(secret))
	if version != masterVersion || err != nil {
		return fmt.Errorf("%s was not written by this version of didwba", f.masterPath())
	}

	f.master = master

	return nil
}

// create writes a new master file. The caller holds f.mu.
func (f *File) create(passphrase string) error {
	master, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}

	text := masterVersion + "\n" + master.String() + "\n"
	sealed, err := agefile.Seal([]byte(text), passphrase, f.config.WorkFactor)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNewPassphrase, err)
	}

	if err := os.MkdirAll(f.config.Dir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(f.masterPath(), sealed, 0o600); err != nil {
		return err
	}

	f.master = master

	return nil
}
