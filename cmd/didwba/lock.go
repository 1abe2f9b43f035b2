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
		u.notef("locked until 'didwba agentd unlock'")
	}
	return err
}

func (u *ui) unlock(c *cli.Context) error {
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	s.endsLock = true

	identities, err := ask(c.Context, s, s.client.List)
	if err != nil {
		return err
	}
	usesFileStore := slices.ContainsFunc(identities, func(i agentd.Identity) bool { return i.Store == agentd.StoreFile })

	// A passphrase file is sent even if the daemon has its own, so that a wrong
	// one is reported. With none, the daemon says if it needs a prompt.
	if usesFileStore && setting("DIDWBA_PASSPHRASE_FILE") != "" {
		err = explain(s.openStore(c.Context, false))
	} else {
		_, err = ask(c.Context, s, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, s.client.Unlock(ctx, "")
		})
	}
	if err != nil {
		return err
	}

	u.notef("unlocked")
	return nil
}
