package daemon

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

const (
	recoveryFormat  = "didwba-recovery"
	recoveryVersion = 1
)

// A recoveryFile is the content of a recovery key's age file.
type recoveryFile struct {
	sealedHeader
	// Name and DID are those of the identity that the key was made for.
	Name string  `json:"name"`
	DID  did.DID `json:"did"`
	// Fragment is the end of the key's ID, under that DID or a successor.
	Fragment string `json:"fragment"`
	secretKey
}

// handleNewRecovery makes a recovery key, and returns it under a passphrase. The daemon keeps no copy.
func (d *Daemon) handleNewRecovery(call *apiCall, message api.NewRecovery) (api.NewRecoveryReply, error) {
	change, err := d.beginEdit(call, message.Identity)
	if err != nil {
		return api.NewRecoveryReply{}, err
	}

	if err := change.checkNewRecovery(message.Passphrase); err != nil {
		return api.NewRecoveryReply{}, err
	}

	made, err := did.NewCredential(change.DID, "recovery")
	if err != nil {
		return api.NewRecoveryReply{}, err
	}

	_, fragment, _ := strings.Cut(made.ID, "#")
	call.event.Detail = "made #" + fragment

	file, err := d.sealJSON(message.Passphrase, recoveryFile{
		sealedHeader: sealedHeader{Format: recoveryFormat, Version: recoveryVersion},
		Name:         change.Name,
		DID:          change.DID,
		Fragment:     fragment,
		secretKey:    secretKeyOf(made.Key),
	})
	if err != nil {
		return api.NewRecoveryReply{}, err
	}

	return api.NewRecoveryReply{File: file, Key: made.ID}, nil
}

// checkNewRecovery refuses to make a recovery key that would be of no use.
func (e *edit) checkNewRecovery(passphrase string) error {
	switch {
	case !hasFingerprint(e.DID):
		return errorf(agentd.CodeBadRequest, "%s has no key fingerprint, so it needs no recovery key: "+
			"whoever can publish at its URL can give it new keys", e.DID)
	case e.Rotation != nil:
		return errRotating(e.Name)
	case strings.TrimSpace(passphrase) == "":
		return errorf(agentd.CodeBadRequest, "a recovery key needs a passphrase")
	}

	// Listing the recovery key in the document will take the binding key.
	_, err := e.loadBindingKey()

	return err
}

// openRecovery decrypts a recovery key's file.
func openRecovery(recovery agentd.Recovery) (*recoveryFile, *did.PrivateKey, error) {
	file := &recoveryFile{}
	want := sealedHeader{Format: recoveryFormat, Version: recoveryVersion}
	if err := unsealJSON(recovery.File, recovery.Passphrase, "recovery key", want, file); err != nil {
		return nil, nil, badRequest(err)
	}

	key, err := did.NewPrivateKey(file.Curve, file.Secret)
	if err != nil || file.DID.IsZero() {
		return nil, nil, errorf(agentd.CodeBadRequest, "the recovery key is damaged")
	}

	return file, key, nil
}

func (d *Daemon) handleRecoveryDID(_ *apiCall, recovery agentd.Recovery) (api.DID, error) {
	file, _, err := openRecovery(recovery)
	if err != nil {
		return api.DID{}, err
	}

	return api.DID{DID: file.DID}, nil
}

// handleSetRecovery lists a recovery key in its identity's document, in place of earlier ones.
func (d *Daemon) handleSetRecovery(call *apiCall, recovery agentd.Recovery) (agentd.Identity, error) {
	file, key, err := openRecovery(recovery)
	if err != nil {
		return agentd.Identity{}, err
	}

	change, err := d.beginEdit(call, file.DID.String())
	if err != nil {
		return agentd.Identity{}, err
	}
	call.event.Detail = "listed #" + file.Fragment

	method := did.Method{ID: change.DID.String() + "#" + file.Fragment, Key: key.Public()}
	revision := did.Revision{Assertion: []did.Method{method}}

	// Only keys that didwba made are removed. An imported document's other keys stay.
	for _, earlier := range change.doc.RecoveryKeys() {
		if isRecoveryKey(earlier.ID) {
			revision.Remove = append(revision.Remove, earlier.ID)
		}
	}

	return change.reviseAndSave(revision)
}

// beginRecovery opens a request's recovery key, and starts an edit of the identity to recover.
// If the daemon lacks that identity, the edit makes it from live, the published document.
func (d *Daemon) beginRecovery(
	call *apiCall, request agentd.RotateRequest, live *did.Document,
) (*edit, *did.PrivateKey, error) {
	file, key, err := openRecovery(*request.Recovery)
	if err != nil {
		return nil, nil, err
	}

	if live == nil || d.hasIdentityAt(request.Identity, live.ID()) {
		change, err := d.beginEdit(call, request.Identity)
		return change, key, err
	}

	call.event.Identity = file.Name
	recovered := identityRecord{
		Name:     file.Name,
		DID:      live.ID(),
		Document: string(live.JSON()),
		Store:    cmp.Or(request.Store, d.config.DefaultStore),
		Created:  time.Now().UTC().Truncate(time.Second),
	}

	return &edit{identityRecord: recovered, daemon: d, call: call, doc: live}, key, nil
}

// hasIdentityAt reports whether the named identity exists, and has the DID id but for its fingerprint.
func (d *Daemon) hasIdentityAt(name string, id did.DID) bool {
	if name == "" {
		return false
	}

	identity, err := d.state.get().find(name)

	return err == nil && identity.DID.Stable() == id.Stable()
}

// recoveryCredential returns a recovery key with the ID that the document lists it under.
func (e *edit) recoveryCredential(key *did.PrivateKey) (did.Credential, error) {
	for _, listed := range e.doc.RecoveryKeys() {
		if listed.Key.Equal(key.Public()) && !e.Deactivated {
			return did.Credential{ID: listed.ID, Key: key}, nil
		}
	}

	return did.Credential{}, errorf(agentd.CodeBadRequest,
		"%s is deactivated, or its document does not list this recovery key", e.DID)
}

// proveAwaited has the recovery key prove the predecessors' last documents that are yet to be
// published, and whose binding key is lost. A didwba host takes an upload only if the key
// that proved the document has signed it. The documents in published are left as they are.
func (e *edit) proveAwaited(recoveryKey *did.PrivateKey, published []*did.Document) error {
	e.Retired = slices.Clone(e.Retired)

	for i, predecessor := range e.Retired {
		doc, err := did.ParseDocument([]byte(predecessor.Document))
		if err != nil {
			return err
		}

		if !predecessor.Awaited || slices.ContainsFunc(published, doc.Equal) {
			continue
		}
		if _, err := e.loadBindingKeyOf(doc); err == nil {
			continue
		}

		successor, _ := doc.Successor()
		for _, method := range doc.Methods() {
			if !method.Key.Equal(recoveryKey.Public()) {
				continue
			}

			prover := did.Credential{ID: method.ID, Key: recoveryKey}
			proved, err := doc.Revise(did.Revision{Deactivate: true, Successor: successor}, prover)
			if err != nil {
				return err
			}

			e.Retired[i].Document = string(proved.JSON())
		}
	}

	return nil
}

// moveToStore has a recovery's new keys go to another store, since the old store may be what was lost.
// The old entries are deleted with the identity. An empty name changes nothing.
func (e *edit) moveToStore(store agentd.StoreName) {
	if store == "" || store == e.Store {
		return
	}

	for _, key := range e.Keys {
		e.Copies = append(slices.Clip(e.Copies), e.entryOf(key))
	}

	e.Store = store
	e.Keys = nil
	e.RequestKey = ""
}
