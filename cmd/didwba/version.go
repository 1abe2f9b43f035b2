package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/buildinfo"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func versionCommand(ui *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "version",
		Usage:       "print the version",
		Description: "Example: didwba version --json",
		Flags:       []cli.Flag{cmdline.JSONFlag()},
		Action: func(c *cli.Context) error {
			build := buildinfo.Current()
			text := fmt.Sprintf("didwba %s %s %s", build, build.Go, build.Platform)

			return ui.Result(c, build, text)
		},
	}
}
