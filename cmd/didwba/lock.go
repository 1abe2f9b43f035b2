package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
)

func lockCommands(u *ui) []*cli.Command {
	return []*cli.Command{{
		Name:        "lock",
		Usage:       "drop the keys from memory, and sign nothing until unlock",
		Description: "Example: didwba agentd lock",
		Action:      u.lock,
	}, {
		Name:        "unlock",
		Usage:       "undo lock, and open the file store if it is in use",
		Description: "Example: didwba agentd unlock",
		Action:      u.unlock,
	}}
}

func (u *ui) lock(c *cli.Context) error {
	err := tell(u, c, (*agentd.Client).Lock)
	if err == nil {
		u.notef("locked until 'didwba agentd unlock', or a restart")
	}
	return err
}

func (u *ui) unlock(c *cli.Context) error {
	identities, err := askOnce(u, c, (*agentd.Client).List)
	if err != nil {
		return err
	}
	// A passphrase file is sent even if the daemon has its own, so that a wrong
	// one is reported. With none, the daemon says if it needs a prompt.
	var passphrase string
	if setting("DIDWBA_PASSPHRASE_FILE") != "" && slices.ContainsFunc(identities, func(i agentd.Identity) bool { return i.Store == agentd.StoreFile }) {
		if passphrase, err = u.passphrase(c.Context, "the file store", false); err != nil {
			return err
		}
	}
	err = tell(u, c, func(client *agentd.Client, ctx context.Context) error { return client.Unlock(ctx, passphrase) })
	if err == nil {
		u.notef("unlocked")
	}
	return err
}
