package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/commands/calling"
	"github.com/didwba/didwba/cmd/didwba/internal/commands/daemon"
	"github.com/didwba/didwba/cmd/didwba/internal/commands/identity"
	"github.com/didwba/didwba/cmd/didwba/internal/commands/serving"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

const settingsAndStatuses = `Exit status: 0 done, 1 failed, 2 wrong usage, 3 refused, 4 unsupported site,
5 needs approval.

DIDWBA_HOME             the state folder
DIDWBA_SOCK             the socket of a daemon that is started separately
DIDWBA_STORE            where new keys go: keyring (the default) or file
DIDWBA_PASSPHRASE_FILE  a file with the file store's passphrase, in place of a prompt`

// helpTemplate replaces the CLI library's own, which would sort the groups by their headings.
const helpTemplate = `{{.Name}}: {{.Usage}}

Usage: {{.UsageText}}
{{range .Metadata.groups}}
{{.Heading}}:
{{range .Commands}}{{if not .Hidden}}   {{printf "%-11s" .Name}} {{.Usage}}
{{end}}{{end}}{{end}}
'didwba COMMAND --help' shows a command's flags, with an example.
{{.Description}}
`

// A commandGroup is one section of the help.
type commandGroup struct {
	Heading  string
	Commands []*cli.Command
}

// commandGroups returns every command once.
func commandGroups(ui *terminal.UI) []commandGroup {
	aboutTheProgram := []*cli.Command{
		versionCommand(ui),
		completionCommand(ui),
		completeCommand(ui),
		manCommand(ui),
	}

	return []commandGroup{
		{Heading: "Identity", Commands: identity.Commands(ui)},
		{Heading: "Calling", Commands: calling.Commands(ui)},
		{Heading: "Serving", Commands: serving.Commands(ui)},
		{Heading: "Daemon", Commands: daemon.Commands(ui)},
		{Heading: "This program", Commands: aboutTheProgram},
	}
}

func allCommands(groups []commandGroup) []*cli.Command {
	var commands []*cli.Command
	for _, group := range groups {
		commands = append(commands, group.Commands...)
	}

	return commands
}

// helpData returns what [helpTemplate] shows: the commands that a newcomer needs first, and
// then all groups.
func helpData(groups []commandGroup) map[string]any {
	program := cli.Command{Subcommands: allCommands(groups)}
	first := commandGroup{Heading: "Start here"}

	for _, name := range []string{"demo", "new", "publish", "fetch", "gateway"} {
		first.Commands = append(first.Commands, program.Command(name))
	}

	return map[string]any{"groups": slices.Concat([]commandGroup{first}, groups)}
}
