package main

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/demo"
)

func demoCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "see the whole job run on this machine, with no setup",
		Description: "It works in a temporary folder, and touches neither your identities nor the network.\n\n" +
			"Example: didwba demo",
		Action: func(c *cli.Context) error { return demo.Run(c.Context, u.stdout) },
	}
}
