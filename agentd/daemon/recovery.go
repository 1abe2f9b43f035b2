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
	return api.File{File: file}, err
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

// editByRecovery starts an edit of the identity whose document lists a recovery key.
func (d *Daemon) editByRecovery(c *call, m agentd.RotateRequest) (e *edit, authority did.Credential, err error) {
	f, key, err := openRecovery(*m.Recovery)
	if err != nil {
		return nil, authority, err
	}
	if m.Document == "" {
		e, err = d.edit(c, m.Identity)
	} else {
		e, err = d.adopt(c, f.Name, m)
	}
	if err != nil {
		return nil, authority, err
	}
	listed := e.doc.RecoveryKeys()
	i := slices.IndexFunc(listed, func(m did.Method) bool { return m.Key.Equal(key.Public()) })
	if i < 0 {
		return nil, authority, errorf(agentd.CodeBadRequest, "%s is deactivated, or its document does not list this recovery key", e.DID)
	}
	if m.Store != "" && m.Store != e.Store && !e.Rotation.covers(m) { // the old store may be what was lost
		for _, k := range e.Keys {
			e.Copies = append(slices.Clip(e.Copies), slot{e.Store, k.Entry})
		}
		e.Store, e.Keys, e.RequestKey = m.Store, nil, ""
	}
	return e, did.Credential{ID: listed[i].ID, Key: key}, nil
}

// adopt starts an identity of which only the live document is left.
func (d *Daemon) adopt(c *call, name string, m agentd.RotateRequest) (*edit, error) {
	doc, err := did.ParseDocument([]byte(m.Document))
	if err != nil {
		return nil, errorf(agentd.CodeBadRequest, "%v", err)
	}
	c.event.Identity = name
	return &edit{d: d, call: c, doc: doc, record: record{
		Name: name, DID: doc.ID(), Document: m.Document,
		Store: cmp.Or(m.Store, d.config.DefaultStore), Created: time.Now().UTC().Truncate(time.Second),
	}}, nil
}
