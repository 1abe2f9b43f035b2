package daemon

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

const (
	actionRecovery  = "recovery"
	recoveryFormat  = "didwba-recovery"
	recoveryVersion = 1
)

// A recoveryFile is what a recovery key's age file holds.
type recoveryFile struct {
	sealedHeader
	Name     string  `json:"name"`
	DID      did.DID `json:"did"`
	Fragment string  `json:"fragment"`
	archivedKey
}

func (d *Daemon) newRecovery(c *call, m api.NewRecovery) (api.File, error) {
	e, err := d.edit(c, m.Identity)
	switch {
	case err != nil:
		return api.File{}, err
	case e.DID.Stable() == e.DID:
		return api.File{}, errorf(agentd.CodeBadRequest, "%s has no key fingerprint, so it needs no recovery key: whoever can publish at its URL can give it new keys", e.DID)
	case e.Rotation != nil:
		return api.File{}, errRotating(&e.record)
	case strings.TrimSpace(m.Passphrase) == "":
		return api.File{}, errorf(agentd.CodeBadRequest, "a recovery key needs a passphrase")
	}
	if _, err := e.binding(); err != nil { // or the key could not be listed
		return api.File{}, err
	}
	made, err := did.NewCredential(e.DID, "recovery")
	if err != nil {
		return api.File{}, err
	}
	_, fragment, _ := strings.Cut(made.ID, "#")
	c.event.Detail = "made #" + fragment
	text, err := json.Marshal(recoveryFile{ //nolint:gosec // encrypted below
		sealedHeader{recoveryFormat, recoveryVersion}, e.Name, e.DID, fragment, archivedKey{did.Ed25519, made.Key.Secret()},
	})
	if err != nil {
		return api.File{}, err
	}
	defer clear(text)
	file, err := keystore.Seal(text, m.Passphrase, d.config.File.WorkFactor)
	return api.File{File: file, Key: made.ID}, err
}

func openRecovery(r agentd.Recovery) (*recoveryFile, *did.PrivateKey, error) {
	f := &recoveryFile{}
	if err := openSealed(r.File, r.Passphrase, "recovery key", sealedHeader{recoveryFormat, recoveryVersion}, f); err != nil {
		return nil, nil, errorf(agentd.CodeBadRequest, "%v", err)
	}
	key, err := did.NewPrivateKey(f.Curve, f.Secret)
	if err != nil || f.DID.IsZero() {
		return nil, nil, errorf(agentd.CodeBadRequest, "the recovery key is damaged")
	}
	return f, key, nil
}

func (d *Daemon) recoveryDID(_ *call, m agentd.Recovery) (api.DID, error) {
	f, _, err := openRecovery(m)
	if err != nil {
		return api.DID{}, err
	}
	return api.DID{DID: f.DID}, nil
}

func (d *Daemon) setRecovery(c *call, m agentd.Recovery) (agentd.Identity, error) {
	f, key, err := openRecovery(m)
	if err != nil {
		return agentd.Identity{}, err
	}
	e, err := d.edit(c, f.DID.String())
	if err != nil {
		return agentd.Identity{}, err
	}
	c.event.Detail = "listed #" + f.Fragment
	revision := did.Revision{Assertion: []did.Method{{ID: e.DID.String() + "#" + f.Fragment, Key: key.Public()}}}
	for _, earlier := range e.doc.RecoveryKeys() {
		if strings.Contains(earlier.ID, "#recovery-") { // an imported document's other keys are not ours to drop
			revision.Remove = append(revision.Remove, earlier.ID)
		}
	}
	return e.revise(revision)
}

// editByRecovery starts an edit of the identity to recover. If that is not here, it
// starts one from the live document.
func (d *Daemon) editByRecovery(c *call, m agentd.RotateRequest, live *did.Document) (*edit, *did.PrivateKey, error) {
	file, key, err := openRecovery(*m.Recovery)
	if err != nil {
		return nil, nil, err
	}

	named, _ := d.state.get().find(m.Identity)
	isHere := m.Identity != "" && named != nil && live != nil && named.DID.Stable() == live.ID().Stable()
	if live == nil || isHere {
		e, err := d.edit(c, m.Identity)

		return e, key, err
	}

	c.event.Identity = file.Name
	recovered := record{
		Name:     file.Name,
		DID:      live.ID(),
		Document: string(live.JSON()),
		Store:    cmp.Or(m.Store, d.config.DefaultStore),
		Created:  time.Now().UTC().Truncate(time.Second),
	}

	return &edit{d: d, call: c, doc: live, record: recovered}, key, nil
}

// asRecovery returns key under the id that the document lists it by.
func (e *edit) asRecovery(key *did.PrivateKey) (did.Credential, error) {
	for _, listed := range e.doc.RecoveryKeys() {
		if listed.Key.Equal(key.Public()) && !e.Deactivated {
			return did.Credential{ID: listed.ID, Key: key}, nil
		}
	}

	return did.Credential{}, errorf(agentd.CodeBadRequest,
		"%s is deactivated, or its document does not list this recovery key", e.DID)
}

// leaveStore has new keys go to another store, since the old one may be what was lost.
func (e *edit) leaveStore(next agentd.StoreName) {
	if next == "" || next == e.Store {
		return
	}

	for _, k := range e.Keys {
		e.Copies = append(slices.Clip(e.Copies), slot{e.Store, k.Entry})
	}

	e.Store = next
	e.Keys = nil
	e.RequestKey = ""
}
