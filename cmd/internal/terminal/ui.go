package terminal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/didwba/didwba/internal/textfile"
)

// A UI holds the rules of output. stdout carries the result alone, so that it
// pipes; all else goes to stderr. Nothing written can drive a terminal.
type UI struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

func New() *UI {
	u := &UI{os.Stdin, os.Stdout, os.Stderr}
	if IsTerminal(os.Stdout) {
		u.Stdout = inertWriter(os.Stdout)
	}
	return u
}

// inertWriter passes on text with its lines and tabs, and no other control.
func inertWriter(terminal io.Writer) io.Writer {
	return transform.NewWriter(terminal, runes.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		return Inert(r)
	}))
}

func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) } //nolint:gosec // descriptors are small

// Inert replaces what could move a cursor, start a line or reverse text.
func Inert(r rune) rune {
	switch {
	case r == '\r' || r == '\n' || r == '\t':
		return ' '
	case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return unicode.ReplacementChar
	}
	return r
}

// Notef writes one line for the person.
func (u *UI) Notef(format string, args ...any) {
	fmt.Fprintln(u.Stderr, "didwba:", strings.Map(Inert, fmt.Sprintf(format, args...)))
}

// Linef writes one line of a result that holds others' text.
func (u *UI) Linef(format string, args ...any) {
	fmt.Fprintln(u.Stdout, strings.Map(Inert, fmt.Sprintf(format, args...)))
}

// Result prints value with --json, and otherwise text.
func (u *UI) Result(c *cli.Context, value any, text string) error {
	if c.Bool("json") {
		return u.JSON(value)
	}
	_, err := fmt.Fprintln(u.Stdout, strings.TrimRight(text, "\r\n"))
	return err
}

func (u *UI) JSON(value any) error {
	encoder := json.NewEncoder(u.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Exit statuses.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitRefused     = 3
	ExitUnsupported = 4
	ExitApproval    = 5
)

// A Failure adds an exit status or a next step to an error.
type Failure struct {
	Err    error
	Status int
	Hint   string
}

func (f Failure) Error() string { return f.Err.Error() }

func (f Failure) Unwrap() error { return f.Err }

func WithStatus(err error, status int) error { return Failure{Err: err, Status: status} }

func WithHint(err error, format string, args ...any) error {
	return Failure{Err: err, Hint: fmt.Sprintf(format, args...)}
}

// Reported is the exit status of an error that was printed already.
type Reported int

func (r Reported) Error() string { return fmt.Sprint("exit status ", int(r)) }

// Report prints err with its hints, and returns the exit status.
func (u *UI) Report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[Reported](err); ok {
		return int(status)
	}
	u.Notef("error: %v", err)
	status := ExitFailed
	for f, ok := errors.AsType[Failure](err); ok; f, ok = errors.AsType[Failure](f.Err) {
		if f.Hint != "" {
			u.Notef("hint: %s", f.Hint)
		}
		if f.Status != 0 {
			status = f.Status
		}
	}
	return status
}

// ShellQuote makes s one word of a command that the person may paste.
func ShellQuote(s string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// ReadInput reads a text file, or stdin for "-".
func (u *UI) ReadInput(path string, limit int64) ([]byte, error) {
	if path == "-" {
		return textfile.ReadFrom(u.Stdin, "the input", limit)
	}
	return textfile.Read(path, limit)
}
