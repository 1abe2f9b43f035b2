package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

// ErrNoTerminal is the error of a prompt in a script or a service.
var ErrNoTerminal = errors.New("there is no terminal to ask at")

// openTerminal returns the user's terminal for reading, and a function that releases it.
func openTerminal() (tty *os.File, release func(), err error) {
	if IsTerminal(os.Stdin) {
		return os.Stdin, func() {}, nil
	}

	// Standard input may carry a request's body while a person still watches standard error.
	if !IsTerminal(os.Stderr) {
		return nil, nil, ErrNoTerminal
	}

	tty, err = os.Open("/dev/tty")
	if err != nil {
		return nil, nil, ErrNoTerminal
	}

	return tty, func() { tty.Close() }, nil
}

// HasTerminal reports whether there is a person to ask.
func HasTerminal() bool {
	_, release, err := openTerminal()
	if err != nil {
		return false
	}

	release()

	return true
}

// ReadLine shows a prompt at the terminal, and returns the answer without spaces around it.
func (u *UI) ReadLine(ctx context.Context, prompt string) (string, error) {
	tty, release, err := openTerminal()
	if err != nil {
		return "", err
	}
	defer release()

	fmt.Fprint(u.Stderr, strings.Map(ReplaceControl, prompt))

	// The read cannot be interrupted, so it runs in a goroutine that may be left behind.
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(tty).ReadString('\n') // The end of input is an empty answer.
		answer <- strings.TrimSpace(line)
	}()

	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// ReadSecret is like [UI.ReadLine], but does not echo the answer and keeps its spaces.
func (u *UI) ReadSecret(ctx context.Context, prompt string) (string, error) {
	tty, release, err := openTerminal()
	if err != nil {
		return "", err
	}
	defer release()

	descriptor := int(tty.Fd()) //nolint:gosec // File descriptors are small.

	stateBefore, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}

	fmt.Fprint(u.Stderr, strings.Map(ReplaceControl, prompt))
	defer fmt.Fprintln(u.Stderr) // The user's Enter is not echoed either.

	type answer struct {
		typed []byte
		err   error
	}

	answers := make(chan answer, 1)
	go func() {
		typed, err := term.ReadPassword(descriptor)
		answers <- answer{typed: typed, err: err}
	}()

	select {
	case got := <-answers:
		return string(got.typed), got.err
	case <-ctx.Done():
		// An interrupt must not leave the echo switched off.
		restoreErr := term.Restore(descriptor, stateBefore)

		return "", errors.Join(context.Cause(ctx), restoreErr)
	}
}

// Confirm asks a question whose default answer is no.
func (u *UI) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := u.ReadLine(ctx, question+" [y/N] ")
	if err != nil {
		return false, err
	}

	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), nil
}

// Consent returns nil if the user gave --yes, or says yes at the terminal.
func (u *UI) Consent(c *cli.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}

	agreed, err := u.Confirm(c.Context, question)

	switch {
	case errors.Is(err, ErrNoTerminal):
		return Failure{
			Err:    errors.New("this needs your consent, so nothing was done"),
			Status: ExitApproval,
			Hint:   "add --yes, or run it at a terminal",
		}
	case err != nil:
		return err
	case !agreed:
		return WithStatus(errors.New("nothing was done"), ExitApproval)
	default:
		return nil
	}
}
