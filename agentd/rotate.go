package agentd

import (
	"context"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// A Rotation is a change of keys under way. At every step the daemon signs with a
// key that both the last live document and the next one list.
type Rotation struct {
	Step Step `json:"step"`
	// Binding says that the binding key is replaced too.
	Binding bool `json:"binding,omitempty"`
	// Now says that the old key has leaked, so the requests that it signed get no grace period.
	Now bool `json:"now,omitempty"`
	// Recovered says that the recovery key names the successor.
	Recovered bool `json:"recovered,omitempty"`
	// From and To are the DID before and after. They are equal unless the DID changes.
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
	// Binding replaces the binding key too.
	Binding bool `json:"binding,omitempty"`
	// Now is for a leak: the old key is dropped as the new one is published.
	Now bool `json:"now,omitempty"`
	// Recovery stands in for a lost binding key, and picks the identity.
	Recovery *Recovery `json:"recovery,omitempty"`
	// Document is the live document, if the daemon has another: the identity was changed
	// elsewhere, or is not here at all. The rotation starts afresh from Document.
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

// Rotate starts a rotation. If the rotation under way does all that request asks, Rotate
// resumes it instead. A request with Now resumes only a rotation that was started with Now
// too, and whose keys have been in no backup.
//
// The caller then publishes the [DocumentSet] and calls [Client.Advance], until the
// identity has no Rotation.
func (c *Client) Rotate(ctx context.Context, request RotateRequest) (Identity, error) {
	return post[Identity](ctx, c, "rotate", request)
}

// Advance ends a step of the named identity's rotation. It refuses unless the
// step's documents have been seen live.
func (c *Client) Advance(ctx context.Context, name string, from Step) (Identity, error) {
	return post[Identity](ctx, c, "advance", api.Advance{Identity: name, Step: string(from)})
}

// Deactivate retires an identity with no successor, for good. The identity signs no
// more requests. Verifiers learn of the change once its document is published.
func (c *Client) Deactivate(ctx context.Context, id did.DID) (Identity, error) {
	return post[Identity](ctx, c, "deactivate", api.DID{DID: id})
}

// NewRecovery makes a recovery key for the named identity. The daemon keeps no copy.
// Save the key's file, then call [Client.SetRecovery].
func (c *Client) NewRecovery(ctx context.Context, name, passphrase string) (Recovery, error) {
	if err := checkPassphrase(passphrase); err != nil {
		return Recovery{}, err
	}

	message := api.NewRecovery{Identity: name, Passphrase: passphrase}
	reply, err := post[api.NewRecoveryReply](ctx, c, "recovery/new", message)

	return Recovery{File: reply.File, Passphrase: passphrase, Key: reply.Key}, err
}

// SetRecovery lists a recovery key in its identity's document, in place of any other.
func (c *Client) SetRecovery(ctx context.Context, recovery Recovery) (Identity, error) {
	return post[Identity](ctx, c, "recovery/set", recovery)
}

// RecoveryDID returns the DID that a recovery key was made for. The key serves that
// DID's successors too.
func (c *Client) RecoveryDID(ctx context.Context, recovery Recovery) (did.DID, error) {
	reply, err := post[api.DID](ctx, c, "recovery/did", recovery)
	return reply.DID, err
}
