package daemon

import (
	"errors"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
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

// outdate lets the identity's own document replace other. That is for a DID with no fingerprint
// that was made anew after other was published, so that other cannot have dropped any of its keys.
func (e *edit) outdate(other *did.Document) error {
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
