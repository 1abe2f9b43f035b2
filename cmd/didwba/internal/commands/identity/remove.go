package identity

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func removeCommand(g *group) *cli.Command {
	flags := []cli.Flag{
		cmdline.IdentityFlag(),
		cmdline.YesFlag(),
		cmdline.SwitchFlag("abandon", "remove it even so; nobody can then finish that change"),
	}

	return &cli.Command{
		Name:      "remove",
		Usage:     "delete an identity, its keys and its grants from this machine",
		ArgsUsage: "[NAME]",
		Description: "Its published document stays as it is. It refuses while a rotation or a deactivation\n" +
			"is unfinished.\n\n" +
			"Example: didwba remove alice",
		Flags:  append(flags, cmdline.NetworkFlags()...),
		Action: g.remove,
	}
}

func (g *group) remove(c *cli.Context) error {
	session, identity, err := daemonconn.ChosenIdentity(g.UI, c)
	if err != nil {
		return err
	}

	g.Notef("this deletes the keys and grants of %s, %s", identity.Name, identity.DID)
	g.Notef("without a backup, that DID is lost for good: nobody can sign as it, or change its published document")
	if err := g.Consent(c, "Remove "+identity.Name+"?"); err != nil {
		return err
	}

	removed, err := g.removeIdentity(c, session, identity)
	if agentd.CodeOf(err) == agentd.CodeConflict {
		return explainUnfinishedChange(err, identity)
	}
	if err != nil {
		return err
	}

	g.Notef("removed %s", identity.Name)
	if removed.Problem != "" {
		g.Notef("%s", removed.Problem)
	}

	return nil
}

func (g *group) removeIdentity(
	c *cli.Context, session *daemonconn.Session, identity agentd.Identity,
) (agentd.Removed, error) {
	if c.Bool("abandon") {
		return daemonconn.Call(c.Context, session, func(ctx context.Context) (agentd.Removed, error) {
			return session.Client.Abandon(ctx, identity.DID)
		})
	}

	publisher, err := g.newPublisher(c, session)
	if err != nil {
		return agentd.Removed{}, err
	}

	return publisher.Remove(c.Context, identity.DID)
}

// explainUnfinishedChange names the command that must succeed before identity can be removed.
func explainUnfinishedChange(err error, identity agentd.Identity) error {
	command := "rotate"
	if identity.Deactivated {
		command = "deactivate"
	}

	return terminal.WithHint(err, "finish it with 'didwba %s --identity %s', or give it up with --abandon",
		command, terminal.ShellQuote(identity.Name))
}
