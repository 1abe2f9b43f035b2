package agentd

import (
	"context"
	"net/http"

	"github.com/didwba/didwba/did"
)

// MaxBackupSize is the largest backup, in bytes, that is made or restored.
const MaxBackupSize = 64 << 20

// A BackupRequest asks for identities with their keys, encrypted.
type BackupRequest struct {
	Passphrase string `json:"passphrase"`
	// Identity picks one. The default is all.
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
	// Store takes the keys, also those of identities that are in the other store
	// now. By default those stay, and new ones go to the daemon's own setting.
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

// A RestoreOutcome says whose state an identity has after a restore.
type RestoreOutcome string

// The outcomes.
const (
	RestoreAdded   RestoreOutcome = "added"
	RestoreSame    RestoreOutcome = "same"       // both had this document
	RestoreUpdated RestoreOutcome = "updated"    // the backup's was newer
	RestoreKept    RestoreOutcome = "kept_newer" // the backup's was older
)

// Backup has the daemon encrypt identities, their keys and their publishing
// state. Grants are left out.
func (c *Client) Backup(ctx context.Context, r BackupRequest) (Backup, error) {
	if err := checkPassphrase(r.Passphrase); err != nil {
		return Backup{}, err
	}
	return call[Backup](ctx, c, http.MethodPost, "backup", r)
}

// Restore brings in all of a backup, or nothing. It deletes no key, and never
// goes back to an older document.
func (c *Client) Restore(ctx context.Context, r RestoreRequest) ([]Restored, error) {
	if err := checkPassphrase(r.Passphrase); err != nil {
		return nil, err
	}
	return call[[]Restored](ctx, c, http.MethodPost, "restore", r)
}
