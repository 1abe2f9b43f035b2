package daemonconn

import (
	"fmt"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// StoreSetting returns the store that DIDWBA_STORE names for new keys. An empty name leaves the choice to the daemon.
func StoreSetting() (agentd.StoreName, error) {
	name := agentd.StoreName(strings.ToLower(cmdline.Getenv("DIDWBA_STORE")))

	switch name {
	case "", agentd.StoreKeyring, agentd.StoreFile:
		return name, nil
	default:
		err := fmt.Errorf("DIDWBA_STORE is %q: want keyring or file", name)
		return "", terminal.WithStatus(err, terminal.ExitUsage)
	}
}

// OfferFileStore adds a hint about the file store to the error of a command whose new key the keyring did not take.
func OfferFileStore(err error) error {
	code := agentd.CodeOf(err)
	if code != agentd.CodeStoreUnreachable && code != agentd.CodeStoreLocked {
		return err
	}

	return terminal.WithHint(err, "to keep keys in an encrypted file instead, "+
		"set DIDWBA_STORE=file (and DIDWBA_PASSPHRASE_FILE to run unattended)")
}
