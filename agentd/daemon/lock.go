package daemon

import (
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
	d.keys.lock()
	return api.Empty{}, nil
}

func (d *Daemon) unlock(c *call, m api.Unlock) (api.Empty, error) {
	identities := d.state.get().Identities
	var err error
	if m.Passphrase != "" {
		err = d.keys.file.Unlock(m.Passphrase)
	} else if slices.ContainsFunc(identities, func(r record) bool { return r.Store == agentd.StoreFile }) {
		err = d.keys.file.Open()
	}
	if err != nil {
		return api.Empty{}, err
	}
	d.keys.unlock()
	if m.Passphrase != "" {
		return api.Empty{}, nil // a fault of the keyring's is not this passphrase's
	}
	// Any keyring prompt comes now, while the owner is there to answer it.
	if i := slices.IndexFunc(identities, func(r record) bool { return r.Store == agentd.StoreKeyring }); i >= 0 {
		// A missing key is one identity's fault, and the keyring has answered.
		if _, err := d.keys.signer(c.Context(), &identities[i]); err != nil && !errors.Is(err, keystore.ErrMissing) {
			return api.Empty{}, fmt.Errorf("the daemon is unlocked, but cannot sign for %w", err)
		}
	}
	return api.Empty{}, nil
}

// lockWhenIdle goes by the wall clock, so that a laptop's sleep counts.
func (d *Daemon) lockWhenIdle(limit time.Duration) {
	ticks := time.NewTicker(min(max(limit/10, time.Millisecond), time.Second))
	defer ticks.Stop()
	for {
		select {
		case <-d.life.Done():
			return
		case <-ticks.C:
		}
		if !d.keys.isLocked() && d.keys.idle() >= limit {
			d.keys.lock()
			_ = d.record(agentd.Event{Action: "lock", UID: os.Geteuid(), PID: os.Getpid(), Detail: "idle for " + limit.String()}, nil)
		}
	}
}
