// Package terminal holds the rules of a command's input and output: results, messages,
// exit statuses and prompts. Call [New].
//
// Standard output carries the result alone, so that it can be piped. Everything else
// goes to standard error. No text from a stranger can drive the user's terminal.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/didwba/didwba/internal/textfile"
)

// A UI is the three standard streams of a command.
type UI struct {
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// New returns the streams of this process. If standard output is a terminal, control
// characters are replaced on their way to it. A pipe or a file gets every byte.
func New() *UI {
	ui := &UI{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}

	if IsTerminal(os.Stdout) {
		ui.Stdout = inertWriter(os.Stdout)
	}

	return ui
}

// IsTerminal reports whether a file is a terminal.
func IsTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) //nolint:gosec // File descriptors are small.
}

// Notef writes one line for the user on standard error.
func (u *UI) Notef(format string, args ...any) {
	line := strings.Map(ReplaceControl, fmt.Sprintf(format, args...))

	fmt.Fprintln(u.Stderr, "didwba:", line)
}

// Linef writes one line of a result. The arguments may hold a stranger's text.
func (u *UI) Linef(format string, args ...any) {
	line := strings.Map(ReplaceControl, fmt.Sprintf(format, args...))

	fmt.Fprintln(u.Stdout, line)
}

// Result prints value if the user gave --json, and otherwise text.
func (u *UI) Result(c *cli.Context, value any, text string) error {
	if c.Bool("json") {
		return u.JSON(value)
	}

	_, err := fmt.Fprintln(u.Stdout, strings.TrimRight(text, "\r\n"))

	return err
}

// JSON prints a result as indented JSON.
func (u *UI) JSON(value any) error {
	encoder := json.NewEncoder(u.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")

	return encoder.Encode(value)
}

// ReadInput reads a text file of at most limit bytes. The path "-" means standard input.
func (u *UI) ReadInput(path string, limit int64) ([]byte, error) {
	if path == "-" {
		return textfile.ReadFrom(u.Stdin, "the input", limit)
	}

	return textfile.Read(path, limit)
}
