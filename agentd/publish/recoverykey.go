package publish

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
)

// recoveryKeyPrefix starts the fragment of each recovery key that the daemon makes.
const recoveryKeyPrefix = "recovery-"

// Errors of [Publisher.SetRecoveryKey].
var (
	// ErrHasRecoveryKey means that [RecoveryKeyOptions.ConfirmReplace] is needed.
	ErrHasRecoveryKey = errors.New("the identity has a recovery key, which a new one would end")
	// ErrKeyNotMoved means that the new key is live, but is still in the file where it waited.
	ErrKeyNotMoved = errors.New("the new recovery key could not be moved to its path")
)

// RecoveryKeyOptions describe a new recovery key. The zero values end no key and replace no file.
type RecoveryKeyOptions struct {
	// Path is the file for the only copy of the key. It is required.
	Path string
	// Passphrase returns the passphrase that encrypts the file. It is required, and is called
	// only when a key is about to be made.
	Passphrase func() (string, error)
	// Overwrite allows Path to exist. The new key then waits in a file beside Path until it is live.
	Overwrite bool
	// ConfirmReplace is given the fragment of each recovery key that the new one would end.
	// An error from it stops the call.
	ConfirmReplace func(fragment string) error
}

// A RecoveryKeyResult is a [Result] with the place of the new key.
type RecoveryKeyResult struct {
	Result
	// KeyFile holds the new key. It is set as soon as that file is written, also beside an error.
	KeyFile string
}

// SetRecoveryKey makes an offline key for [Publisher.Recover], lists it in the identity's document
// in place of any other, and publishes the document.
//
// An earlier key stays in force until the document is live, and so its file is not replaced
// before then. After an [UnfinishedError], keep both keys. If the result's KeyFile is the Path
// that was asked for, [Publisher.Publish] finishes the change. Otherwise make the same call again.
func (p *Publisher) SetRecoveryKey(
	ctx context.Context, name string, options RecoveryKeyOptions,
) (RecoveryKeyResult, error) {
	var result RecoveryKeyResult

	if options.Path == "" || options.Passphrase == nil {
		return result, errors.New("publish: a recovery key needs a Path and a Passphrase")
	}

	if mayExist(options.Path) && !options.Overwrite {
		return result, fileExistsError(options.Path)
	}

	operation, err := p.begin(ctx, name)
	if err != nil {
		return result, err
	}
	defer operation.unlock()

	if err := operation.catchUp(ctx); err != nil {
		return result, err
	}

	result.KeyFile, err = operation.listRecoveryKey(ctx, options)
	if err != nil {
		return result, err
	}

	result.Result, err = operation.makeLive(ctx)
	if err != nil {
		return result, unfinished(err)
	}

	if result.KeyFile != options.Path {
		if err := os.Rename(result.KeyFile, options.Path); err != nil {
			return result, errorOfKind(ErrKeyNotMoved, "%w", err)
		}
		result.KeyFile = options.Path
	}

	return result, nil
}

// listRecoveryKey has the daemon list a new key in the document, unless one from an earlier call
// is still waiting. It returns the key's file once that exists.
func (op *operation) listRecoveryKey(ctx context.Context, options RecoveryKeyOptions) (keyFile string, _ error) {
	doc, err := did.ParseDocument([]byte(op.identity.Document))
	if err != nil {
		return "", err
	}

	for _, listed := range doc.RecoveryKeys() {
		waiting := waitingKeyFile(options.Path, listed.ID)
		if _, err := os.Lstat(waiting); err == nil {
			return waiting, nil
		}
	}

	key, err := op.makeRecoveryKey(ctx, doc, options)
	if err != nil {
		return "", err
	}

	keyFile = options.Path
	if mayExist(options.Path) {
		// The file may have appeared during the wait for the lock or for the passphrase.
		if !options.Overwrite {
			return "", fileExistsError(options.Path)
		}

		keyFile = waitingKeyFile(options.Path, key.Key)
	}

	// The file is written before the document relies on it.
	if err := atomicfile.Write(keyFile, key.File, 0o600); err != nil {
		return "", err
	}

	err = op.edit(ctx, func(ctx context.Context) (agentd.Identity, error) {
		return op.daemon.SetRecovery(ctx, key)
	})

	return keyFile, err
}

// makeRecoveryKey has the daemon make a key, once it is clear that no other is lost by accident.
func (op *operation) makeRecoveryKey(
	ctx context.Context, doc *did.Document, options RecoveryKeyOptions,
) (agentd.Recovery, error) {
	for _, earlier := range doc.RecoveryKeys() {
		fragment := fragmentOf(earlier.ID)
		if !strings.HasPrefix(fragment, recoveryKeyPrefix) {
			continue
		}

		if options.ConfirmReplace == nil {
			return agentd.Recovery{}, ErrHasRecoveryKey
		}

		if err := options.ConfirmReplace(fragment); err != nil {
			return agentd.Recovery{}, err
		}
	}

	passphrase, err := options.Passphrase()
	if err != nil {
		return agentd.Recovery{}, err
	}

	owner, isKey := op.RecoveryKeyOwner(ctx, options.Path, passphrase)
	if isKey && owner.Stable() != doc.ID().Stable() {
		return agentd.Recovery{}, &KeyFileError{Path: options.Path, Owner: owner}
	}

	return callDaemon(ctx, op.Publisher, func(ctx context.Context) (agentd.Recovery, error) {
		return op.daemon.NewRecovery(ctx, op.identity.Name, passphrase)
	})
}

// RecoveryKeyOwner returns the DID whose recovery key is in a file, if passphrase opens the file
// as one. Ask it before writing over a file, which may be the only copy of a key.
func (p *Publisher) RecoveryKeyOwner(ctx context.Context, path, passphrase string) (owner did.DID, isKey bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > agentd.MaxBackupSize {
		return did.DID{}, false
	}

	file, err := os.ReadFile(path)
	if err != nil {
		return did.DID{}, false
	}

	owner, err = callDaemon(ctx, p, func(ctx context.Context) (did.DID, error) {
		return p.config.Daemon.RecoveryDID(ctx, agentd.Recovery{File: file, Passphrase: passphrase})
	})

	return owner, err == nil
}

// WaitingKeyFiles returns the files in which [Publisher.SetRecoveryKey] has left keys that were
// made to replace the one in path. If a recovery refuses the key in path, one of these may be live.
func WaitingKeyFiles(path string) []string {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // a folder that cannot be read has none

	var waiting []string

	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+"."+recoveryKeyPrefix) {
			waiting = append(waiting, filepath.Join(dir, entry.Name()))
		}
	}

	return waiting
}

// waitingKeyFile names the file in which a key waits to replace path.
func waitingKeyFile(path, keyID string) string {
	return path + "." + url.PathEscape(fragmentOf(keyID))
}

// mayExist reports false only if the system says that nothing is at path.
func mayExist(path string) bool {
	_, err := os.Lstat(path)

	return !errors.Is(err, fs.ErrNotExist)
}

func fileExistsError(path string) error {
	return errorOfKind(fs.ErrExist, "%s exists, and was left alone", path)
}

// fragmentOf returns what follows the # of a DID URL.
func fragmentOf(id string) string {
	_, fragment, _ := strings.Cut(id, "#")

	return fragment
}
