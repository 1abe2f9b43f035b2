// Package daemon holds the commands that run and control the daemon. Call [Commands].
package daemon

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

// A group runs this package's commands at one terminal.
type group struct {
	*terminal.UI
}

// Commands returns the commands in the order of the help.
func Commands(ui *terminal.UI) []*cli.Command {
	g := &group{UI: ui}

	return []*cli.Command{
		agentdCommand(g),
	}
}
