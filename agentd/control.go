package agentd

import (
	"context"
	"unicode/utf8"

	"github.com/didwba/didwba/agentd/internal/api"
)

// Status describes a running daemon.
type Status struct {
	PID        int    `json:"pid"`
	Version    string `json:"version"`
	Socket     string `json:"socket"`
	Identities int    `json:"identities"`
	Locked     bool   `json:"locked"`
}

// An OpenStoreRequest gives the daemon the passphrase of its file store.
type OpenStoreRequest struct {
	// Passphrase must be UTF-8 to make a store. To open one, it may be any bytes.
	Passphrase string
	// Unlock also undoes [Client.Lock]. Without it, a locked daemon refuses with
	// [CodeLocked].
	Unlock bool
}

// Status asks the daemon about itself.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "status")
}

// Stop ends the daemon, and returns once another could start in its place.
func (c *Client) Stop(ctx context.Context) error {
	return postNoReply(ctx, c, "stop", api.Empty{})
}

// Lock drops every key from the daemon's memory. The daemon then uses no key until
// [Client.Unlock], even after a restart.
func (c *Client) Lock(ctx context.Context) error {
	return postNoReply(ctx, c, "lock", api.Empty{})
}

// Unlock undoes [Client.Lock]. A passphrase, if there is one, opens the file
// store, or makes that store if it does not exist.
func (c *Client) Unlock(ctx context.Context, passphrase string) error {
	if err := checkPassphrase(passphrase); err != nil {
		return err
	}

	return postNoReply(ctx, c, "unlock", api.Unlock{Passphrase: passphrase})
}

// OpenStore opens the file store, or makes it if it does not exist. It is the
// answer to [CodeNeedPassphrase] and [CodeNewPassphrase].
func (c *Client) OpenStore(ctx context.Context, request OpenStoreRequest) error {
	message := api.Unlock{StoreOnly: !request.Unlock}
	if utf8.ValidString(request.Passphrase) {
		message.Passphrase = request.Passphrase
	} else {
		message.PassphraseBytes = []byte(request.Passphrase)
	}

	return postNoReply(ctx, c, "unlock", message)
}

// checkPassphrase refuses a passphrase whose bytes a JSON string would change.
func checkPassphrase(passphrase string) error {
	if !utf8.ValidString(passphrase) {
		return &Error{Code: CodeBadRequest, Message: "the passphrase is not UTF-8"}
	}

	return nil
}
