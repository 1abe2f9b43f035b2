// Command didwba makes did:wba identities, signs requests with them and checks
// the requests of others. Run "didwba help", or "didwba demo" to see it work.
//
// The commands are in internal/commands, in one package for each group of the help.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func main() {
	ctx, stopCatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)

	// The first signal lets a command finish cleanly. A second one ends the process at once.
	context.AfterFunc(ctx, stopCatching)

	os.Exit(run(ctx, terminal.New(), os.Args[1:]))
}

// run runs one command line, and returns its exit status.
func run(ctx context.Context, ui *terminal.UI, args []string) int {
	groups := commandGroups(ui)

	app := &cli.App{
		Name:                  "didwba",
		Usage:                 "identities for agents on the web",
		UsageText:             "didwba COMMAND [ARGUMENTS] [FLAGS]",
		Description:           settingsAndStatuses,
		Commands:              allCommands(groups),
		CustomAppHelpTemplate: helpTemplate,
		Metadata:              helpData(groups),
	}

	return cmdline.Run(ctx, ui, app, args)
}
