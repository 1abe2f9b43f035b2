package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

// UsageError marks an error as wrong usage, and points to the command's help.
func UsageError(c *cli.Context, err error) error {
	return terminal.Failure{
		Err:    err,
		Status: terminal.ExitUsage,
		Hint:   fmt.Sprintf("see '%s --help'", c.Command.HelpName),
	}
}

// UsageErrorf is [UsageError] with the arguments of [fmt.Errorf].
func UsageErrorf(c *cli.Context, format string, args ...any) error {
	return UsageError(c, fmt.Errorf(format, args...))
}

// Dashed returns a flag's name as the user types it.
func Dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}

	return "--" + name
}

// refuseMissingCommand is the action when no command, or an unknown one, was named.
func refuseMissingCommand(c *cli.Context) error {
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}

	if c.NArg() == 0 {
		return UsageErrorf(c, "name a command: %s", strings.Join(names, ", "))
	}

	typed := c.Args().First()
	err := fmt.Errorf("unknown command %q", typed)

	for _, name := range names {
		if resembles(strings.ToLower(typed), name) {
			return UsageError(c, terminal.WithHint(err, "did you mean '%s'?", name))
		}
	}

	return UsageError(c, err)
}

// resembles reports whether a typed word could be a mistake for a command's name: one starts
// with the other, or they have the same letters in another order.
func resembles(typed, name string) bool {
	if len(typed) <= 2 {
		return false
	}

	if strings.HasPrefix(name, typed) || strings.HasPrefix(typed, name) {
		return true
	}

	return slices.Equal(sortedLetters(typed), sortedLetters(name))
}

func sortedLetters(word string) []string {
	return slices.Sorted(strings.SplitSeq(word, ""))
}

// rewordFlagError rewords the errors of package flag, which spell --dir as -dir and say only
// "parse error" of a bad duration. Those errors have no types, so their text must be matched.
func rewordFlagError(c *cli.Context, err error, _ bool) error {
	message := err.Error()

	if name, ok := strings.CutPrefix(message, "flag provided but not defined: -"); ok {
		return UsageErrorf(c, "unknown flag %s", Dashed(name))
	}

	if name, ok := strings.CutPrefix(message, "flag needs an argument: -"); ok {
		return UsageErrorf(c, "%s needs a value", Dashed(name))
	}

	for _, declared := range c.Command.Flags {
		duration, ok := declared.(*cli.DurationFlag)
		if !ok {
			continue
		}

		start, ok := strings.CutSuffix(message, " for flag -"+duration.Name+": parse error")
		if !ok {
			continue
		}

		value := strings.TrimPrefix(start, "invalid value ")

		return UsageErrorf(c, "--%s is %s: want a duration with its unit, such as 30s or 2m", duration.Name, value)
	}

	return UsageError(c, err)
}
