package daemon

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

// maxEarlier bounds the earlier versions that an identity remembers.
const maxEarlier = 100

// An edit is a change to one identity. It works on a copy of the record, and has no
// effect until [edit.save].
//
// The copy shares its slices with the state that others read. So an edit clones or
// clips a slice before it changes it.
type edit struct {
	identityRecord
	daemon *Daemon
	call   *apiCall

	// before is the record as the state had it, or nil for an identity that is new here.
	before *identityRecord
	// doc is the record's Document, parsed.
	doc *did.Document
	// newKeys are the keys that save will store.
	newKeys []newKey
	// displacedDate, if set, is the date of a version that doc has displaced. That version
	// may still be on its way to the host, so each new version must be dated later.
	displacedDate time.Time
}

// beginEdit starts an edit of the named identity, and names that identity in the call's event.
func (d *Daemon) beginEdit(call *apiCall, name string) (*edit, error) {
	identity, err := d.state.get().find(name)
	if err != nil {
		return nil, err
	}
	call.event.Identity = identity.Name

	doc, err := did.ParseDocument([]byte(identity.Document))
	if err != nil {
		return nil, fmt.Errorf("the stored document of %s: %w", identity.Name, err)
	}

	change := &edit{identityRecord: *identity, daemon: d, call: call, before: identity, doc: doc}
	if identity.Rotation != nil {
		change.Rotation = new(*identity.Rotation)
	}

	return change, nil
}

// save commits the edit, unless the identity has changed since the edit began.
func (e *edit) save() (agentd.Identity, error) {
	e.Revision++
	e.Updated = time.Now().UTC()

	if err := e.daemon.commit(e.call.Context(), e.newKeys, e.applyTo); err != nil {
		return agentd.Identity{}, err
	}

	return e.public(), nil
}

// applyTo puts the edited record into the next state.
func (e *edit) applyTo(next *state) error {
	current := next.findSame(&e.identityRecord)
	if !reflect.DeepEqual(current, e.before) {
		return errorf(agentd.CodeConflict, "another command changed %s meanwhile; run this one again", e.Name)
	}

	if current != nil {
		*current = e.identityRecord
		return nil
	}

	name, err := next.nameFor(e.DID, next.freeName(e.Name))
	if err != nil {
		return err
	}

	e.Name = name
	next.Identities = append(next.Identities, e.identityRecord)

	return nil
}

// addKeys gives the identity new keys, which save will store. A key that has two roles is added once.
func (e *edit) addKeys(credentials ...did.Credential) {
	for _, credential := range slices.Compact(credentials) {
		key := planKey(e.Store, credential)
		e.newKeys = append(e.newKeys, key)
		e.Keys = append(slices.Clip(e.Keys), key.record())
	}
}

// setDocument makes doc the identity's current document, which is not live yet.
func (e *edit) setDocument(doc *did.Document) {
	if doc.Equal(e.doc) {
		return
	}

	e.rememberEarlier(e.doc)

	e.doc = doc
	e.DID = doc.ID()
	e.Document = string(doc.JSON())
	e.Publication.Live = false
}

// setDocumentText is setDocument for a document that the state holds as text.
func (e *edit) setDocumentText(text string) error {
	doc, err := did.ParseDocument([]byte(text))
	if err != nil {
		return err
	}

	e.setDocument(doc)

	return nil
}

// rememberEarlier notes a version that the identity's later versions may replace at the host.
func (e *edit) rememberEarlier(doc *did.Document) {
	excess := max(0, len(e.Earlier)+1-maxEarlier)
	e.Earlier = append(slices.Clone(e.Earlier[excess:]), doc.Digest())
}

// revise makes the next version of the document, with a proof by prover.
func (e *edit) revise(revision did.Revision, prover did.Credential) error {
	revision.After = e.displacedDate

	doc, err := e.doc.Revise(revision, prover)
	if err != nil {
		return err
	}

	e.setDocument(doc)

	return nil
}

// reviseAndSave makes and saves a version that the binding key proves. It refuses during
// a rotation, whose later documents were made at its start and would undo the change.
func (e *edit) reviseAndSave(revision did.Revision) (agentd.Identity, error) {
	if e.Rotation != nil {
		return agentd.Identity{}, errRotating(e.Name)
	}

	binding, err := e.loadBindingKey()
	if err != nil {
		return agentd.Identity{}, err
	}

	if err := e.revise(revision, binding); err != nil {
		return agentd.Identity{}, badRequest(err)
	}
	e.Deactivated = e.doc.Deactivated()

	return e.save()
}

// loadBindingKey loads the binding key of an identity that is still active.
func (e *edit) loadBindingKey() (did.Credential, error) {
	if e.Deactivated {
		return did.Credential{}, errDeactivated(e.Name)
	}

	return e.loadBindingKeyOf(e.doc)
}

// loadBindingKeyOf loads the binding key of any of the identity's documents.
func (e *edit) loadBindingKeyOf(doc *did.Document) (did.Credential, error) {
	method, _ := doc.BindingKey()
	if !e.holds(method) {
		return did.Credential{}, fmt.Errorf("identity %s: %w: the binding key %.200q is not among its keys",
			e.Name, keystore.ErrMissing, method.ID)
	}

	return e.daemon.keys.credential(e.call.Context(), &e.identityRecord, method.ID)
}
