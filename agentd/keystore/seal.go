package keystore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
)

// maxWorkFactor keeps a file from asking for more than 1 GiB of memory.
const maxWorkFactor = 20

// Seal returns an age file under a passphrase, less the spaces around that.
// workFactor is as in [FileConfig].
func Seal(text []byte, passphrase string, workFactor int) ([]byte, error) {
	recipient, err := age.NewScryptRecipient(strings.TrimSpace(passphrase))
	if err != nil {
		return nil, err
	}
	if workFactor != 0 {
		recipient.SetWorkFactor(workFactor)
	}
	return encrypt(text, recipient)
}

// Unseal undoes [Seal], or fails with [ErrWrongPassphrase] or the file's fault.
func Unseal(sealed []byte, passphrase string) ([]byte, error) {
	identity, err := age.NewScryptIdentity(strings.TrimSpace(passphrase))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrWrongPassphrase, err)
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	text, err := decrypt(sealed, identity)
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, ErrWrongPassphrase
	}
	return text, err
}

func encrypt(text []byte, recipient age.Recipient) ([]byte, error) {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, recipient)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(text)
	err = cmp.Or(err, w.Close())
	return sealed.Bytes(), err
}

func decrypt(sealed []byte, identity age.Identity) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), identity)
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, age.ErrIncorrectIdentity
	} else if err != nil {
		return nil, errors.New("it has no valid age header") // age's own error can quote the file
	}
	return io.ReadAll(r)
}
