package keystore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/didwba/didwba/did"
)

const (
	keyringService = "didwba"
	// Long enough to answer a desktop's unlock prompt.
	keyringDeadline = 20 * time.Second
	// A call that never returns cannot be cancelled, only abandoned.
	maxKeyringCalls = 32
)

// A Keyring is the operating system's: the Secret Service, the macOS keychain
// or the Windows credential manager. It connects anew for each call, so it
// outlives a locked or restarted keyring.
type Keyring struct {
	calls chan struct{}
}

// NewKeyring returns the keyring store. It makes no contact yet.
func NewKeyring() *Keyring { return &Keyring{calls: make(chan struct{}, maxKeyringCalls)} }

// Put implements [Store].
func (k *Keyring) Put(ctx context.Context, entry string, key *did.PrivateKey) error {
	_, err := k.call(ctx, entry, func() (string, error) { return "", keyring.Set(keyringService, entry, encodeEntry(key)) })
	return err
}

// Get implements [Store].
func (k *Keyring) Get(ctx context.Context, entry string) (*did.PrivateKey, error) {
	text, err := k.call(ctx, entry, func() (string, error) { return keyring.Get(keyringService, entry) })
	if err != nil {
		return nil, err
	}
	return decodeEntry(text)
}

// Delete implements [Store].
func (k *Keyring) Delete(ctx context.Context, entry string) error {
	_, err := k.call(ctx, entry, func() (string, error) { return "", keyring.Delete(keyringService, entry) })
	if errors.Is(err, ErrMissing) {
		return nil
	}
	return err
}

// call runs op, which takes no context, under a deadline, and names its failure.
func (k *Keyring) call(ctx context.Context, entry string, op func() (string, error)) (string, error) {
	if err := checkEntryName(entry); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, keyringDeadline, fmt.Errorf("no answer within %s", keyringDeadline))
	defer cancel()
	locked, err := probeKeyring(ctx)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	// A locked keyring is still called: on a desktop that raises the prompt.
	text, err := k.await(ctx, op)
	switch {
	case err == nil:
		return text, nil
	case errors.Is(err, keyring.ErrNotFound):
		return "", ErrMissing
	case locked:
		return "", fmt.Errorf("%w: %w", ErrLocked, err)
	}
	return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
}

func (k *Keyring) await(ctx context.Context, op func() (string, error)) (string, error) {
	select {
	case k.calls <- struct{}{}:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			// go-keyring trusts the shape of replies, and a bus can vanish mid-prompt.
			if recover() != nil {
				err = errors.New("the keyring's answer was cut off")
			}
			<-k.calls
			done <- err
		}()
		text, err = op()
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
