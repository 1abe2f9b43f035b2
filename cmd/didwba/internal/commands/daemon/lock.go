package daemon

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func lockCommands(u *group) []*cli.Command {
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

func (u *group) lock(c *cli.Context) error {
	err := daemonconn.Tell(u.UI, c, (*agentd.Client).Lock)
	if err == nil {
		u.Notef("locked until 'didwba agentd unlock'")
	}
	return err
}

func (u *group) unlock(c *cli.Context) error {
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	s.EndsLock = true

	identities, err := daemonconn.Ask(c.Context, s, s.Client.List)
	if err != nil {
		return err
	}
	usesFileStore := slices.ContainsFunc(identities, func(i agentd.Identity) bool { return i.Store == agentd.StoreFile })

	// A passphrase file is sent even if the daemon has its own, so that a wrong
	// one is reported. With none, the daemon says if it needs a prompt.
	if usesFileStore && cmdline.Setting("DIDWBA_PASSPHRASE_FILE") != "" {
		err = daemonconn.Explain(s.OpenStore(c.Context, false))
	} else {
		_, err = daemonconn.Ask(c.Context, s, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, s.Client.Unlock(ctx, "")
		})
	}
	if err != nil {
		return err
	}

	u.Notef("unlocked")
	return nil
}
