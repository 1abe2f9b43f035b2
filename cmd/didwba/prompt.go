package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/didwba/didwba/internal/textfile"
)

var errNoPassphrase = errors.New("set DIDWBA_PASSPHRASE_FILE to a file that holds it, or run this at a terminal")

// passphrase comes from DIDWBA_PASSPHRASE_FILE or the terminal, where a new one
// is typed twice. Spaces around it do not count, from either source.
func (u *ui) passphrase(ctx context.Context, of string, isNew bool) (string, error) {
	if path := setting("DIDWBA_PASSPHRASE_FILE"); path != "" {
		passphrase, err := textfile.Secret(path)
		if err != nil {
			return "", fmt.Errorf("DIDWBA_PASSPHRASE_FILE: %w", err)
		}
		return passphrase, nil
	}
	tty := os.Stdin
	if !isTerminal(tty) { // stdin may carry a body
		var err error
		if tty, err = os.Open("/dev/tty"); err != nil || !isTerminal(os.Stderr) {
			return "", errNoPassphrase
		}
		defer tty.Close()
	}
	if !isNew {
		return u.readHidden(ctx, tty, "Passphrase for "+of+": ")
	}
	first, err := u.readHidden(ctx, tty, "Choose a passphrase for "+of+": ")
	if err != nil {
		return "", err
	}
	second, err := u.readHidden(ctx, tty, "Type it again: ")
	if err == nil && first != second {
		err = errors.New("the two passphrases differ")
	}
	return first, err
}

func (u *ui) readHidden(ctx context.Context, tty *os.File, prompt string) (string, error) {
	fd := int(tty.Fd()) //nolint:gosec // descriptors are small
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(u.stderr, prompt)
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
	}
	passphrase := strings.TrimSpace(string(typed))
	if err == nil && passphrase == "" {
		err = errors.New("the passphrase is empty")
	}
	return passphrase, err
}
