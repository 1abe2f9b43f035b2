// Package cmdline gives every command the same command line: flags before or after the
// arguments, the same errors for wrong usage, and the flags that many commands share.
// Call [Run].
package cmdline

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

// Run runs the command of app that args name, and returns the exit status.
//
// A command's ArgsUsage says how many arguments it takes. It has one word for each, in
// brackets if the argument is optional. An ending of "...]" allows any number more.
func Run(ctx context.Context, ui *terminal.UI, app *cli.App, args []string) int {
	app.Writer = ui.Stdout
	app.ErrWriter = ui.Stderr
	app.HideHelpCommand = true

	app.Action = refuseMissingCommand
	app.OnUsageError = rewordFlagError
	app.ExitErrHandler = func(*cli.Context, error) {} // The default would end the process.

	addUsageChecks(app.Commands)

	commandLine := append([]string{app.Name}, reorder(app.Commands, args)...)
	err := app.RunContext(ctx, commandLine)

	return ui.Report(err)
}

// addUsageChecks makes each command, at any depth, check its command line before it acts.
func addUsageChecks(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = rewordFlagError
		command.HideHelpCommand = true

		if command.Action == nil {
			command.Action = refuseMissingCommand
		} else {
			command.Action = withUsageChecks(command.Action)
		}

		addUsageChecks(command.Subcommands)
	}
}

func withUsageChecks(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := checkArgumentCount(c); err != nil {
			return err
		}

		if err := checkCommandLine(c); err != nil {
			return err
		}

		return action(c)
	}
}

// checkArgumentCount compares the arguments with the command's ArgsUsage.
func checkArgumentCount(c *cli.Context) error {
	usage := c.Command.ArgsUsage
	names := strings.Fields(usage)

	required := 0
	for _, name := range names {
		if !strings.HasPrefix(name, "[") {
			required++
		}
	}

	takesAnyNumber := strings.HasSuffix(usage, "...]")
	given := c.NArg()

	switch {
	case given > 0 && len(c.Command.Subcommands) > 0:
		return refuseMissingCommand(c)
	case given < required:
		return UsageErrorf(c, "missing %s", names[given])
	case given > len(names) && !takesAnyNumber:
		return UsageErrorf(c, "unexpected argument %q", c.Args().Get(len(names)))
	default:
		return nil
	}
}
