package identity

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func deactivateCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "deactivate",
		Usage:       "retire an identity for good, with no successor",
		ArgsUsage:   "[NAME]",
		Description: "Example: didwba deactivate alice --yes",
		Flags:       append(targetFlags(0), cmdline.YesFlag()),
		Action:      u.deactivate,
	}
}

func (u *group) deactivate(c *cli.Context) error {
	ch, err := u.startChange(c)
	if err != nil {
		return err
	}
	defer ch.close()

	id := ch.identity.DID
	u.Notef("once deactivated, %s never signs again, and this cannot be undone", id)
	if err := u.Consent(c, "Deactivate "+ch.identity.Name+"?"); err != nil {
		return err
	}

	if err := ch.edit(ch.publisher.Deactivate); err != nil {
		return explainPublishing(err, id)
	}

	if err := ch.publish(id.String()); err != nil {
		return terminal.WithHint(err, "this machine has stopped signing, but the DID may STILL be active; run this command again")
	}

	u.Notef("deactivated; " + cacheWarning)

	return nil
}
