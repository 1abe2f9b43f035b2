// Package keystore keeps private keys at rest, for the daemon: in the operating
// system's keyring ([NewKeyring]) or in age files under a passphrase ([NewFile]).
//
// Neither store keeps a key from other programs of the same user while it is
// unlocked. No store falls back to another, or to plain text.
package keystore

import (
	"context"
	"errors"

	"github.com/didwba/didwba/did"
)

// A Store keeps keys under entry names of ASCII letters and digits.
//
// A Store is safe for concurrent use, and puts its own timeout on a call that could
// hang. Its errors hold no key material, and wrap an error of this package where one fits.
type Store interface {
	// Put returns once the key would survive a crash.
	Put(ctx context.Context, entry string, key *did.PrivateKey) error
	// Get fails with [ErrMissing] only if the store is sure that it lacks the entry.
	Get(ctx context.Context, entry string) (*did.PrivateKey, error)
	// Delete succeeds for an entry that is absent.
	Delete(ctx context.Context, entry string) error
}

// These failures are apart because a person mends each in a different way.
var (
	ErrLocked      = errors.New("the OS keyring is locked")
	ErrUnreachable = errors.New("the OS keyring is unreachable")
	ErrMissing     = errors.New("the key is missing from its store")
	ErrDamaged     = errors.New("the stored key cannot be used")

	ErrNeedPassphrase  = errors.New("the file store is locked and needs its passphrase")
	ErrNewPassphrase   = errors.New("the file store does not exist yet and needs a passphrase")
	ErrWrongPassphrase = errors.New("wrong passphrase for the file store")
)
