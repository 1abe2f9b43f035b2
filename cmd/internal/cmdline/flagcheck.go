package cmdline

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"
)

// A flagUse is one occurrence of a flag that takes a value.
type flagUse struct {
	flag  cli.Flag
	value string
}

// checkCommandLine refuses a command line that the CLI library would accept, but that
// cannot mean what the user meant. No message quotes a value, since it may be a secret.
func checkCommandLine(c *cli.Context) error {
	for i, argument := range c.Args().Slice() {
		if !utf8.ValidString(argument) {
			return UsageErrorf(c, "argument %d is not UTF-8; set the terminal's encoding to UTF-8", i+1)
		}
	}

	uses, err := flagUses(c)
	if err != nil {
		return UsageError(c, err)
	}

	earlier := map[string]string{}
	for _, use := range uses {
		name := use.flag.Names()[0]

		if err := checkValue(c.Command, use); err != nil {
			return UsageErrorf(c, "%s %w", Dashed(name), err)
		}

		value, repeated := earlier[name]
		if repeated && value != use.value && !mayRepeat(use.flag) {
			return UsageErrorf(c, "%s is given twice, and takes one value", Dashed(name))
		}
		earlier[name] = use.value
	}

	return nil
}

// flagUses parses the command's flags again, since the CLI library keeps only
// the last use of each.
func flagUses(c *cli.Context) ([]flagUse, error) {
	var uses []flagUse

	set := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)

	for _, declared := range c.Command.Flags {
		for _, name := range declared.Names() {
			if isSwitch(declared) {
				set.Bool(name, false, "")
				continue
			}

			set.Func(name, "", func(value string) error {
				uses = append(uses, flagUse{flag: declared, value: value})
				return nil
			})
		}
	}

	// The parent's arguments are this command's name, and all that follows it.
	parent := c.Lineage()[1]
	if err := set.Parse(parent.Args().Tail()); err != nil {
		return nil, err
	}

	return uses, nil
}

func mayRepeat(declared cli.Flag) bool {
	switch declared.(type) {
	case *cli.StringSliceFlag, *cli.GenericFlag:
		return true
	default:
		return false
	}
}

// checkValue checks one use of a flag. The error's text continues a sentence that starts with
// the flag's name.
func checkValue(command *cli.Command, use flagUse) error {
	if hasCurlMeaning(use.flag) {
		return nil
	}

	value := strings.TrimSpace(use.value)

	// The value of --exec is for a shell, which expands ~. An empty value drops the remembered command.
	forShell := use.flag.Names()[0] == "exec"

	switch {
	case value == "" && !forShell:
		// If an empty value counted as no flag, an empty --policy would silently drop every rule.
		return errors.New("is empty; if a shell variable gives its value, that is not set")
	case isFlagOf(command, value):
		return fmt.Errorf("needs a value, but %s follows it", value)
	case !utf8.ValidString(value):
		return errors.New("is not UTF-8; set the terminal's encoding to UTF-8")
	case strings.HasPrefix(value, "~/") && !forShell:
		return errors.New("starts with a ~ that the shell did not expand; write $HOME in its place")
	}

	return checkNumber(use.flag, value)
}

// checkNumber checks the value of an integer or a duration, and accepts that of any other flag.
func checkNumber(declared cli.Flag, value string) error {
	var isInteger, isDuration bool

	switch declared.(type) {
	case *cli.IntFlag, *cli.Int64Flag:
		isInteger = true
	case *cli.DurationFlag:
		isDuration = true
	}

	// Package flag would read 010 as 8.
	if isInteger && len(value) > 1 && strings.HasPrefix(value, "0") {
		return errors.New("must be a decimal number with no leading zero")
	}

	if (isInteger || isDuration) && strings.HasPrefix(value, "-") {
		return errors.New("must be positive")
	}

	return nil
}

// hasCurlMeaning reports whether a flag is one of curl's. Their values are bytes of a
// request, and may be anything.
func hasCurlMeaning(declared cli.Flag) bool {
	generic, ok := declared.(*cli.GenericFlag)
	if !ok {
		return false
	}

	_, isCollector := generic.Value.(Collector)

	return isCollector
}

// isFlagOf reports whether a word is one of the command's flags, with its two dashes.
func isFlagOf(command *cli.Command, word string) bool {
	name, ok := strings.CutPrefix(word, "--")
	if !ok {
		return false
	}

	for _, declared := range command.Flags {
		if slices.Contains(declared.Names(), name) {
			return true
		}
	}

	return false
}
