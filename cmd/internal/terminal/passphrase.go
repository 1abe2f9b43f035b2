package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/internal/textfile"
)

// ErrNoPassphrase means that there is neither a passphrase file nor a terminal. Its text is
// the next step, so show it as a hint.
var ErrNoPassphrase = errors.New("set DIDWBA_PASSPHRASE_FILE to a file that holds it, or run this at a terminal")

// FilePassphrase returns the passphrase of a backup or a recovery key. It reads the file of
// --passphrase-file if the user gave that flag, and is otherwise [UI.Passphrase].
func (u *UI) FilePassphrase(c *cli.Context, subject string, isNew bool) (string, error) {
	path := strings.TrimSpace(c.String("passphrase-file"))
	if path != "" {
		return readPassphraseFile(path, isNew)
	}

	passphrase, err := u.Passphrase(c.Context, subject, isNew)
	if errors.Is(err, ErrNoPassphrase) {
		return "", WithHint(fmt.Errorf("%s needs a passphrase", subject), "%v", err)
	}

	return passphrase, err
}

// Passphrase reads DIDWBA_PASSPHRASE_FILE, or else asks at the terminal. The subject, such
// as "the file store", names what the passphrase protects. Spaces around a passphrase do
// not count, whichever way it comes.
func (u *UI) Passphrase(ctx context.Context, subject string, isNew bool) (string, error) {
	path := strings.TrimSpace(os.Getenv("DIDWBA_PASSPHRASE_FILE"))
	if path != "" {
		passphrase, err := readPassphraseFile(path, isNew)
		if err != nil {
			return "", fmt.Errorf("DIDWBA_PASSPHRASE_FILE: %w", err)
		}

		return passphrase, nil
	}

	if !HasTerminal() {
		return "", ErrNoPassphrase
	}

	if isNew {
		return u.choosePassphrase(ctx, subject)
	}

	return u.ReadPassphrase(ctx, "Passphrase for "+subject+": ")
}

// choosePassphrase asks twice, since a typing error would lock the user out.
func (u *UI) choosePassphrase(ctx context.Context, subject string) (string, error) {
	first, err := u.ReadPassphrase(ctx, "Choose a passphrase for "+subject+": ")
	if err != nil {
		return "", err
	}

	second, err := u.ReadPassphrase(ctx, "Type it again: ")
	if err != nil {
		return "", err
	}

	if first != second {
		return "", errors.New("the two passphrases differ")
	}

	return first, nil
}

// readPassphraseFile applies the rules for a passphrase's form only to a new one. An existing
// passphrase must keep opening the file that it encrypts, even if it breaks those rules.
func readPassphraseFile(path string, isNew bool) (string, error) {
	if isNew {
		return textfile.Secret(path)
	}

	return textfile.ExistingSecret(path)
}

// ReadPassphrase asks for one passphrase without echo, and refuses an empty one.
func (u *UI) ReadPassphrase(ctx context.Context, prompt string) (string, error) {
	typed, err := u.ReadSecret(ctx, prompt)
	if err != nil {
		return "", err
	}

	passphrase := strings.TrimSpace(typed)
	if passphrase == "" {
		return "", errors.New("the passphrase is empty")
	}

	return passphrase, nil
}
