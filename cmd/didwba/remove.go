package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
)

func removeCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:        "remove",
		Usage:       "delete an identity, its keys and its grants from this machine",
		ArgsUsage:   "[NAME]",
		Description: "Its published document stays as it is.\n\nExample: didwba remove alice",
		Flags:       []cli.Flag{identityFlag(), yesFlag()},
		Action:      u.remove,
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
	removed, err := ask(c.Context, s, func(ctx context.Context) (agentd.Removed, error) { return s.client.Remove(ctx, identity.DID) })
	if err != nil {
		return err
	}
	u.notef("removed %s", identity.Name)
	if removed.Problem != "" {
		u.notef("%s", removed.Problem)
	}
	return nil
}
