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
	// keyringTimeout leaves a person time to answer a desktop's unlock prompt.
	keyringTimeout = 20 * time.Second
	// maxKeyringCalls bounds the calls under way. A call that hangs cannot be cancelled, only abandoned.
	maxKeyringCalls = 32
)

// A Keyring is the operating system's store: the Secret Service, the macOS keychain
// or the Windows credential manager. It connects anew for each call, so it
// works again after the keyring has been locked or restarted.
type Keyring struct {
	calls chan struct{} // has one element for each call under way
}

// NewKeyring returns the keyring store. It makes no contact yet.
func NewKeyring() *Keyring {
	return &Keyring{calls: make(chan struct{}, maxKeyringCalls)}
}

// Put implements [Store].
func (k *Keyring) Put(ctx context.Context, entry string, key *did.PrivateKey) error {
	_, err := k.call(ctx, entry, func() (string, error) {
		return "", keyring.Set(keyringService, entry, encodeEntry(key))
	})

	return err
}

// Get implements [Store].
func (k *Keyring) Get(ctx context.Context, entry string) (*did.PrivateKey, error) {
	text, err := k.call(ctx, entry, func() (string, error) {
		return keyring.Get(keyringService, entry)
	})
	if err != nil {
		return nil, err
	}

	return decodeEntry(text)
}

// Delete implements [Store].
func (k *Keyring) Delete(ctx context.Context, entry string) error {
	_, err := k.call(ctx, entry, func() (string, error) {
		return "", keyring.Delete(keyringService, entry)
	})
	if errors.Is(err, ErrMissing) {
		return nil
	}

	return err
}

// call runs an operation of go-keyring with a timeout, and turns its failure into an error of this package.
func (k *Keyring) call(ctx context.Context, entry string, operation func() (string, error)) (string, error) {
	if err := checkEntryName(entry); err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, keyringTimeout, fmt.Errorf("no answer within %s", keyringTimeout))
	defer cancel()

	locked, err := probeKeyring(ctx)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
	}

	// A locked keyring is still called, because on a desktop that raises the unlock prompt.
	text, err := k.await(ctx, operation)
	switch {
	case err == nil:
		return text, nil
	case errors.Is(err, keyring.ErrNotFound):
		return "", ErrMissing
	case locked:
		return "", fmt.Errorf("%w: %w", ErrLocked, err)
	default:
		return "", fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
}

// await runs an operation that takes no context in a goroutine, and abandons it when ctx ends.
func (k *Keyring) await(ctx context.Context, operation func() (string, error)) (string, error) {
	select {
	case k.calls <- struct{}{}:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}

	type result struct {
		text string
		err  error
	}

	done := make(chan result, 1)
	go func() {
		text, err := recoverPanic(operation)
		<-k.calls
		done <- result{text: text, err: err}
	}()

	select {
	case answer := <-done:
		return answer.text, answer.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// recoverPanic runs an operation of go-keyring, which panics on a reply of the wrong shape.
// It gets such a reply when the bus goes away during a prompt.
func recoverPanic(operation func() (string, error)) (text string, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the keyring's answer was cut off")
		}
	}()

	return operation()
}
