package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// Each script asks "didwba complete" for the words to offer, so a saved script stays right
// after an upgrade. If there are none, the shell offers file names.
const (
	bashCompletion = `_didwba() {
  mapfile -t COMPREPLY < <(didwba complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _didwba didwba
`
	zshCompletion = `#compdef didwba
_didwba() {
  local -a found=(${(f)"$(didwba complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("${(@)found/$'\t'/:}")
  _describe didwba found || _files
}
if [[ $funcstack[1] == _didwba ]]; then _didwba "$@"; else compdef _didwba didwba; fi
`
	fishCompletion = `complete -c didwba \
  -a '(didwba complete -- (commandline -opc)[2..] (commandline -ct | string collect -a))'
`
)

func completionCommand(ui *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the completions for bash, zsh or fish",
		ArgsUsage:   "SHELL",
		Description: "Example: source <(didwba completion bash)",
		Action: func(c *cli.Context) error {
			scripts := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
			shell := c.Args().First()

			script, ok := scripts[strings.ToLower(strings.TrimSpace(shell))]
			if !ok {
				return cmdline.UsageErrorf(c, "unknown shell %q: want bash, zsh or fish", shell)
			}

			_, err := fmt.Fprint(ui.Stdout, script)

			return err
		},
	}
}

// completeCommand answers the completion scripts. The CLI library's own completion is not safe:
// it appends a flag to the typed line and runs that line, so after a "--" the command really runs.
func completeCommand(ui *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "complete",
		Usage:       "list what the last word could become",
		ArgsUsage:   "WORD [WORD...]",
		Description: "Example: didwba complete -- agentd gr",
		Hidden:      true,
		Action: func(c *cli.Context) error {
			words := c.Args().Slice()
			earlier := words[:len(words)-1]
			partial := words[len(words)-1]

			var lines strings.Builder

			for _, offer := range suggestions(c.App.Commands, earlier, partial) {
				if strings.HasPrefix(offer.word, partial) {
					fmt.Fprintf(&lines, "%s\t%s\n", offer.word, offer.meaning)
				}
			}

			_, err := fmt.Fprint(ui.Stdout, lines.String())

			return err
		},
	}
}

// A suggestion is a command or a flag that could come next.
type suggestion struct {
	word    string
	meaning string
}

// suggestions returns the flags or the commands that may follow the earlier words. The partial
// word, which the user is typing, decides which of the two.
func suggestions(commands []*cli.Command, earlier []string, partial string) []suggestion {
	command, valueIsNext := commandNamedBy(commands, earlier)

	// Values and arguments are left to the shell.
	if valueIsNext || slices.Contains(earlier, "--") {
		return nil
	}

	if strings.HasPrefix(partial, "-") {
		return flagSuggestions(command)
	}

	var offers []suggestion
	for _, subcommand := range command.VisibleCommands() {
		offers = append(offers, suggestion{word: subcommand.Name, meaning: subcommand.Usage})
	}

	return offers
}

// commandNamedBy returns the deepest command that the words name, and whether the last word is
// a flag that still needs its value.
func commandNamedBy(commands []*cli.Command, words []string) (command *cli.Command, valueIsNext bool) {
	command = &cli.Command{Subcommands: commands}

	for _, word := range words {
		subcommand := command.Command(word)

		switch {
		case valueIsNext:
			valueIsNext = false
		case subcommand != nil:
			command = subcommand
		case strings.HasPrefix(word, "-"):
			takesValue := cmdline.ValueFlags(command)
			valueIsNext = takesValue[strings.TrimLeft(word, "-")]
		}
	}

	return command, valueIsNext
}

func flagSuggestions(command *cli.Command) []suggestion {
	var offers []suggestion

	for _, flag := range command.VisibleFlags() {
		// In a flag's usage, backquotes mark the name of its value.
		usage := flag.(cli.DocGenerationFlag).GetUsage()
		meaning := strings.ReplaceAll(usage, "`", "")

		for _, name := range flag.Names() {
			offers = append(offers, suggestion{word: cmdline.Dashed(name), meaning: meaning})
		}
	}

	return offers
}
