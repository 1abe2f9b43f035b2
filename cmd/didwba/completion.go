package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// Each script asks the program itself, so none goes stale. With no answer, the
// shell offers files.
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
	fishCompletion = `complete -c didwba -a '(didwba complete -- (commandline -opc)[2..] (commandline -ct | string collect -a))'
`
)

func completionCommand(u *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the completions for bash, zsh or fish",
		ArgsUsage:   "SHELL",
		Description: "Example: source <(didwba completion bash)",
		Action: func(c *cli.Context) error {
			scripts := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
			script, ok := scripts[strings.ToLower(strings.TrimSpace(c.Args().First()))]
			if !ok {
				return cmdline.UsageErrorf(c, "unknown shell %q: want bash, zsh or fish", c.Args().First())
			}
			_, err := fmt.Fprint(u.Stdout, script)
			return err
		},
	}
}

// completeCommand serves the scripts. The CLI library's own completion appends a
// flag to the typed line and runs it, which after a "--" runs the command.
func completeCommand(u *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "complete",
		Usage:       "list what the last word could become",
		ArgsUsage:   "WORD [WORD...]",
		Description: "Example: didwba complete -- agentd gr",
		Hidden:      true,
		Action: func(c *cli.Context) error {
			_, err := fmt.Fprint(u.Stdout, strings.Join(completions(c.App.Commands, c.Args().Slice()), ""))
			return err
		},
	}
}

// completions returns lines of a word, a tab and its meaning.
func completions(commands []*cli.Command, words []string) (lines []string) {
	command, typed := &cli.Command{Subcommands: commands}, words[len(words)-1]
	offer := func(word, meaning string) {
		if strings.HasPrefix(word, typed) {
			lines = append(lines, word+"\t"+meaning+"\n")
		}
	}
	atValue := false
	for _, word := range words[:len(words)-1] {
		if next := command.Command(word); next != nil && !atValue {
			command = next
		}
		atValue = !atValue && strings.HasPrefix(word, "-") && cmdline.ValueFlags([]*cli.Command{command}, map[string]bool{})[strings.TrimLeft(word, "-")]
	}
	switch {
	case atValue || slices.Contains(words[:len(words)-1], "--"):
	case strings.HasPrefix(typed, "-"):
		for _, flag := range command.VisibleFlags() {
			for _, name := range flag.Names() {
				offer(cmdline.Dashed(name), strings.ReplaceAll(flag.(cli.DocGenerationFlag).GetUsage(), "`", ""))
			}
		}
	default:
		for _, next := range command.VisibleCommands() {
			offer(next.Name, next.Usage)
		}
	}
	return lines
}
