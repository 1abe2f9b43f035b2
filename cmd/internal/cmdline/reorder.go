package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// reorder puts the words of a command line into this order: the command's names, the flags,
// "--", the arguments. The CLI library stops reading flags at the first argument, so it
// would silently ignore any later flag.
func reorder(commands []*cli.Command, words []string) []string {
	var names, flags, arguments []string

	wantsHelp := false
	takesValue := ValueFlags(commands...)

	for len(words) > 0 {
		word := words[0]
		words = words[1:]

		flagName := strings.TrimLeft(word, "-")
		isFlag := strings.HasPrefix(word, "-") && flagName != "" // A lone "-" means standard input.
		command := findCommand(commands, word)
		commandIsNext := len(commands) > 0

		switch {
		case word == "--":
			arguments = append(arguments, words...)
			words = nil

		case word == "-h", word == "--help", word == "help" && commandIsNext:
			wantsHelp = true

		case word == "--version" && names == nil:
			return []string{"version"}

		case command != nil && arguments == nil:
			names = append(names, word)
			commands = command.Subcommands
			takesValue = ValueFlags(command)

		case !isFlag:
			arguments = append(arguments, word)

		case takesValue[flagName] && len(words) == 0:
			// The flag must stay last, so that the CLI library reports its missing value.
			return append(names, word)

		case takesValue[flagName]:
			flags = append(flags, word, words[0])
			words = words[1:]

		case isCurlFlagWithValue(word, takesValue):
			flags = append(flags, word[:2], word[2:])

		default:
			flags = append(flags, word)
		}
	}

	// Where a command was expected, an unknown word is the first fault to report.
	if len(commands) > 0 && arguments != nil {
		return append(names, arguments[0])
	}

	if wantsHelp {
		return append(names, "--help")
	}

	return slices.Concat(names, flags, []string{"--"}, arguments)
}

func findCommand(commands []*cli.Command, name string) *cli.Command {
	for _, command := range commands {
		if command.HasName(name) {
			return command
		}
	}

	return nil
}

// isCurlFlagWithValue recognises curl's way to join a flag and its value, as in -XPOST.
func isCurlFlagWithValue(word string, takesValue map[string]bool) bool {
	if len(word) <= 2 || !strings.ContainsAny(word[1:2], "XHd") {
		return false
	}

	// A long flag may be typed with one dash, as in -dir=site.
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")

	return !takesValue[name]
}

// ValueFlags returns the names of the flags that take a value, in the commands and below them.
func ValueFlags(commands ...*cli.Command) map[string]bool {
	names := map[string]bool{}
	addValueFlags(names, commands)

	return names
}

func addValueFlags(names map[string]bool, commands []*cli.Command) {
	for _, command := range commands {
		for _, declared := range command.Flags {
			if isSwitch(declared) {
				continue
			}

			for _, name := range declared.Names() {
				names[name] = true
			}
		}

		addValueFlags(names, command.Subcommands)
	}
}

// isSwitch reports whether a flag takes no value.
func isSwitch(declared cli.Flag) bool {
	_, ok := declared.(*cli.BoolFlag)

	return ok
}
