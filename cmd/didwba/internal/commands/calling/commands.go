// Package calling holds the commands that find and call sites. Call [Commands].
package calling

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
		fetchCommand(g),
		signCommand(g),
		proxyCommand(g),
		discoverCommand(g),
		callCommand(g),
		taskCommand(g),
		crawlCommand(g),
		mcpCommand(g),
		siteCommand(g),
		formCommand(g),
		auditCommand(g),
	}
}
