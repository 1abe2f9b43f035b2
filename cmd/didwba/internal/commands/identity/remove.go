package identity

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func removeCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "remove",
		Usage:     "delete an identity, its keys and its grants from this machine",
		ArgsUsage: "[NAME]",
		Description: "Its published document stays as it is. It refuses while a rotation or a deactivation\n" +
			"is unfinished.\n\n" +
			"Example: didwba remove alice",
		Flags: append([]cli.Flag{
			cmdline.IdentityFlag(),
			cmdline.YesFlag(),
			cmdline.SwitchFlag("abandon", "remove it even so; nobody can then finish that change"),
		}, cmdline.NetworkFlags()...),
		Action: u.remove,
	}
}

func (u *group) remove(c *cli.Context) error {
	s, identity, err := daemonconn.ChosenIdentity(u.UI, c)
	if err != nil {
		return err
	}

	u.Notef("this deletes the keys and grants of %s, %s", identity.Name, identity.DID)
	u.Notef("without a backup, that DID is lost for good: nobody can sign as it, or change its published document")
	if err := u.Consent(c, "Remove "+identity.Name+"?"); err != nil {
		return err
	}

	removed, err := removeIdentity(s, c, identity)
	if agentd.CodeOf(err) == agentd.CodeConflict {
		finish := "rotate"
		if identity.Deactivated {
			finish = "deactivate"
		}

		return terminal.WithHint(err, "finish it with 'didwba %s --identity %s', or give it up with --abandon",
			finish, terminal.ShellQuote(identity.Name))
	}
	if err != nil {
		return err
	}

	u.Notef("removed %s", identity.Name)
	if removed.Problem != "" {
		u.Notef("%s", removed.Problem)
	}

	return nil
}

func removeIdentity(s *daemonconn.Session, c *cli.Context, identity agentd.Identity) (agentd.Removed, error) {
	if c.Bool("abandon") {
		return daemonconn.Ask(c.Context, s, func(ctx context.Context) (agentd.Removed, error) {
			return s.Client.Abandon(ctx, identity.DID)
		})
	}

	publisher, err := newPublisher(s, c, identity)
	if err != nil {
		return agentd.Removed{}, err
	}

	return publisher.Remove(c.Context, identity)
}
