package main

import (
	"github.com/urfave/cli/v2"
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

	if err := ch.edit(ch.publisher.Deactivate); err != nil {
		return explainPublishing(err, id)
	}

	if err := ch.publish(id.String()); err != nil {
		return withHint(err, "this machine has stopped signing, but the DID may STILL be active; run this command again")
	}

	u.notef("deactivated; " + cacheWarning)

	return nil
}
