package daemon

import (
	"errors"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
)

// findings are the documents that a client found published, and that this daemon did not make.
type findings struct {
	// current is the version to go on from. It is nil if the daemon's own is that.
	current *did.Document
	// superseded leads to current from an earlier DID.
	superseded []*did.Document
	// abandoned holds active successors that no predecessor names.
	abandoned []*did.Document
}

func readFindings(current string, superseded, abandoned []string) (found findings, err error) {
	parse := func(text string) *did.Document {
		doc, errParse := did.ParseDocument([]byte(text))
		err = errors.Join(err, errParse)

		return doc
	}

	if current != "" {
		found.current = parse(current)
	}

	for _, text := range superseded {
		found.superseded = append(found.superseded, parse(text))
	}

	for _, text := range abandoned {
		found.abandoned = append(found.abandoned, parse(text))
	}

	if err != nil {
		return findings{}, errorf(agentd.CodeBadRequest, "%v", err)
	}

	next := found.current
	for _, old := range slices.Backward(found.superseded) {
		successor, _ := old.Successor()
		if next == nil || successor != next.ID() || old.ID().Stable() != successor.Stable() {
			return findings{}, errorf(agentd.CodeBadRequest, "%s does not lead to the next document", old.ID())
		}

		next = old
	}

	return found, nil
}

// checkProved refuses a way to the current document that the host could have made up. recoveryKey may be nil.
func (e *edit) checkProved(found findings, recoveryKey *did.PrivateKey) error {
	const undo = "anyone who can write at the host could have made it; " +
		"put back the file that didwba wrote, and run this again"

	// A superseded document's own list of recovery keys counts for nothing: whoever wrote it chose them.
	var trusted []did.Method
	if e.before != nil {
		trusted = e.doc.RecoveryKeys()
	}
	if recoveryKey != nil {
		trusted = append(trusted, did.Method{Key: recoveryKey.Public()})
	}

	for _, old := range found.superseded {
		binding, _ := old.BindingKey()
		if !authorship.ProvedBy(old, append(slices.Clip(trusted), binding)) {
			return errorf(agentd.CodeConflict,
				"%s names a successor, but neither its binding key nor a recovery key that is known here proved that, so %s",
				old.ID().URL(), undo)
		}
	}

	// A k1 document is valid with no proof, but its services and recovery keys are then the host's word.
	current := found.current
	if current == nil || current.ID().Profile() != did.K1 || e.before != nil && current.ID() == e.DID {
		return nil
	}

	if _, proved := current.Prover(); !proved {
		return errorf(agentd.CodeConflict, "%s has no proof, so %s", current.ID().URL(), undo)
	}

	return nil
}

// adopt lets the next change build on what is published, between rotations.
func (d *Daemon) adopt(c *call, m agentd.AdoptRequest) (none agentd.Identity, _ error) {
	found, err := readFindings(m.Document, nil, m.Abandoned)
	if err != nil {
		return none, err
	}

	e, err := d.edit(c, m.Identity)
	if err != nil {
		return none, err
	}

	switch {
	case found.current == nil:
	case found.current.ID() != e.DID:
		return none, errorf(agentd.CodeBadRequest, "that is not a document of %s", e.DID)
	case e.Rotation != nil:
		return none, errRotating(&e.record)
	case m.Replace:
		err = e.outdate(found.current)
	case authorship.Edited(found.current, e.doc):
		err = e.discardEdit(found.current, e.Deactivated)
	case e.Deactivated && !e.holdsBindingOf(found.current):
		// A DID with no fingerprint was given new keys elsewhere. Its end needs none of them.
		e.after = dateOf(found.current)
	default:
		err = e.catchUp(found)
	}
	if err != nil {
		return none, err
	}

	binding, err := e.bindingOf(e.doc)
	if err != nil {
		return none, err
	}

	if e.Deactivated && !e.doc.Deactivated() { // the owner's decision holds for this version too
		err = e.apply(did.Revision{Deactivate: true}, binding)
	} else {
		err = e.redate(binding)
	}
	if err != nil {
		return none, err
	}

	if err := e.withdraw(found.abandoned, binding); err != nil {
		return none, err
	}

	c.event.Detail = "version " + e.doc.Digest()

	return e.save()
}

func (e *edit) holdsBindingOf(doc *did.Document) bool {
	binding, _ := doc.BindingKey()

	return e.holds(binding)
}

// discardEdit lets the identity's own document replace a version that no key proved. To build on
// that would put the binding key's proof on the host's keys and services. But the owner may have
// edited it, so only an urgent change undoes it unasked.
func (e *edit) discardEdit(edited *did.Document, urgent bool) error {
	if !urgent {
		return errorf(agentd.CodeConflict,
			"%s was edited, and no key of %s proved that; to undo the edit, run 'didwba publish --replace'",
			edited.ID().URL(), e.Name)
	}

	e.remember(edited)

	return nil
}

// outdate lets the identity's own document replace other, if other cannot have dropped any of its keys.
// So other is an edit that still lists them all, or is from before this DID was made anew.
func (e *edit) outdate(other *did.Document) error {
	if authorship.Edited(other, e.doc) && !other.Deactivated() {
		if len(addedKeys(other, e.doc)) > 0 {
			return errorf(agentd.CodeConflict,
				"the published document of %s lacks a key of this machine's; 'didwba rotate --now' makes a new one", e.Name)
		}

		return e.discardEdit(other, true)
	}

	published := dateOf(other)
	madeLater := !e.Created.Before(published) && !dateOf(e.doc).Before(published)
	sharesKey := slices.ContainsFunc(e.doc.Methods(), func(m did.Method) bool { return lists(other.Methods(), m.Key) })

	if e.DID.Stable() != e.DID || other.Deactivated() || sharesKey || !madeLater {
		return errorf(agentd.CodeConflict, "the published document of %s is newer than this machine's", e.Name)
	}

	e.remember(other)
	e.after = published

	return nil
}

// catchUp puts the version that was found in place of the identity's own.
func (e *edit) catchUp(found findings) error {
	live := found.current
	if live.ID().Stable() != e.DID.Stable() || live.Deactivated() {
		return errorf(agentd.CodeBadRequest, "that is not an active document of %s", e.Name)
	}

	if live.ID() != e.DID {
		e.Deactivated = false // that was meant for a DID that has been superseded
	} else if !live.Equal(e.doc) {
		e.after = dateOf(e.doc)
	}

	inChain := func(old edition) bool {
		return old.DID == live.ID() ||
			slices.ContainsFunc(found.superseded, func(doc *did.Document) bool { return doc.ID() == old.DID })
	}
	e.Withdrawn = slices.DeleteFunc(slices.Clone(e.Withdrawn), inChain)
	e.Retired = slices.DeleteFunc(slices.Clone(e.Retired), inChain)

	for _, old := range found.superseded {
		e.Retired = append(e.Retired, edition{DID: old.ID(), Document: string(old.JSON()), Awaited: true})
	}

	if !live.Equal(e.doc) || e.before == nil {
		e.Publication.Dated = dateOf(live)
	}

	e.setDocument(live)
	e.RequestKey = e.listedRequestKey()

	return nil
}

// listedRequestKey returns a held key that the document lets sign, or "". The binding key comes last.
func (e *edit) listedRequestKey() (id string) {
	for _, method := range e.doc.Authentication() {
		switch {
		case !e.holds(method):
		case method.ID == e.RequestKey:
			return method.ID
		case id == "", isRequestKey(method.ID):
			id = method.ID
		}
	}

	return id
}

// redate proves the document again, unless it is later than the version that it displaced.
func (e *edit) redate(binding did.Credential) error {
	if e.after.IsZero() || dateOf(e.doc).After(e.after) {
		return nil
	}

	successor, _ := e.doc.Successor()

	return e.apply(did.Revision{Deactivate: e.doc.Deactivated(), Successor: successor}, binding)
}

// withdraw deactivates successors that will never come into force. One whose own binding key
// is not here is proved by fallback.
func (e *edit) withdraw(successors []*did.Document, fallback did.Credential) error {
	for _, doc := range successors {
		id := doc.ID()
		if id.Stable() != e.DID.Stable() {
			return errorf(agentd.CodeBadRequest, "%s cannot have been a successor of %s", id, e.Name)
		}

		if e.has(id) || doc.Deactivated() {
			continue
		}

		prover, err := e.bindingOf(doc)
		if err != nil {
			prover = fallback
		}

		ended, err := doc.Revise(did.Revision{Deactivate: true}, prover)
		if err != nil {
			return err
		}

		e.Withdrawn = slices.DeleteFunc(slices.Clone(e.Withdrawn), func(old edition) bool { return old.DID == id })
		e.Withdrawn = append(e.Withdrawn, edition{DID: id, Document: string(ended.JSON()), Awaited: true})
	}

	return nil
}

// proveAwaited has the recovery key prove each predecessor's last document that is not live yet,
// if the key that proved it is lost. A didwba host wants its upload signed by the same key.
func (e *edit) proveAwaited(recoveryKey *did.PrivateKey, published []*did.Document) error {
	e.Retired = slices.Clone(e.Retired)

	for i, old := range e.Retired {
		doc, err := did.ParseDocument([]byte(old.Document))
		if err != nil {
			return err
		}

		if !old.Awaited || slices.ContainsFunc(published, doc.Equal) {
			continue
		}

		if _, err := e.bindingOf(doc); err == nil {
			continue
		}

		for _, method := range doc.Methods() {
			if !method.Key.Equal(recoveryKey.Public()) {
				continue
			}

			successor, _ := doc.Successor()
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

// distrustedKeys returns the recovery keys that must get no say over a successor: those that ownVersion
// lacks, since a leaked or lost key may have added them. A backup is expected to lack the owner's
// later ones, so there they count.
func (e *edit) distrustedKeys(ownVersion *did.Document, authority did.Credential) []did.Method {
	if e.Restored || !e.Rotation.Now && !e.Rotation.Recovered {
		return nil
	}

	return slices.DeleteFunc(e.doc.RecoveryKeys(), func(m did.Method) bool {
		isOwn := e.before != nil && lists(ownVersion.RecoveryKeys(), m.Key)

		return isOwn || m.ID == authority.ID
	})
}

// addedKeys returns the ids of the keys that can sign by later, and not by earlier.
func addedKeys(earlier, later *did.Document) (ids []string) {
	for _, method := range later.Authentication() {
		if !lists(earlier.Authentication(), method.Key) {
			ids = append(ids, method.ID)
		}
	}

	return ids
}

func lists(methods []did.Method, key did.PublicKey) bool {
	return slices.ContainsFunc(methods, func(m did.Method) bool { return m.Key.Equal(key) })
}

// dateOf returns the date of a document's proof, or zero.
func dateOf(doc *did.Document) time.Time {
	version, _ := doc.Version()

	return version.Created.UTC()
}
