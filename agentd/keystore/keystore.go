// Package keystore keeps private keys at rest, for the daemon: in the operating
// system's keyring ([NewKeyring]) or in age files under a passphrase ([NewFile]).
//
// Neither store keeps a key from other programs of the same user while it is
// unlocked. No store falls back to another, or to plain text.
package keystore

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/did"
)

// A Store keeps keys under entry names of letters and digits. Its errors hold no
// key material, and wrap one of this package's where one fits.
type Store interface {
	Put(ctx context.Context, entry string, key *did.PrivateKey) error
	Get(ctx context.Context, entry string) (*did.PrivateKey, error)
	// Delete succeeds for an entry that is absent.
	Delete(ctx context.Context, entry string) error
}

// The failures that a person fixes in different ways.
var (
	ErrLocked      = errors.New("the OS keyring is locked")
	ErrUnreachable = errors.New("the OS keyring is unreachable")
	ErrMissing     = errors.New("the key is missing from its store")
	ErrDamaged     = errors.New("the stored key cannot be used")

	ErrNeedPassphrase  = errors.New("the file store is locked and needs its passphrase")
	ErrNewPassphrase   = errors.New("the file store does not exist yet and needs a passphrase")
	ErrWrongPassphrase = errors.New("wrong passphrase for the file store")

	ErrUnusablePassphrase = errors.New("the new passphrase cannot be used")
)

// An entry is "didwba-key-1:CURVE:SECRET". It is ASCII, because Windows may
// reinterpret anything else.
const (
	entryPrefix  = "didwba-key-"
	entryVersion = entryPrefix + "1"
)

func encodeEntry(key *did.PrivateKey) string {
	return entryVersion + ":" + string(key.Public().Curve()) + ":" + base64.RawURLEncoding.EncodeToString(key.Secret())
}

func decodeEntry(text string) (*did.PrivateKey, error) {
	version, rest, _ := strings.Cut(text, ":")
	if version != entryVersion && strings.HasPrefix(version, entryPrefix) {
		return nil, errors.New("the stored key was written by a newer didwba")
	}
	curve, encoded, _ := strings.Cut(rest, ":")
	if secret, err := base64.RawURLEncoding.DecodeString(encoded); err == nil && version == entryVersion {
		if key, err := did.NewPrivateKey(did.Curve(curve), secret); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%w: it is damaged", ErrDamaged) // a cause could quote it
}

func checkEntryName(entry string) error {
	if entry == "" || strings.Trim(entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return fmt.Errorf("bad entry name %q", entry)
	}
	return nil
}
