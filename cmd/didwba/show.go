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
	_, identity, err := u.chosenIdentity(c)
	if err != nil {
		return err
	}
	_, err = io.WriteString(u.stdout, identity.Document)
	return err
}
