package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
)

func (d *Daemon) handleLock(*apiCall, api.Empty) (api.Empty, error) {
	return api.Empty{}, d.lock()
}

func (d *Daemon) handleUnlock(call *apiCall, message api.Unlock) (api.Empty, error) {
	passphrase := cmp.Or(message.Passphrase, string(message.PassphraseBytes))

	switch {
	case message.StoreOnly:
		call.event.Detail = "the file store"
		return api.Empty{}, d.openFileStore(passphrase)
	case passphrase == "":
		return api.Empty{}, d.unlockUnattended(call.Context())
	default:
		return api.Empty{}, d.unlockWithPassphrase(passphrase)
	}
}

// openFileStore opens the file store, unless the daemon is locked.
func (d *Daemon) openFileStore(passphrase string) error {
	return d.keys.withStore(agentd.StoreFile, func(keystore.Store) error {
		return d.keys.file.Unlock(passphrase)
	})
}

// unlockWithPassphrase opens the file store, and ends the lock. It leaves the keyring
// alone, since a fault there would look like a fault of the passphrase.
func (d *Daemon) unlockWithPassphrase(passphrase string) error {
	if err := d.keys.file.Unlock(passphrase); err != nil {
		return err
	}

	return d.unlock()
}

// unlockUnattended ends the lock. If an identity is in the file store, the daemon's
// own passphrase file must open that store first.
func (d *Daemon) unlockUnattended(ctx context.Context) error {
	current := d.state.get()

	if current.firstInStore(agentd.StoreFile) != nil {
		if err := d.keys.file.Open(); err != nil {
			return err
		}
	}

	if err := d.unlock(); err != nil {
		return err
	}

	inKeyring := current.firstInStore(agentd.StoreKeyring)
	if inKeyring == nil {
		return nil
	}

	// Loading a key raises any prompt of the keyring now, while the owner is there to answer.
	// A missing key is no failure to unlock: the keyring has answered.
	_, err := d.keys.signer(ctx, inKeyring)
	if err != nil && !errors.Is(err, keystore.ErrMissing) {
		return fmt.Errorf("the daemon is unlocked, but cannot sign for %w", err)
	}

	return nil
}

// lock locks this daemon, and the later daemons of its home.
// The keys are dropped even if the lock cannot be stored.
func (d *Daemon) lock() error {
	d.lockMu.Lock()
	defer d.lockMu.Unlock()

	err := lockedFlag(d.config.Home).set()
	d.keys.lock()

	if err != nil {
		return fmt.Errorf("the daemon is locked, but a restart would unlock it, so lock it again: %w", err)
	}

	return nil
}

// unlock undoes lock, but only if the stored lock can be removed.
func (d *Daemon) unlock() error {
	d.lockMu.Lock()
	defer d.lockMu.Unlock()

	if err := lockedFlag(d.config.Home).unset(); err != nil {
		d.keys.lock() // The caller may have opened the file store.
		return fmt.Errorf("the daemon stays locked: %w", err)
	}

	d.keys.unlock()

	return nil
}

// resumeLock locks a starting daemon if its home was left locked.
func (d *Daemon) resumeLock() {
	locked := lockedFlag(d.config.Home)
	if locked.isSet() {
		d.keys.lock()
		d.config.Logger.Info("locked until 'didwba agentd unlock'")
	}

	_ = locked.prepare() // Locking tries again, and reports the failure.
}

// lockWhenIdle locks the daemon whenever the idle limit has passed, until the daemon stops.
func (d *Daemon) lockWhenIdle() {
	limit := d.config.IdleLock
	interval := min(max(limit/10, time.Millisecond), time.Second)

	ticker := time.NewTicker(interval)
	defer ticker.Stop()

	for d.lifetime.Err() == nil {
		// A stop gets one last check, so that a lock that is due is stored for the next daemon.
		select {
		case <-d.lifetime.Done():
		case <-ticker.C:
		}

		if !d.keys.isDueToLock() {
			continue
		}

		outcome := d.lock()
		event := agentd.Event{Action: "lock", UID: d.ownerUID, PID: os.Getpid(), Detail: "idle for " + limit.String()}
		_ = d.writeEvent(peer{}, event, outcome) // writeEvent logs its own failure.
	}
}
