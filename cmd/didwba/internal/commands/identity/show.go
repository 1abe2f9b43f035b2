package identity

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func showCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "print an identity's did.json",
		ArgsUsage:   "[NAME]",
		Description: "Example: didwba show alice > did.json",
		Flags:       []cli.Flag{cmdline.IdentityFlag(), cmdline.JsonFlag()},
		Action:      u.show,
	}
}

func (u *group) show(c *cli.Context) error {
	_, identity, err := daemonconn.ChosenIdentity(u.UI, c)
	if err != nil {
		return err
	}
	_, err = io.WriteString(u.Stdout, identity.Document)
	return err
}
