package daemon

import (
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// This file is the whole format of state.json. Its types are apart from the socket's,
// so that neither format changes by accident with the other.

const stateVersion = 1

// state is the content of state.json. It holds nothing secret.
type state struct {
	Version    int              `json:"version"`
	Identities []identityRecord `json:"identities"`
	Grants     []grantRecord    `json:"grants,omitempty"`
	// Loose lists the entries that may be in a store, though no identity holds them.
	Loose []storeEntry `json:"loose,omitempty"`
	// Home is the folder that this state was last written in.
	Home homeRecord `json:"home,omitzero"`
	// Borrowed lists the entries that belong to another home, of which this home is a copy.
	Borrowed []storeEntry `json:"borrowed,omitempty"`
}

// A homeRecord identifies a state folder.
type homeRecord struct {
	Path   string `json:"path"`
	FileID string `json:"file_id"`
}

// A storeEntry is the place of one key in a store.
type storeEntry struct {
	Store agentd.StoreName `json:"store"`
	Entry string           `json:"entry"`
}

// An identityRecord is one identity.
type identityRecord struct {
	Name    string           `json:"name"`
	DID     did.DID          `json:"did"`
	Store   agentd.StoreName `json:"store,omitempty"`
	Created time.Time        `json:"created"`
	// Revision and Updated rise with each change to the document or the keys.
	Revision int       `json:"revision,omitempty"`
	Updated  time.Time `json:"updated,omitzero"`
	// Document is did.json. As a string it keeps its exact bytes.
	Document string      `json:"document"`
	Keys     []keyRecord `json:"keys"`
	// RequestKey is the ID of the key that signs requests. It is empty during some recoveries.
	RequestKey  string            `json:"request_key"`
	Publication publicationRecord `json:"publication,omitzero"`
	// Earlier holds the digests of recent versions that Document may replace.
	Earlier     []string `json:"earlier,omitempty"`
	Deactivated bool     `json:"deactivated,omitempty"`
	// Rotation is nil unless a rotation is under way.
	Rotation *rotationRecord `json:"rotation,omitempty"`
	// Switched is when a rotation last changed RequestKey.
	Switched time.Time `json:"switched,omitzero"`
	// Retired holds the last document of each predecessor, oldest first.
	Retired []documentRecord `json:"retired,omitempty"`
	// Withdrawn holds the deactivated documents of successors that never came into force.
	Withdrawn []documentRecord `json:"withdrawn,omitempty"`
	// Restored says that the identity is from a backup, and has not been seen live since.
	Restored bool `json:"restored,omitempty"`
	// Copies lists the entries that a restore or a recovery left behind. They are deleted with the identity.
	Copies []storeEntry `json:"copies,omitempty"`
}

// A keyRecord names a private key in its identity's store.
type keyRecord struct {
	// ID is the key's DID URL.
	ID         string `json:"id"`
	Thumbprint string `json:"thumbprint"`
	// Entry is a random name, so that two homes on one keyring never pick the same.
	Entry string `json:"entry,omitempty"`
}

// A publicationRecord says where an identity is published, and what has been seen there.
type publicationRecord struct {
	publicationTarget
	// Live says that the current document has been seen at its URL.
	Live bool `json:"live"`
	// Seen is the digest of the last version that was seen there.
	Seen string `json:"seen,omitempty"`
	// Since is when the current document was first seen.
	Since time.Time `json:"since,omitzero"`
	// Dated is the proof's date of the latest version that is known to have been published.
	Dated time.Time `json:"dated,omitzero"`
}

// publicationTarget is the stored form of an [agentd.Publication].
type publicationTarget struct {
	Dir     string `json:"dir,omitempty"`
	Exec    string `json:"exec,omitempty"`
	ExecDir string `json:"exec_dir,omitempty"`
	URL     string `json:"url,omitempty"`
}

// A documentRecord is the document of a DID that is not in force: a successor or a predecessor.
type documentRecord struct {
	DID      did.DID `json:"did"`
	Document string  `json:"document"`
	Live     bool    `json:"live"`
	// Awaited marks a deactivated document that has never been seen live.
	Awaited bool `json:"awaited,omitempty"`
}

// A rotationRecord holds all that a rotation's later steps need, so that they load no key.
type rotationRecord struct {
	rotationProgress
	// NewKey is the ID of the key that signs requests once it has been seen live.
	NewKey string `json:"new_key"`
	// OldKey is the ID of the key that NewKey replaces.
	OldKey string `json:"old_key,omitempty"`
	// Successor is the new DID's document, until that DID is in force.
	Successor *documentRecord `json:"successor,omitempty"`
	// Final is the document that the DID From gets after the grace period, or empty if there is no such period.
	Final string `json:"final,omitempty"`
	// BackedUp says that a backup has the rotation's new keys.
	BackedUp bool `json:"backed_up,omitempty"`
}

// rotationProgress is the stored form of an [agentd.Rotation].
type rotationProgress struct {
	Step      agentd.Step `json:"step"`
	Binding   bool        `json:"binding,omitempty"`
	Now       bool        `json:"now,omitempty"`
	Recovered bool        `json:"recovered,omitempty"`
	From      did.DID     `json:"from"`
	To        did.DID     `json:"to"`
}

// A grantRecord is one grant.
type grantRecord struct {
	ID string `json:"id"`
	grantTerms
	Created time.Time `json:"created"`
}

// grantTerms is the stored form of [agentd.Terms].
type grantTerms struct {
	Identity        string          `json:"identity"`
	Socket          string          `json:"socket"`
	Allow           []string        `json:"allow"`
	Methods         []string        `json:"methods,omitempty"`
	Expires         time.Time       `json:"expires,omitzero"`
	UID             *int            `json:"uid,omitempty"`
	Legacy          bool            `json:"legacy,omitempty"`
	Approve         agentd.Approval `json:"approve,omitempty"`
	ApprovalSeconds int             `json:"approval_seconds,omitempty"`
}
