package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

// Prepare gives every command the same handling of wrong usage. A command's
// ArgsUsage is its arity: one word an argument, in brackets if optional.
func Prepare(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = OnUsageError, true
		Prepare(command.Subcommands)
		if command.Action == nil {
			command.Action = NeedCommand
			continue
		}
		action, words := command.Action, strings.Fields(command.ArgsUsage)
		required := len(words) - strings.Count(" "+command.ArgsUsage, " [")
		command.Action = func(c *cli.Context) error {
			switch n := c.NArg(); {
			case n > 0 && len(command.Subcommands) > 0:
				return NeedCommand(c)
			case n < required:
				return UsageErrorf(c, "missing %s", words[n])
			case n > len(words) && !strings.HasSuffix(command.ArgsUsage, "...]"):
				return UsageErrorf(c, "unexpected argument %q", c.Args().Get(len(words)))
			}

			if err := checkCommandLine(c); err != nil {
				return err
			}

			return action(c)
		}
	}
}

func NeedCommand(c *cli.Context) error {
	if c.NArg() == 0 {
		var names []string
		for _, command := range c.Command.VisibleCommands() {
			names = append(names, command.Name)
		}
		return UsageErrorf(c, "name a command: %s", strings.Join(names, ", "))
	}
	typed := c.Args().First()
	err := fmt.Errorf("unknown command %q", typed)
	for _, command := range c.Command.VisibleCommands() {
		if resembles(strings.ToLower(typed), command.Name) {
			return UsageError(c, terminal.WithHint(err, "did you mean '%s'?", command.Name))
		}
	}
	return UsageError(c, err)
}

// resembles reports whether typed is name cut short, run on or with its letters swapped.
func resembles(typed, name string) bool {
	return len(typed) > 2 && (strings.HasPrefix(name, typed) || strings.HasPrefix(typed, name) ||
		slices.Equal(slices.Sorted(strings.SplitSeq(typed, "")), slices.Sorted(strings.SplitSeq(name, ""))))
}

// OnUsageError rewords the errors of package flag, which spell --dir as -dir
// and say only "parse error" of a duration.
func OnUsageError(c *cli.Context, err error, _ bool) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		return UsageErrorf(c, "unknown flag %s", Dashed(name))
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag needs an argument: -"); ok {
		return UsageErrorf(c, "%s needs a value", Dashed(name))
	}
	for _, flag := range c.Command.Flags {
		if duration, ok := flag.(*cli.DurationFlag); ok {
			if before, ok := strings.CutSuffix(err.Error(), " for flag -"+duration.Name+": parse error"); ok {
				return UsageErrorf(c, "--%s is %s: want a duration with its unit, such as 30s or 2m", duration.Name, strings.TrimPrefix(before, "invalid value "))
			}
		}
	}
	return UsageError(c, err)
}

func Dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func UsageError(c *cli.Context, err error) error {
	return terminal.WithHint(terminal.WithStatus(err, terminal.ExitUsage), "see '%s --help'", c.Command.HelpName)
}

func UsageErrorf(c *cli.Context, format string, args ...any) error {
	return UsageError(c, fmt.Errorf(format, args...))
}

// Reorder returns args as command, flags, "--", arguments. The CLI library
// stops reading flags at the first argument, and would drop the rest in silence.
func Reorder(commands []*cli.Command, args []string) []string {
	takesValue := ValueFlags(commands, map[string]bool{})
	var path, flags, operands []string
	help := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		next := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) })
		switch name := strings.TrimLeft(arg, "-"); {
		case arg == "--":
			operands, i = append(operands, args[i+1:]...), len(args)
		case arg == "-h" || arg == "--help" || arg == "help" && len(commands) > 0:
			help = true
		case arg == "--version" && path == nil:
			return []string{"version"}
		case next >= 0 && operands == nil:
			takesValue = ValueFlags(commands[next:next+1], map[string]bool{})
			path, commands = append(path, arg), commands[next].Subcommands
		case name == arg || name == "":
			operands = append(operands, arg)
		case takesValue[name] && i+1 < len(args):
			flags, i = append(flags, arg, args[i+1]), i+1
		case takesValue[name]:
			return append(path, arg) // for the library's "flag needs an argument"
		case len(arg) > 2 && strings.ContainsAny(arg[1:2], "XHd") && !takesValue[strings.Split(name, "=")[0]]:
			flags = append(flags, arg[:2], arg[2:]) // curl's -XPOST
		default:
			flags = append(flags, arg)
		}
	}
	switch {
	case len(commands) > 0 && operands != nil:
		return append(path, operands[0]) // the unknown command is the first fault
	case help:
		return append(path, "--help")
	}
	return slices.Concat(path, flags, []string{"--"}, operands)
}

func ValueFlags(commands []*cli.Command, names map[string]bool) map[string]bool {
	for _, command := range commands {
		for _, flag := range command.Flags {
			if _, isSwitch := flag.(*cli.BoolFlag); !isSwitch {
				for _, name := range flag.Names() {
					names[name] = true
				}
			}
		}
		ValueFlags(command.Subcommands, names)
	}
	return names
}
