package main

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/buildinfo"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func versionCommand(u *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "version",
		Usage:       "print the version",
		Description: "Example: didwba version --json",
		Flags:       []cli.Flag{cmdline.JsonFlag()},
		Action: func(c *cli.Context) error {
			b := buildinfo.Current()
			return u.Result(c, b, "didwba "+b.String()+" "+b.Go+" "+b.Platform)
		},
	}
}
