package publish

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func (m *model) publisher() *Publisher {
	crashes := func() bool {
		m.crashIn--

		return m.crashIn == 0
	}

	publisher := testenv.Must(New(Config{
		Daemon:  m.Client,
		Target:  Target{Dir: m.web.target.Dir, URL: m.web.target.URL},
		Replace: m.oneIn(4),
		Invite:  m.web.invite,
		WrapDaemonCall: func(ctx context.Context, call func(context.Context) error) error {
			if crashes() {
				return errStaged
			}

			if err := call(ctx); err != nil || !crashes() {
				return err
			}

			return errStaged
		},
	}))
	publisher.refetchInterval = 0
	publisher.connect = func(did.DID, agentd.Publication) network {
		return network{resolve: m.web.Resolve, transport: m.web}
	}

	return publisher
}

// tookEffect holds that a command which succeeds has made the machine's document the live one.
func (m *model) tookEffect(err error) error {
	if err != nil {
		return err
	}

	identity, _ := m.identity()
	ours := testenv.Must(did.ParseDocument([]byte(identity.Document)))
	live := m.web.served[identity.DID]

	recovering := identity.Rotation != nil && identity.Rotation.Recovered
	if !recovering && (live == nil || !sameEffect(live, ours)) {
		m.t.Fatalf("it succeeded, but %s is not live", identity.Document)
	}

	return nil
}

func (m *model) publish() error {
	_, err := m.publisher().Publish(m.t.Context(), "alice")

	return m.tookEffect(err)
}

func (m *model) addService() error {
	id := "s" + strconv.Itoa(m.random.Int())
	_, err := m.publisher().SetService(m.t.Context(), "alice", Service{ID: id, Type: "Other", Endpoint: "urn:" + id})

	return m.tookEffect(err)
}

func (m *model) makeRecoveryKey() error {
	result, err := m.publisher().SetRecoveryKey(m.t.Context(), "alice", RecoveryKeyOptions{
		Path:           filepath.Join(m.t.TempDir(), "recovery.age"),
		Passphrase:     func() (string, error) { return passphrase, nil },
		ConfirmReplace: func(string) error { return nil },
	})

	if result.KeyFile != "" {
		identity, _ := m.identity()
		file := testenv.Must(os.ReadFile(result.KeyFile))

		// A key that the document lists for the first time is the one in the file.
		for _, key := range testenv.Must(did.ParseDocument([]byte(identity.Document))).RecoveryKeys() {
			if m.recoveryKeys[fragmentOf(key.ID)] == nil {
				m.recoveryKeys[fragmentOf(key.ID)] = &agentd.Recovery{File: file, Passphrase: passphrase}
			}
		}
	}

	return m.tookEffect(err)
}

// liveRecoveryKey returns the file of the recovery key that is in force, or nil.
func (m *model) liveRecoveryKey() *agentd.Recovery {
	if doc := m.web.inForce(); doc != nil && len(doc.RecoveryKeys()) > 0 {
		return m.recoveryKeys[fragmentOf(doc.RecoveryKeys()[0].ID)]
	}

	return nil
}

func (m *model) rotate(request agentd.RotateRequest) error {
	before, here := m.identity()

	// An emergency is written even with no sight of the live document. Nothing can then protect an old backup.
	if m.web.down && m.behind && (request.Now || request.Recovery != nil || isUrgent(before.Rotation)) {
		return nil
	}

	if !here && request.Recovery != nil {
		m.behind = true
	}

	leaked := m.leakedBy(request, before)

	_, err := m.machine.rotate(m.publisher(), "alice", request)
	if errors.Is(err, ErrNotHere) {
		return errors.Join(err, ErrDeactivated)
	}

	if _, started := errors.AsType[*UnfinishedError](err); started || err == nil {
		m.leaked = append(m.leaked, leaked...)
	}

	if m.tookEffect(err) != nil {
		return err
	}

	for _, doc := range m.web.served {
		if slices.ContainsFunc(usableKeys(doc), func(key string) bool { return slices.Contains(m.leaked, key) }) {
			m.t.Fatalf("a leaked key is still in %s", doc.JSON())
		}
	}

	m.leaked = nil

	// Only a rotation that makes its own keys is sure to have them all.
	if before.Rotation == nil && (request.Binding || request.Recovery != nil) {
		m.behind = false
	}

	return nil
}

// leakedBy returns the keys that request says have leaked. The same command again reports no new leak.
func (m *model) leakedBy(request agentd.RotateRequest, identity agentd.Identity) (keys []string) {
	if identity.DID.IsZero() || !request.Now || identity.Rotation != nil && identity.Rotation.Now {
		return nil
	}

	local := localState{DocumentSet: testenv.Must(m.DocumentSet(m.t.Context(), "alice"))}
	for _, one := range testenv.Must(local.documents()) {
		binding, _ := one.doc.BindingKey()
		for _, method := range one.doc.Authentication() {
			if request.Binding || request.Recovery != nil || method.ID != binding.ID && isRequestKeyID(method.ID) {
				keys = append(keys, method.Key.Thumbprint())
			}
		}
	}

	return keys
}

func (m *model) backup() error {
	backup, err := m.Backup(m.t.Context(), agentd.BackupRequest{Passphrase: passphrase})
	if err == nil {
		m.backups = append(m.backups, backup.File)
	}

	return err
}

func (m *model) restore() error {
	chosen := m.random.IntN(len(m.backups))

	restored, err := m.Restore(m.t.Context(), agentd.RestoreRequest{File: m.backups[chosen], Passphrase: passphrase})
	if err != nil {
		return err
	}

	m.t.Logf("backup %d: %s", chosen, restored[0].Outcome)

	switch restored[0].Outcome {
	case agentd.RestoreAdded:
		m.behind = true
	case agentd.RestoreUpdated:
		m.behind = m.behind || m.other != nil // or it must still sign: its only backups are its own
		m.leaked = nil
	default:
	}

	return nil
}

func (m *model) loseKeys() error {
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(m.config.Home, "keys", "*.key.age"))) {
		if err := os.Remove(file); !errors.Is(err, os.ErrNotExist) { // the daemon may be tidying up
			testenv.Check(err)
		}
	}

	m.behind = true
	m.restart()

	return nil
}

func (m *model) deactivate() error {
	identity, _ := m.identity()
	_, err := m.publisher().Deactivate(m.t.Context(), identity.DID)

	return m.tookEffect(err)
}

func (m *model) remove() error {
	identity, here := m.identity()
	if !here {
		return nil
	}

	if _, err := m.publisher().Remove(m.t.Context(), identity.DID); err != nil {
		return err
	}

	live := m.web.served[identity.DID]
	if identity.Rotation != nil || identity.Deactivated && live != nil && !live.Deactivated() {
		m.t.Fatal("the keys of an unfinished change were removed")
	}

	m.leaked = nil

	return nil
}
