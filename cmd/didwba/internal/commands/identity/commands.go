// Package identity holds the commands that make, publish and look up identities. Call [Commands].
package identity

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
		newCommand(g),
		importCommand(g),
		listCommand(g),
		showCommand(g),
		publishCommand(g),
		rotateCommand(g),
		deactivateCommand(g),
		recoveryCommand(g),
		serviceCommand(g),
		backupCommand(g),
		restoreCommand(g),
		removeCommand(g),
		hostCommand(g),
		resolveCommand(g),
		inspectCommand(g),
		doctorCommand(g),
	}
}
