// Command didwba makes did:wba identities, signs requests with them and checks
// the requests of others. Run "didwba help", or "didwba demo" to see it work.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, newUI(), os.Args[1:]))
}

func commands(u *ui) []*cli.Command {
	return []*cli.Command{
		newCommand(u), importCommand(u), listCommand(u), showCommand(u), publishCommand(u),
		rotateCommand(u), deactivateCommand(u), recoveryCommand(u), serviceCommand(u),
		backupCommand(u), restoreCommand(u), removeCommand(u),
		discoverCommand(u), callCommand(u), crawlCommand(u), auditCommand(u), taskCommand(u), mcpCommand(u),
		siteCommand(u), formCommand(u),
		signCommand(u), fetchCommand(u), proxyCommand(u),
		resolveCommand(u), inspectCommand(u), verifyCommand(u), doctorCommand(u),
		gatewayCommand(u), describeCommand(u), policyCommand(u), hostCommand(u),
		agentdCommand(u), demoCommand(u), versionCommand(u),
		completionCommand(u), completeCommand(u), manCommand(u),
	}
}

func run(ctx context.Context, u *ui, args []string) int {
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
		Action:          needCommand,
		OnUsageError:    onUsageError,
		ExitErrHandler:  func(*cli.Context, error) {}, // report decides
		HideHelpCommand: true,
		Writer:          u.stdout,
		ErrWriter:       u.stderr,
	}
	prepare(app.Commands)
	return u.report(app.RunContext(ctx, append([]string{app.Name}, reorder(app.Commands, args)...)))
}
