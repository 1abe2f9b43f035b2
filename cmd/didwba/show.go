package main

import (
	"io"

	"github.com/urfave/cli/v2"
)

func showCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "print an identity's did.json",
		ArgsUsage:   "[NAME]",
		Description: "Example: didwba show alice > did.json",
		Flags:       []cli.Flag{identityFlag(), jsonFlag()},
		Action:      u.show,
	}
}

func (u *ui) show(c *cli.Context) error {
	if c.NArg() == 1 {
		if err := c.Set("identity", c.Args().First()); err != nil {
			return err
		}
	}
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	identity, err := ask(c.Context, s, s.client.Identity)
	if err != nil {
		return err
	}
	_, err = io.WriteString(u.stdout, identity.Document)
	return err
}
