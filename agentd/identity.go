package agentd

import (
	"context"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// A StoreName says where an identity's keys are kept.
type StoreName string

// The stores.
const (
	StoreKeyring StoreName = "keyring"
	StoreFile    StoreName = "file"
)

// An Identity is the public part of what the daemon holds.
type Identity struct {
	Name    string    `json:"name"`
	DID     did.DID   `json:"did"`
	Store   StoreName `json:"store,omitempty"`
	Created time.Time `json:"created"`
	// KeyID is the DID URL of the key that signs requests.
	KeyID string `json:"key"`
	// Document is did.json, byte for byte. [Client.List] leaves it out.
	Document    string      `json:"document,omitempty"`
	Publication Publication `json:"publication,omitzero"`
	// Live says that the public URL has been seen to serve this document.
	Live        bool `json:"live"`
	Deactivated bool `json:"deactivated,omitempty"`
	// Predecessors are the DIDs that this identity had before, oldest first.
	Predecessors []did.DID `json:"predecessors,omitempty"`
	// Rotation is nil unless a rotation is under way.
	Rotation *Rotation `json:"rotation,omitempty"`
	// Switched is when a rotation last changed KeyID.
	Switched time.Time `json:"switched,omitzero"`
}

// A CreateRequest asks for a new identity. See [did.Template].
type CreateRequest struct {
	Location string      `json:"location"`
	Profile  did.Profile `json:"profile,omitempty"`
	W3CProof bool        `json:"w3c_proof,omitempty"`
	// Name defaults to the last segment of the location.
	Name string `json:"name,omitempty"`
	// Store defaults to the daemon's own setting.
	Store StoreName `json:"store,omitempty"`
}

// An ImportRequest names a folder with a document and its PEM keys. The daemon
// reads the folder itself, so that no key crosses the socket.
type ImportRequest struct {
	// Dir is an absolute path.
	Dir   string    `json:"dir"`
	Name  string    `json:"name,omitempty"`
	Store StoreName `json:"store,omitempty"`
}

// Imported is the result of an import.
type Imported struct {
	Identity
	// Skipped says which key files were left behind, and why.
	Skipped []string `json:"skipped,omitempty"`
}

// Removed is the result of a removal.
type Removed struct {
	// Problem says why keys are still in their store. The daemon tries again when it starts.
	Problem string `json:"problem,omitempty"`
}

// A HeldKey is one of an identity's keys, as its store has it now.
type HeldKey struct {
	// ID is the key's DID URL.
	ID         string `json:"id"`
	Thumbprint string `json:"thumbprint"`
	// Problem is nil if the key could be read.
	Problem *Error `json:"problem,omitempty"`
}

// Identity returns the identity that c signs for.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return get[Identity](ctx, c, forIdentity("identity", c.identity))
}

// List returns every identity, oldest first.
func (c *Client) List(ctx context.Context) ([]Identity, error) {
	return get[[]Identity](ctx, c, "identities")
}

// Create has the daemon make an identity. It never replaces one.
func (c *Client) Create(ctx context.Context, request CreateRequest) (Identity, error) {
	return post[Identity](ctx, c, "identities", request)
}

// Import has the daemon copy an identity that another tool made.
func (c *Client) Import(ctx context.Context, request ImportRequest) (Imported, error) {
	return post[Imported](ctx, c, "import", request)
}

// Remove deletes an identity, its keys and its grants, for good. What has been
// published stays. While a rotation or a deactivation is not live yet, only these
// keys can finish it, so Remove then refuses with [CodeConflict].
func (c *Client) Remove(ctx context.Context, id did.DID) (Removed, error) {
	return post[Removed](ctx, c, "remove", api.Remove{DID: id})
}

// Abandon is [Client.Remove], even in the middle of a rotation or a deactivation.
func (c *Client) Abandon(ctx context.Context, id did.DID) (Removed, error) {
	return post[Removed](ctx, c, "remove", api.Remove{DID: id, Abandon: true})
}

// CheckKeys has the daemon read each key of the named identity from its store,
// even a key that it has in memory. A store that cannot be opened is an error.
func (c *Client) CheckKeys(ctx context.Context, name string) ([]HeldKey, error) {
	return get[[]HeldKey](ctx, c, forIdentity("keys", name))
}
