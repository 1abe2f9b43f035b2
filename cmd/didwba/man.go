package main

import (
	"fmt"
	"iter"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

// The CLI library's own page would leave out arguments and examples.
func manCommand(u *terminal.UI) *cli.Command {
	return &cli.Command{
		Name:        "man",
		Usage:       "print the man page",
		Description: "Example: didwba man | man -l -",
		Action: func(c *cli.Context) error {
			_, err := fmt.Fprint(u.Stdout, manPage(c.App))
			return err
		},
	}
}

func manPage(app *cli.App) string {
	var page strings.Builder
	// write fills a template of roff with text that stays text.
	escaper := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "…", "...", "\n", "\n\\&")
	write := func(template string, texts ...string) {
		var escaped []any
		for _, text := range texts {
			escaped = append(escaped, `\&`+escaper.Replace(strings.TrimSpace(text)))
		}
		fmt.Fprintf(&page, template, escaped...)
	}
	write(".TH DIDWBA 1 \"\" didwba\n.SH NAME\ndidwba \\- %s\n.SH SYNOPSIS\n%s\n", app.Usage, app.UsageText)
	write(".SH DESCRIPTION\n.nf\n%s\n.fi\n.SH COMMANDS\n", app.Description)
	for name, command := range everyCommand(app.Name, app.Commands) {
		write(".SS %s\n%s\n", name+" "+command.ArgsUsage, command.Usage)
		if command.Description != "" {
			write(".PP\n.nf\n%s\n.fi\n", command.Description)
		}
		for _, flag := range command.VisibleFlags() {
			spelling, meaning, _ := strings.Cut(flag.String(), "\t")
			write(".TP\n.B %s\n%s\n", spelling, meaning)
		}
	}
	return page.String()
}

// everyCommand yields the visible commands at every depth, with their whole names.
func everyCommand(parent string, commands []*cli.Command) iter.Seq2[string, *cli.Command] {
	return func(yield func(string, *cli.Command) bool) {
		for _, command := range commands {
			if command.Hidden {
				continue
			}
			name := parent + " " + command.Name
			if !yield(name, command) {
				return
			}
			for name, below := range everyCommand(name, command.Subcommands) {
				if !yield(name, below) {
					return
				}
			}
		}
	}
}
