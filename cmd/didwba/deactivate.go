package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
)

func deactivateCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:        "deactivate",
		Usage:       "retire an identity for good, with no successor",
		ArgsUsage:   "[NAME]",
		Description: "Example: didwba deactivate alice --yes",
		Flags:       append(targetFlags(0), yesFlag()),
		Action:      u.deactivate,
	}
}

func (u *ui) deactivate(c *cli.Context) error {
	ch, err := u.startChange(c)
	if err != nil {
		return err
	}
	defer ch.close()
	id := ch.identity.DID
	u.notef("once deactivated, %s never signs again, and this cannot be undone", id)
	if err := u.consent(c, "Deactivate "+ch.identity.Name+"?"); err != nil {
		return err
	}
	if err := ch.edit(func(ctx context.Context) (agentd.Identity, error) { return ch.client.Deactivate(ctx, id) }); err != nil {
		return err
	}
	u.notef("deactivated; once that is live, " + cacheWarning)
	return ch.publish(id.String())
}
