package main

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
	errNoPassphrase = errors.New("set DIDWBA_PASSPHRASE_FILE to a file that holds it, or run this at a terminal")
	errNoTerminal   = errors.New("there is no terminal to ask at")
)

func openTerminal() (tty *os.File, done func(), err error) {
	if isTerminal(os.Stdin) {
		return os.Stdin, func() {}, nil
	}
	if isTerminal(os.Stderr) { // stdin may carry a body
		if tty, err := os.Open("/dev/tty"); err == nil {
			return tty, func() { tty.Close() }, nil
		}
	}
	return nil, nil, errNoTerminal
}

func hasTerminal() bool {
	_, done, err := openTerminal()
	if err == nil {
		done()
	}
	return err == nil
}

// readLine shows a prompt at the terminal, and returns the answer.
func (u *ui) readLine(ctx context.Context, prompt string) (string, error) {
	tty, done, err := openTerminal()
	if err != nil {
		return "", err
	}
	defer done()
	fmt.Fprint(u.stderr, strings.Map(inert, prompt))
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

func (u *ui) confirm(ctx context.Context, question string) (bool, error) {
	answer, err := u.readLine(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// consent returns nil after --yes, or a yes at the terminal.
func (u *ui) consent(c *cli.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}
	switch yes, err := u.confirm(c.Context, question); {
	case errors.Is(err, errNoTerminal):
		return withHint(withStatus(errors.New("this needs your consent, so nothing was done"), exitApproval), "add --yes, or run it at a terminal")
	case err == nil && !yes:
		return withStatus(errors.New("nothing was done"), exitApproval)
	default:
		return err
	}
}

// filePassphrase is that of a backup or a recovery key. See [passphraseFlag].
func (u *ui) filePassphrase(c *cli.Context, of string, isNew bool) (string, error) {
	if path := flagText(c, "passphrase-file"); path != "" {
		return readPassphraseFile(path, isNew)
	}
	passphrase, err := u.passphrase(c.Context, of, isNew)
	if errors.Is(err, errNoPassphrase) {
		err = withHint(fmt.Errorf("%s needs a passphrase", of), "%v", err)
	}
	return passphrase, err
}

// passphrase comes from DIDWBA_PASSPHRASE_FILE or the terminal, where a new one
// is typed twice. Spaces around it do not count, from either source.
func (u *ui) passphrase(ctx context.Context, of string, isNew bool) (string, error) {
	if path := setting("DIDWBA_PASSPHRASE_FILE"); path != "" {
		passphrase, err := readPassphraseFile(path, isNew)
		if err != nil {
			return "", fmt.Errorf("DIDWBA_PASSPHRASE_FILE: %w", err)
		}
		return passphrase, nil
	}
	if !hasTerminal() {
		return "", errNoPassphrase
	}
	if !isNew {
		return u.readHidden(ctx, "Passphrase for "+of+": ")
	}
	first, err := u.readHidden(ctx, "Choose a passphrase for "+of+": ")
	if err != nil {
		return "", err
	}
	second, err := u.readHidden(ctx, "Type it again: ")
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

// readHidden reads a passphrase.
func (u *ui) readHidden(ctx context.Context, prompt string) (string, error) {
	typed, err := u.readSecret(ctx, prompt)
	if typed = strings.TrimSpace(typed); err == nil && typed == "" {
		err = errors.New("the passphrase is empty")
	}
	return typed, err
}

// readSecret is [ui.readLine] with no echo and no tidying.
func (u *ui) readSecret(ctx context.Context, prompt string) (string, error) {
	tty, closeTerminal, err := openTerminal()
	if err != nil {
		return "", err
	}
	defer closeTerminal()
	fd := int(tty.Fd()) //nolint:gosec // descriptors are small
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(u.stderr, strings.Map(inert, prompt))
	defer fmt.Fprintln(u.stderr)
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
