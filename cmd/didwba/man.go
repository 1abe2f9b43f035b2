package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

// manCommand writes the page itself, since the CLI library's leaves out arguments and examples.
func manCommand(ui *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "man",
		Usage:       "print the man page",
		Description: "Example: didwba man | man -l -",
		Action: func(c *cli.Context) error {
			var page manPage
			page.writeProgram(c.App)

			_, err := fmt.Fprint(ui.Stdout, page.String())

			return err
		},
	}
}

// A manPage collects the roff source of a manual page.
type manPage struct {
	strings.Builder
}

func (p *manPage) writeProgram(app *cli.App) {
	p.write(".TH DIDWBA 1 \"\" didwba\n")
	p.write(".SH NAME\ndidwba \\- %s\n", app.Usage)
	p.write(".SH SYNOPSIS\n%s\n", app.UsageText)
	p.write(".SH DESCRIPTION\n.nf\n%s\n.fi\n", app.Description)

	p.write(".SH COMMANDS\n")

	for _, command := range app.VisibleCommands() {
		p.writeCommand(app.Name, command)
	}
}

// writeCommand writes one section for a command, and one for each command below it.
func (p *manPage) writeCommand(parentName string, command *cli.Command) {
	name := parentName + " " + command.Name

	p.write(".SS %s\n%s\n", name+" "+command.ArgsUsage, command.Usage)

	if command.Description != "" {
		p.write(".PP\n.nf\n%s\n.fi\n", command.Description)
	}

	for _, flag := range command.VisibleFlags() {
		spelling, meaning, _ := strings.Cut(flag.String(), "\t")
		p.write(".TP\n.B %s\n%s\n", spelling, meaning)
	}

	for _, subcommand := range command.VisibleCommands() {
		p.writeCommand(name, subcommand)
	}
}

// write fills a roff template with texts, which are escaped.
func (p *manPage) write(template string, texts ...string) {
	var escaped []any
	for _, text := range texts {
		escaped = append(escaped, escapeRoff(text))
	}

	fmt.Fprintf(p, template, escaped...)
}

// escapeRoff makes text print as it is. Each line starts with the empty character \&, so that
// roff takes no leading dot for a request.
func escapeRoff(text string) string {
	escaper := strings.NewReplacer(
		`\`, `\e`,
		"-", `\-`,
		"'", `\(aq`,
		`"`, `\(dq`,
		"`", `\(ga`,
		"…", "...",
		"\n", "\n\\&",
	)

	return `\&` + escaper.Replace(strings.TrimSpace(text))
}
