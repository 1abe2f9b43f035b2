package identity

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func showCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "print an identity's did.json",
		ArgsUsage:   "[NAME]",
		Description: "Example: didwba show alice > did.json",
		Flags:       []cli.Flag{cmdline.IdentityFlag(), cmdline.JSONFlag()},
		Action:      g.show,
	}
}

func (g *group) show(c *cli.Context) error {
	_, identity, err := daemonconn.ChosenIdentity(g.UI, c)
	if err != nil {
		return err
	}

	// The bytes are written as they are, so that the output can be served as did.json.
	_, err = io.WriteString(g.Stdout, identity.Document)

	return err
}
