package keystore

import (
	"bytes"
	"cmp"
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

var errTooCostly = errors.New("its scrypt work factor asks for more than 1 GiB of memory")

// scryptTurn belongs to the process, as the memory that it guards does.
var scryptTurn sync.Mutex

// inTurn runs one scrypt at a time, and gives its memory back to the system.
// Each takes 256 MiB, which an idle Go program would keep for minutes.
func inTurn(run func() ([]byte, error)) ([]byte, error) {
	scryptTurn.Lock()
	defer scryptTurn.Unlock()
	defer debug.FreeOSMemory()

	return run()
}

// Seal returns an age file under a passphrase, or fails with
// [ErrUnusablePassphrase]. Spaces around the passphrase do not count, and nor do
// the encoding of its accents and the kind of its spaces. workFactor is as in
// [FileConfig].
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

	return inTurn(func() ([]byte, error) { return encrypt(text, recipient) })
}

// Unseal undoes [Seal], or fails with [ErrWrongPassphrase] or the file's fault.
func Unseal(sealed []byte, passphrase string) ([]byte, error) {
	text, err := decrypt(sealed, passphraseIdentity(passphrase))
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, ErrWrongPassphrase
	}

	return text, err
}

// A passphraseIdentity is an [age.Identity] that tries each of its [spellings].
type passphraseIdentity string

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

		fileKey, err := inTurn(func() ([]byte, error) { return identity.Unwrap(stanzas) })
		if !errors.Is(err, age.ErrIncorrectIdentity) {
			return fileKey, err
		}
	}

	return nil, age.ErrIncorrectIdentity
}

// tooCostly finds what age would refuse too, but with no wait for a turn and
// with a cause that can be shown.
func tooCostly(stanza *age.Stanza) bool {
	if stanza.Type != "scrypt" || len(stanza.Args) != 2 {
		return false
	}

	workFactor, _ := strconv.Atoi(stanza.Args[1]) // the largest int if out of range
	return workFactor > maxWorkFactor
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
	switch {
	case errors.Is(err, age.ErrIncorrectIdentity):
		return nil, age.ErrIncorrectIdentity
	case errors.Is(err, errTooCostly):
		return nil, fmt.Errorf("%w; didwba opens none above %d", errTooCostly, maxWorkFactor)
	case err != nil:
		return nil, errors.New("it has no valid age header") // age's own error can quote the file
	}

	return io.ReadAll(r)
}
