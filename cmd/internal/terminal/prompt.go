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

	"github.com/didwba/didwba/internal/textfile"
)

var (
	ErrNoPassphrase = errors.New("set DIDWBA_PASSPHRASE_FILE to a file that holds it, or run this at a terminal")
	ErrNoTerminal   = errors.New("there is no terminal to ask at")
)

func OpenTerminal() (tty *os.File, done func(), err error) {
	if IsTerminal(os.Stdin) {
		return os.Stdin, func() {}, nil
	}
	if IsTerminal(os.Stderr) { // stdin may carry a body
		if tty, err := os.Open("/dev/tty"); err == nil {
			return tty, func() { tty.Close() }, nil
		}
	}
	return nil, nil, ErrNoTerminal
}

func HasTerminal() bool {
	_, done, err := OpenTerminal()
	if err == nil {
		done()
	}
	return err == nil
}

// ReadLine shows a prompt at the terminal, and returns the answer.
func (u *UI) ReadLine(ctx context.Context, prompt string) (string, error) {
	tty, done, err := OpenTerminal()
	if err != nil {
		return "", err
	}
	defer done()
	fmt.Fprint(u.Stderr, strings.Map(Inert, prompt))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(tty).ReadString('\n') // no more input is an empty answer
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (u *UI) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := u.ReadLine(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// Consent returns nil after --yes, or a yes at the terminal.
func (u *UI) Consent(c *cli.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}
	switch yes, err := u.Confirm(c.Context, question); {
	case errors.Is(err, ErrNoTerminal):
		return WithHint(WithStatus(errors.New("this needs your consent, so nothing was done"), ExitApproval), "add --yes, or run it at a terminal")
	case err == nil && !yes:
		return WithStatus(errors.New("nothing was done"), ExitApproval)
	default:
		return err
	}
}

// FilePassphrase is that of a backup or a recovery key. See [passphraseFlag].
func (u *UI) FilePassphrase(c *cli.Context, of string, isNew bool) (string, error) {
	if path := strings.TrimSpace(c.String("passphrase-file")); path != "" {
		return readPassphraseFile(path, isNew)
	}
	passphrase, err := u.Passphrase(c.Context, of, isNew)
	if errors.Is(err, ErrNoPassphrase) {
		err = WithHint(fmt.Errorf("%s needs a passphrase", of), "%v", err)
	}
	return passphrase, err
}

// Passphrase comes from DIDWBA_PASSPHRASE_FILE or the terminal, where a new one
// is typed twice. Spaces around it do not count, from either source.
func (u *UI) Passphrase(ctx context.Context, of string, isNew bool) (string, error) {
	if path := strings.TrimSpace(os.Getenv("DIDWBA_PASSPHRASE_FILE")); path != "" {
		passphrase, err := readPassphraseFile(path, isNew)
		if err != nil {
			return "", fmt.Errorf("DIDWBA_PASSPHRASE_FILE: %w", err)
		}
		return passphrase, nil
	}
	if !HasTerminal() {
		return "", ErrNoPassphrase
	}
	if !isNew {
		return u.ReadHidden(ctx, "Passphrase for "+of+": ")
	}
	first, err := u.ReadHidden(ctx, "Choose a passphrase for "+of+": ")
	if err != nil {
		return "", err
	}
	second, err := u.ReadHidden(ctx, "Type it again: ")
	if err == nil && first != second {
		err = errors.New("the two passphrases differ")
	}
	return first, err
}

// readPassphraseFile is strict about a new passphrase only: whatever a file was
// sealed with must go on opening it.
func readPassphraseFile(path string, isNew bool) (string, error) {
	if isNew {
		return textfile.Secret(path)
	}

	return textfile.ExistingSecret(path)
}

// ReadHidden reads a passphrase.
func (u *UI) ReadHidden(ctx context.Context, prompt string) (string, error) {
	typed, err := u.ReadSecret(ctx, prompt)
	if typed = strings.TrimSpace(typed); err == nil && typed == "" {
		err = errors.New("the passphrase is empty")
	}
	return typed, err
}

// ReadSecret is [ui.readLine] with no echo and no tidying.
func (u *UI) ReadSecret(ctx context.Context, prompt string) (string, error) {
	tty, closeTerminal, err := OpenTerminal()
	if err != nil {
		return "", err
	}
	defer closeTerminal()
	fd := int(tty.Fd()) //nolint:gosec // descriptors are small
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(u.Stderr, strings.Map(Inert, prompt))
	defer fmt.Fprintln(u.Stderr)
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(fd)
		done <- err
	}()
	select {
	case <-ctx.Done(): // an interrupt must not leave the echo off
		return "", errors.Join(context.Cause(ctx), term.Restore(fd, before))
	case err = <-done:
		return string(typed), err
	}
}
