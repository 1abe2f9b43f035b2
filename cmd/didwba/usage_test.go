package main

import (
	"io"
	"strings"
	"testing"

	"github.com/didwba/didwba/cmd/internal/terminal"
)

func TestCommandLineThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()

	for want, args := range map[string][]string{
		"argument 3 is not UTF-8": {"call", "http://localhost:1", "greet", "name=M\xfcller"},
		"--input is not UTF-8":    {"call", "http://localhost:1", "greet", "--input", "{\"name\": \"M\xfcller\"}"},
	} {
		var stderr strings.Builder

		status := run(t.Context(), &terminal.UI{Stdout: io.Discard, Stderr: &stderr}, args)
		if status != terminal.ExitUsage || !strings.Contains(stderr.String(), want) {
			t.Errorf("%q: exit status %d with %q, want 2 with %q", args, status, stderr.String(), want)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for pending := allCommands(commandGroups(&terminal.UI{})); len(pending) > 0; pending = append(pending[1:], pending[0].Subcommands...) {
		if command := pending[0]; !strings.Contains(command.Description, "Example: ") {
			t.Errorf("the help of %s has no example", command.Name)
		}
	}
}
