// Package serving holds the commands that protect and describe a service. Call [Commands].
package serving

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
		gatewayCommand(g),
		policyCommand(g),
		describeCommand(g),
		verifyCommand(g),
		demoCommand(g),
	}
}
