// Package agefile makes and opens the daemon's age files: the file store, backups
// and recovery keys. Call [Seal] and [Unseal] for a file under a passphrase.
//
// No error of this package quotes a file or a passphrase.
package agefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"

	"filippo.io/age"
)

// maxWorkFactor keeps a file from asking for more than 1 GiB of memory.
const maxWorkFactor = 20

var (
	// ErrWrongPassphrase means that no spelling of the passphrase opens the file.
	ErrWrongPassphrase = errors.New("wrong passphrase")
	// ErrUnusablePassphrase means that the owner might be unable to type a new passphrase again.
	ErrUnusablePassphrase = errors.New("the new passphrase cannot be used")

	errTooCostly = errors.New("its scrypt work factor asks for more than 1 GiB of memory")
)

// scryptMu is global because the memory that it limits belongs to the whole process.
var scryptMu sync.Mutex

// runScrypt runs one scrypt at a time, and gives its memory back to the system.
// A run takes 256 MiB, which an idle Go program would keep for minutes.
func runScrypt(run func() ([]byte, error)) ([]byte, error) {
	scryptMu.Lock()
	defer scryptMu.Unlock()
	defer debug.FreeOSMemory()

	return run()
}

// Seal returns an age file under a passphrase, or fails with [ErrUnusablePassphrase].
// Spaces around the passphrase do not count, and nor do the encoding of its accents
// and the kind of its spaces. workFactor is the log₂ of scrypt's cost, or 0 for age's default.
func Seal(text []byte, passphrase string, workFactor int) ([]byte, error) {
	if err := checkNewPassphrase(passphrase); err != nil {
		return nil, err
	}

	recipient, err := age.NewScryptRecipient(normalForm(passphrase))
	if err != nil {
		return nil, err
	}
	if workFactor != 0 {
		recipient.SetWorkFactor(workFactor)
	}

	return runScrypt(func() ([]byte, error) { return Encrypt(text, recipient) })
}

// Unseal undoes [Seal]. Any error but [ErrWrongPassphrase] is a fault of the file.
func Unseal(sealed []byte, passphrase string) ([]byte, error) {
	text, err := Decrypt(sealed, passphraseIdentity(passphrase))
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, ErrWrongPassphrase
	}

	return text, err
}

// A passphraseIdentity is an [age.Identity] that tries each of a passphrase's [spellings].
type passphraseIdentity string

// Unwrap implements [age.Identity].
func (p passphraseIdentity) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if slices.ContainsFunc(stanzas, tooCostly) {
		return nil, errTooCostly
	}

	for _, spelling := range spellings(string(p)) {
		identity, err := age.NewScryptIdentity(spelling)
		if err != nil {
			return nil, err
		}
		identity.SetMaxWorkFactor(maxWorkFactor)

		fileKey, err := runScrypt(func() ([]byte, error) { return identity.Unwrap(stanzas) })
		if !errors.Is(err, age.ErrIncorrectIdentity) {
			return fileKey, err
		}
	}

	return nil, age.ErrIncorrectIdentity
}

// tooCostly reports whether a stanza's work factor is over the limit. age would refuse
// it too, but only after a wait for scryptMu, and with an error that is not safe to show.
func tooCostly(stanza *age.Stanza) bool {
	if stanza.Type != "scrypt" || len(stanza.Args) != 2 {
		return false
	}

	workFactor, _ := strconv.Atoi(stanza.Args[1]) // A number out of range gives the largest int.

	return workFactor > maxWorkFactor
}

// Encrypt returns an age file for one recipient.
func Encrypt(text []byte, recipient age.Recipient) ([]byte, error) {
	var sealed bytes.Buffer
	encrypter, err := age.Encrypt(&sealed, recipient)
	if err != nil {
		return nil, err
	}

	if _, err := encrypter.Write(text); err != nil {
		return nil, err
	}
	if err := encrypter.Close(); err != nil {
		return nil, err
	}

	return sealed.Bytes(), nil
}

// Decrypt undoes [Encrypt]. It passes on none of age's errors about the header,
// which can quote the file.
func Decrypt(sealed []byte, identity age.Identity) ([]byte, error) {
	decrypter, err := age.Decrypt(bytes.NewReader(sealed), identity)
	switch {
	case errors.Is(err, age.ErrIncorrectIdentity):
		return nil, age.ErrIncorrectIdentity
	case errors.Is(err, errTooCostly):
		return nil, fmt.Errorf("%w; didwba opens none above %d", errTooCostly, maxWorkFactor)
	case err != nil:
		return nil, errors.New("it has no valid age header")
	}

	return io.ReadAll(decrypter)
}
