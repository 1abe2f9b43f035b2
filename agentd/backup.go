package agentd

import (
	"context"

	"github.com/didwba/didwba/did"
)

// MaxBackupSize is the largest backup, in bytes, that is made or restored.
const MaxBackupSize = 64 << 20

// A BackupRequest asks for identities with their keys, encrypted.
type BackupRequest struct {
	Passphrase string `json:"passphrase"`
	// Identity picks one identity. The default is all of them.
	Identity string `json:"identity,omitempty"`
}

// A Backup is an age file that the daemon encrypted.
type Backup struct {
	File       []byte   `json:"file"`
	Identities []string `json:"identities"`
}

// A RestoreRequest holds a [Backup]'s file.
type RestoreRequest struct {
	File       []byte `json:"file"`
	Passphrase string `json:"passphrase"`
	// Store, if set, takes the keys of every identity in the backup. By default an identity
	// that the daemon has stays in its store, and any other goes to the daemon's default store.
	Store StoreName `json:"store,omitempty"`
}

// Restored is what became of one identity of a backup.
type Restored struct {
	Name    string         `json:"name"`
	DID     did.DID        `json:"did"`
	Store   StoreName      `json:"store"`
	Outcome RestoreOutcome `json:"outcome"`
	// Notes say what else happened, such as a new name or a move between stores.
	Notes []string `json:"notes,omitempty"`
}

// A RestoreOutcome says whether an identity has the backup's state or the daemon's after a restore.
type RestoreOutcome string

// The outcomes.
const (
	RestoreAdded   RestoreOutcome = "added"      // the daemon did not have the identity
	RestoreSame    RestoreOutcome = "same"       // the daemon and the backup had the same document
	RestoreUpdated RestoreOutcome = "updated"    // the backup's state was newer
	RestoreKept    RestoreOutcome = "kept_newer" // the backup's state was older
)

// Backup has the daemon encrypt identities, their keys and their publishing
// state. Grants are left out.
func (c *Client) Backup(ctx context.Context, request BackupRequest) (Backup, error) {
	if err := checkPassphrase(request.Passphrase); err != nil {
		return Backup{}, err
	}

	return post[Backup](ctx, c, "backup", request)
}

// Restore brings in all of a backup, or nothing. It deletes no key, and never
// goes back to an older document.
func (c *Client) Restore(ctx context.Context, request RestoreRequest) ([]Restored, error) {
	if err := checkPassphrase(request.Passphrase); err != nil {
		return nil, err
	}

	return post[[]Restored](ctx, c, "restore", request)
}
