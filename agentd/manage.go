package agentd

import (
	"context"
	"net/http"
	"time"
	"unicode/utf8"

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
	// Rotation is nil unless one is under way. Switched is when one last changed KeyID.
	Rotation *Rotation `json:"rotation,omitempty"`
	Switched time.Time `json:"switched,omitzero"`
}

// Status describes a running daemon.
type Status struct {
	PID        int    `json:"pid"`
	Version    string `json:"version"`
	Socket     string `json:"socket"`
	Identities int    `json:"identities"`
	Locked     bool   `json:"locked"`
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
// reads it, so that no key crosses the socket.
type ImportRequest struct {
	Dir   string    `json:"dir"` // absolute
	Name  string    `json:"name,omitempty"`
	Store StoreName `json:"store,omitempty"`
}

// Imported is the result of an import.
type Imported struct {
	Identity
	// Skipped says which key files were left behind, and why.
	Skipped []string `json:"skipped,omitempty"`
}

// Status asks the daemon about itself.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "status", nil)
}

// Stop ends the daemon, and returns once another could start in its place.
func (c *Client) Stop(ctx context.Context) error { return c.post(ctx, "stop", api.Empty{}) }

// Lock drops every key from the daemon's memory, and uses none until
// [Client.Unlock], also after a restart.
func (c *Client) Lock(ctx context.Context) error { return c.post(ctx, "lock", api.Empty{}) }

// Unlock undoes [Client.Lock]. A passphrase, if there is one, opens the file
// store, or makes it if it does not exist.
func (c *Client) Unlock(ctx context.Context, passphrase string) error {
	if err := checkPassphrase(passphrase); err != nil {
		return err
	}
	return c.post(ctx, "unlock", api.Unlock{Passphrase: passphrase})
}

func checkPassphrase(passphrase string) error {
	if !utf8.ValidString(passphrase) { // JSON would change the bytes
		return &Error{Code: CodeBadRequest, Message: "the passphrase is not UTF-8"}
	}
	return nil
}

// List returns every identity, oldest first.
func (c *Client) List(ctx context.Context) ([]Identity, error) {
	return call[[]Identity](ctx, c, http.MethodGet, "identities", nil)
}

// Create has the daemon make an identity. It never replaces one.
func (c *Client) Create(ctx context.Context, r CreateRequest) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "identities", r)
}

// Import has the daemon copy an identity that another tool made.
func (c *Client) Import(ctx context.Context, r ImportRequest) (Imported, error) {
	return call[Imported](ctx, c, http.MethodPost, "import", r)
}

// Removed is the result of a removal.
type Removed struct {
	// Problem says why keys are still in their store. The daemon tries again when it starts.
	Problem string `json:"problem,omitempty"`
}

// Remove deletes an identity, its keys and its grants, for good. What has been
// published stays. While a rotation or a deactivation is not live yet, only these
// keys can finish it, so Remove then refuses with [CodeConflict].
func (c *Client) Remove(ctx context.Context, id did.DID) (Removed, error) {
	return call[Removed](ctx, c, http.MethodPost, "remove", api.Remove{DID: id})
}

// Abandon is [Client.Remove], even in the middle of a rotation or a deactivation.
func (c *Client) Abandon(ctx context.Context, id did.DID) (Removed, error) {
	return call[Removed](ctx, c, http.MethodPost, "remove", api.Remove{DID: id, Abandon: true})
}

func (c *Client) post(ctx context.Context, route string, message any) error {
	_, err := call[api.Empty](ctx, c, http.MethodPost, route, message)
	return err
}
