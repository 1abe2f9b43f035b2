package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
)

func removeCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:      "remove",
		Usage:     "delete an identity, its keys and its grants from this machine",
		ArgsUsage: "[NAME]",
		Description: "Its published document stays as it is. It refuses while a rotation or a deactivation\n" +
			"is unfinished.\n\n" +
			"Example: didwba remove alice",
		Flags: append([]cli.Flag{
			identityFlag(),
			yesFlag(),
			switchFlag("abandon", "remove it even so; nobody can then finish that change"),
		}, networkFlags()...),
		Action: u.remove,
	}
}

func (u *ui) remove(c *cli.Context) error {
	s, identity, err := u.chosenIdentity(c)
	if err != nil {
		return err
	}

	u.notef("this deletes the keys and grants of %s, %s", identity.Name, identity.DID)
	u.notef("without a backup, that DID is lost for good: nobody can sign as it, or change its published document")
	if err := u.consent(c, "Remove "+identity.Name+"?"); err != nil {
		return err
	}

	removed, err := s.remove(c, identity)
	if agentd.CodeOf(err) == agentd.CodeConflict {
		finish := "rotate"
		if identity.Deactivated {
			finish = "deactivate"
		}

		return withHint(err, "finish it with 'didwba %s --identity %s', or give it up with --abandon",
			finish, shellQuote(identity.Name))
	}
	if err != nil {
		return err
	}

	u.notef("removed %s", identity.Name)
	if removed.Problem != "" {
		u.notef("%s", removed.Problem)
	}

	return nil
}

func (s *session) remove(c *cli.Context, identity agentd.Identity) (agentd.Removed, error) {
	if c.Bool("abandon") {
		return ask(c.Context, s, func(ctx context.Context) (agentd.Removed, error) {
			return s.client.Abandon(ctx, identity.DID)
		})
	}

	publisher, err := s.publisher(c, identity)
	if err != nil {
		return agentd.Removed{}, err
	}

	return publisher.Remove(c.Context, identity)
}
