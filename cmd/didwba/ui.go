package main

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
)

// A ui holds the rules of output. stdout carries the result alone, so that it
// pipes; all else goes to stderr. Nothing written can drive a terminal.
type ui struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

func newUI() *ui {
	u := &ui{os.Stdin, os.Stdout, os.Stderr}
	if isTerminal(os.Stdout) {
		u.stdout = inertWriter(os.Stdout)
	}
	return u
}

// inertWriter passes on text with its lines and tabs, and no other control.
func inertWriter(terminal io.Writer) io.Writer {
	return transform.NewWriter(terminal, runes.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		return inert(r)
	}))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) } //nolint:gosec // descriptors are small

// inert replaces what could move a cursor, start a line or reverse text.
func inert(r rune) rune {
	switch {
	case r == '\r' || r == '\n' || r == '\t':
		return ' '
	case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return unicode.ReplacementChar
	}
	return r
}

// notef writes one line for the person.
func (u *ui) notef(format string, args ...any) {
	fmt.Fprintln(u.stderr, "didwba:", strings.Map(inert, fmt.Sprintf(format, args...)))
}

// linef writes one line of a result that holds others' text.
func (u *ui) linef(format string, args ...any) {
	fmt.Fprintln(u.stdout, strings.Map(inert, fmt.Sprintf(format, args...)))
}

// result prints value with --json, and otherwise text.
func (u *ui) result(c *cli.Context, value any, text string) error {
	if c.Bool("json") {
		return u.json(value)
	}
	_, err := fmt.Fprintln(u.stdout, strings.TrimRight(text, "\r\n"))
	return err
}

func (u *ui) json(value any) error {
	encoder := json.NewEncoder(u.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitUnsupported = 4
	exitApproval    = 5
)

// A failure adds an exit status or a next step to an error.
type failure struct {
	error
	status int
	hint   string
}

func (f failure) Unwrap() error { return f.error }

func withStatus(err error, status int) error { return failure{error: err, status: status} }

func withHint(err error, format string, args ...any) error {
	return failure{error: err, hint: fmt.Sprintf(format, args...)}
}

// reported is the exit status of an error that was printed already.
type reported int

func (r reported) Error() string { return fmt.Sprint("exit status ", int(r)) }

// report prints err with its hints, and returns the exit status.
func (u *ui) report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[reported](err); ok {
		return int(status)
	}
	u.notef("error: %v", err)
	status := exitFailed
	for f, ok := errors.AsType[failure](err); ok; f, ok = errors.AsType[failure](f.error) {
		if f.hint != "" {
			u.notef("hint: %s", f.hint)
		}
		if f.status != 0 {
			status = f.status
		}
	}
	return status
}

// shellQuote makes s one word of a command that the person may paste.
func shellQuote(s string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
