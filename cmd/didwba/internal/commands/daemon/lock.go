package daemon

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func lockCommands(g *group) []*cli.Command {
	return []*cli.Command{{
		Name:        "lock",
		Usage:       "drop the keys from memory, and sign nothing until unlock",
		Description: "Example: didwba agentd lock",
		Action:      g.lock,
	}, {
		Name:        "unlock",
		Usage:       "undo lock, and open the file store if it is in use",
		Description: "Example: didwba agentd unlock",
		Action:      g.unlock,
	}}
}

func (g *group) lock(c *cli.Context) error {
	if err := daemonconn.CallOnceNoResult(g.UI, c, (*agentd.Client).Lock); err != nil {
		return err
	}

	g.Notef("locked until 'didwba agentd unlock'")

	return nil
}

func (g *group) unlock(c *cli.Context) error {
	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}
	session.EndsLock = true

	if err := unlockDaemon(c.Context, session); err != nil {
		return err
	}

	g.Notef("unlocked")

	return nil
}

func unlockDaemon(ctx context.Context, session *daemonconn.Session) error {
	identities, err := daemonconn.Call(ctx, session, session.Client.List)
	if err != nil {
		return err
	}

	usesFileStore := slices.ContainsFunc(identities, func(identity agentd.Identity) bool {
		return identity.Store == agentd.StoreFile
	})

	// The command's passphrase file is sent even if the daemon has its own, so that a wrong one is reported.
	if usesFileStore && cmdline.Getenv("DIDWBA_PASSPHRASE_FILE") != "" {
		err := session.OpenStore(ctx, false)
		return daemonconn.Explain(err)
	}

	// If the daemon answers that it needs a passphrase, Ask prompts for it.
	_, err = daemonconn.Call(ctx, session, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, session.Client.Unlock(ctx, "")
	})

	return err
}
