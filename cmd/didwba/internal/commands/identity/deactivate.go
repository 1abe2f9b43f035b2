package identity

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func deactivateCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "deactivate",
		Usage:       "retire an identity for good, with no successor",
		ArgsUsage:   "[NAME]",
		Description: "Example: didwba deactivate alice --yes",
		Flags:       append(publishingFlags(0), cmdline.YesFlag()),
		Action:      g.deactivate,
	}
}

func (g *group) deactivate(c *cli.Context) error {
	publisher, identity, err := g.chosenPublisher(c)
	if err != nil {
		return err
	}

	g.Notef("once deactivated, %s never signs again, and this cannot be undone", identity.DID)
	if err := g.Consent(c, "Deactivate "+identity.Name+"?"); err != nil {
		return err
	}

	result, err := publisher.Deactivate(c.Context, identity.DID)

	err = g.reportPublished(c, identity, result, err, result.DID.String())
	if isUnfinished(err) {
		return terminal.WithHint(err,
			"this machine has stopped signing, but the DID may STILL be active; run this command again")
	}
	if err != nil {
		return err
	}

	g.Notef("deactivated; " + cacheWarning)

	return nil
}
