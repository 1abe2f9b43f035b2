package verifier

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/didwba/didwba/verifier/internal/issuer"
)

// processStart is the latest time at which an earlier process of this server can
// have admitted a request.
var processStart = time.Now()

// useMemoryStore sets up the default store, with the journal's nonces in it.
func (v *Verifier) useMemoryStore() error {
	store := newMemoryStore(maxNonces())
	v.config.Store = store

	if v.config.InsecureSkipRestartCheck {
		return nil
	}

	waitOutFirstSecond(v.config.Now())

	now := v.config.Now()
	v.startedAt = now.Truncate(issuer.Precision)
	v.storeIsVolatile = true

	if v.config.Journal == nil {
		return nil
	}

	if err := restoreNonces(store, v.config.Journal, now); err != nil {
		return fmt.Errorf("verifier: reading the journal: %w", err)
	}

	return nil
}

// waitOutFirstSecond sleeps until the second in which this process started is over.
// Signatures are dated to the second, so the previous process may have admitted one
// with that date.
func waitOutFirstSecond(now time.Time) {
	if now.Unix() != processStart.Unix() {
		return
	}

	nextSecond := now.Truncate(time.Second).Add(time.Second)
	time.Sleep(nextSecond.Sub(now))
}

// restoreNonces spends again the nonces in the journal whose dates have not passed.
func restoreNonces(store *memoryStore, journal Journal, now time.Time) error {
	recorded, err := journal.DatedFrom(context.Background(), now.Truncate(time.Second))
	if err != nil {
		return err
	}

	for _, spent := range recorded {
		err := store.spendNonce(Charge{Caller: spent.Caller, Nonce: spent.Nonce, Now: now})
		if err != nil && !errors.Is(err, ErrReplay) {
			return err
		}
	}

	return nil
}

// Drain tells a verifier with the default store that another process is taking over.
// The new process would not learn of a signature that is dated in the future, so from
// now on such a signature gets a 503. Pass Drain to [http.Server.RegisterOnShutdown].
func (v *Verifier) Drain() {
	v.draining.Store(true)
}
