package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
)

func errLocked() error {
	return errorf(agentd.CodeLocked, "the daemon is locked until its owner runs 'didwba agentd unlock'")
}

func (d *Daemon) lock(*call, api.Empty) (api.Empty, error) {
	return api.Empty{}, d.setLock()
}

// resumeLock locks a daemon that starts if its home was left locked.
func (d *Daemon) resumeLock() {
	locked := lockLatch(d.config.Home)
	if locked.isSet() {
		d.keys.lock()
		d.config.Logger.Info("locked until 'didwba agentd unlock'")
	}

	_ = locked.prepare() // a lock tries again, and reports the failure
}

// setLock locks this daemon and the later ones of its home.
func (d *Daemon) setLock() error {
	d.locking.Lock()
	defer d.locking.Unlock()

	err := lockLatch(d.config.Home).set()
	d.keys.lock()
	if err != nil {
		return fmt.Errorf("the daemon is locked, but a restart would unlock it, so lock it again: %w", err)
	}

	return nil
}

func (d *Daemon) endLock() error {
	d.locking.Lock()
	defer d.locking.Unlock()

	if err := lockLatch(d.config.Home).reset(); err != nil {
		d.keys.lock() // the file store was opened for nothing
		return fmt.Errorf("the daemon stays locked: %w", err)
	}

	d.keys.unlock()
	return nil
}

func (d *Daemon) unlock(c *call, m api.FullUnlock) (api.Empty, error) {
	passphrase := cmp.Or(m.Passphrase, string(m.PassphraseBytes))

	if m.StoreOnly {
		c.event.Detail = "the file store"
		openStore := func(keystore.Store) error { return d.keys.file.Unlock(passphrase) }
		return api.Empty{}, d.keys.use(agentd.StoreFile, openStore)
	}

	if passphrase == "" {
		return api.Empty{}, d.unlockUnattended(c)
	}

	// The keyring is not tried, since a fault of its own is not this passphrase's.
	if err := d.keys.file.Unlock(passphrase); err != nil {
		return api.Empty{}, err
	}

	return api.Empty{}, d.endLock()
}

// unlockUnattended unlocks with the daemon's own passphrase file, if it needs one.
func (d *Daemon) unlockUnattended(c *call) error {
	identities := d.state.get().Identities
	firstIn := func(store agentd.StoreName) int {
		return slices.IndexFunc(identities, func(r record) bool { return r.Store == store })
	}

	if firstIn(agentd.StoreFile) >= 0 {
		if err := d.keys.file.Open(); err != nil {
			return err
		}
	}
	if err := d.endLock(); err != nil {
		return err
	}

	// Any keyring prompt comes now, while the owner is there to answer it.
	if i := firstIn(agentd.StoreKeyring); i >= 0 {
		// A missing key is one identity's fault, and the keyring has answered.
		_, err := d.keys.signer(c.Context(), &identities[i])
		if err != nil && !errors.Is(err, keystore.ErrMissing) {
			return fmt.Errorf("the daemon is unlocked, but cannot sign for %w", err)
		}
	}

	return nil
}

// lockWhenIdle drops the keys and stores the lock once the keychain is overdue.
func (d *Daemon) lockWhenIdle(limit time.Duration) {
	ticks := time.NewTicker(min(max(limit/10, time.Millisecond), time.Second))
	defer ticks.Stop()

	for d.life.Err() == nil {
		select {
		case <-d.life.Done(): // a lock that is due must outlast the stop
		case <-ticks.C:
		}

		if d.keys.isDueToLock() {
			event := agentd.Event{Action: "lock", UID: d.ownerUID, PID: os.Getpid()}
			event.Detail = "idle for " + limit.String()
			_ = d.record(peer{}, event, d.setLock())
		}
	}
}
