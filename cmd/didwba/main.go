// Command didwba makes did:wba identities, signs requests with them and checks
// the requests of others. Run "didwba help", or "didwba demo" to see it work.
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/commands/calling"
	"github.com/didwba/didwba/cmd/didwba/internal/commands/daemon"
	"github.com/didwba/didwba/cmd/didwba/internal/commands/identity"
	"github.com/didwba/didwba/cmd/didwba/internal/commands/serving"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, terminal.New(), os.Args[1:]))
}

func commands(u *terminal.UI) []*cli.Command {
	return slices.Concat(
		identity.Commands(u),
		calling.Commands(u),
		serving.Commands(u),
		daemon.Commands(u),
		[]*cli.Command{versionCommand(u), completionCommand(u), completeCommand(u), manCommand(u)},
	)
}

func run(ctx context.Context, u *terminal.UI, args []string) int {
	app := &cli.App{
		Name:      "didwba",
		Usage:     "identities for agents on the web",
		UsageText: "didwba COMMAND [ARGUMENTS] [FLAGS]",
		Description: "Start with 'didwba demo', then 'didwba new' and 'didwba publish'.\n" +
			"Exit status: 0 done, 1 failed, 2 wrong usage, 3 refused, 4 unsupported site, 5 needs approval.\n\n" +
			"DIDWBA_HOME             the state folder\n" +
			"DIDWBA_SOCK             the socket of a daemon that is started separately\n" +
			"DIDWBA_STORE            where new keys go: keyring (the default) or file\n" +
			"DIDWBA_PASSPHRASE_FILE  a file with the file store's passphrase, in place of a prompt",
		Commands:        commands(u),
		Action:          cmdline.NeedCommand,
		OnUsageError:    cmdline.OnUsageError,
		ExitErrHandler:  func(*cli.Context, error) {}, // report decides
		HideHelpCommand: true,
		Writer:          u.Stdout,
		ErrWriter:       u.Stderr,
	}
	cmdline.Prepare(app.Commands)
	return u.Report(app.RunContext(ctx, append([]string{app.Name}, cmdline.Reorder(app.Commands, args)...)))
}
