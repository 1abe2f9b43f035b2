package agentd

import (
	"context"
	"unicode/utf8"

	"github.com/didwba/didwba/agentd/internal/api"
)

// An OpenStoreRequest gives the daemon the passphrase of its file store.
type OpenStoreRequest struct {
	// Passphrase must be UTF-8 to make a store. To open one, it may be any bytes.
	Passphrase string
	// Unlock also undoes [Client.Lock]. Without it, a locked daemon refuses with
	// [CodeLocked].
	Unlock bool
}

// OpenStore opens the file store, or makes it if it does not exist. It is the
// answer to [CodeNeedPassphrase] and [CodeNewPassphrase].
func (c *Client) OpenStore(ctx context.Context, r OpenStoreRequest) error {
	message := api.FullUnlock{StoreOnly: !r.Unlock}
	if utf8.ValidString(r.Passphrase) {
		message.Passphrase = r.Passphrase
	} else {
		message.PassphraseBytes = []byte(r.Passphrase)
	}

	return c.post(ctx, "unlock", message)
}
