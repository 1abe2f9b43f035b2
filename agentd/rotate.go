package agentd

import (
	"context"
	"net/http"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// A Rotation is a change of keys under way. At every step the daemon signs with a
// key that both the last live document and the next one list.
type Rotation struct {
	Step Step `json:"step"`
	// Binding says that the binding key is replaced too.
	Binding bool `json:"binding,omitempty"`
	// Now says that the old key has leaked, so nothing waits for its requests.
	Now bool `json:"now,omitempty"`
	// Recovered says that the recovery key names the successor.
	Recovered bool `json:"recovered,omitempty"`
	// From and To are the DID before and after. They are equal unless it changes.
	From did.DID `json:"from"`
	To   did.DID `json:"to"`
}

// A Step is what a [Rotation] waits for before [Client.Advance].
type Step string

// The steps, in order.
const (
	// StepAnnounce waits for the new key to be seen live.
	StepAnnounce Step = "announce"
	// StepGrace signs with the new key, and waits for the old one's last requests.
	StepGrace Step = "grace"
	// StepRetire waits to see the old key gone, or the old DID superseded.
	StepRetire Step = "retire"
)

// A RotateRequest starts a [Rotation]. Its zero value replaces the request key.
type RotateRequest struct {
	Identity string `json:"identity,omitempty"`
	Binding  bool   `json:"binding,omitempty"`
	Now      bool   `json:"now,omitempty"`
	// Recovery stands in for a lost binding key, and picks the identity.
	Recovery *Recovery `json:"recovery,omitempty"`
	// Document is the live one, if that is not the daemon's own: the identity was changed
	// elsewhere, or is not here at all. The rotation starts afresh from it.
	Document string `json:"document,omitempty"`
	// Superseded holds the documents that lead to Document from an earlier DID, oldest first.
	Superseded []string `json:"superseded,omitempty"`
	// Abandoned holds the documents of successors that were published elsewhere and never
	// came into force. A new successor withdraws them.
	Abandoned []string `json:"abandoned,omitempty"`
	// Store takes a recovered identity's keys.
	Store StoreName `json:"store,omitempty"`
}

// A Recovery is a recovery key as it is kept: an age file that the daemon made.
type Recovery struct {
	File       []byte `json:"file"`
	Passphrase string `json:"passphrase"`
	// Key is the DID URL that [Client.NewRecovery] gave the key. No call needs it.
	Key string `json:"-"`
}

// Rotate starts a rotation, or returns the one under way if that does as much. After
// a leak, no rotation does whose keys were made before it, or have been in a backup.
// The caller then publishes the [Editions] and calls [Client.Advance], until the
// identity has no Rotation.
func (c *Client) Rotate(ctx context.Context, r RotateRequest) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "rotate", r)
}

// Advance ends a step of the named identity's rotation. It refuses unless the
// step's documents have been seen live.
func (c *Client) Advance(ctx context.Context, name string, from Step) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "advance", api.Advance{Identity: name, Step: string(from)})
}

// Deactivate retires an identity with no successor, for good. It signs no more
// requests; verifiers learn of it once its document is published.
func (c *Client) Deactivate(ctx context.Context, id did.DID) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "deactivate", api.DID{DID: id})
}

// NewRecovery makes a recovery key for the named identity, and keeps no copy.
// Save its file, then call [Client.SetRecovery].
func (c *Client) NewRecovery(ctx context.Context, name, passphrase string) (Recovery, error) {
	if err := checkPassphrase(passphrase); err != nil {
		return Recovery{}, err
	}
	made, err := call[api.File](ctx, c, http.MethodPost, "recovery/new", api.NewRecovery{Identity: name, Passphrase: passphrase})

	return Recovery{File: made.File, Passphrase: passphrase, Key: made.Key}, err
}

// SetRecovery lists a recovery key in its identity's document, in place of any other.
func (c *Client) SetRecovery(ctx context.Context, r Recovery) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "recovery/set", r)
}

// RecoveryDID returns the DID that a recovery key was made for. It serves that
// DID's successors too.
func (c *Client) RecoveryDID(ctx context.Context, r Recovery) (did.DID, error) {
	reply, err := call[api.DID](ctx, c, http.MethodPost, "recovery/did", r)
	return reply.DID, err
}
