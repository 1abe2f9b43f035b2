package daemon

import (
	"errors"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
)

// foreignDocuments are documents that a client found published, and that this daemon did not make.
// Another machine of the owner's may have made them, or anyone who can write at the host.
type foreignDocuments struct {
	// current is the version to go on from. It is nil to go on from the daemon's own version.
	current *did.Document
	// superseded leads to current from an earlier DID, oldest first.
	superseded []*did.Document
	// abandoned holds active successors that no predecessor names.
	abandoned []*did.Document
}

// parseForeignDocuments reports all invalid documents together. current may be empty.
func parseForeignDocuments(current string, superseded, abandoned []string) (foreignDocuments, error) {
	var foreign foreignDocuments
	var errCurrent, errSuperseded, errAbandoned error

	if current != "" {
		foreign.current, errCurrent = did.ParseDocument([]byte(current))
	}
	foreign.superseded, errSuperseded = parseDocuments(superseded)
	foreign.abandoned, errAbandoned = parseDocuments(abandoned)

	if err := errors.Join(errCurrent, errSuperseded, errAbandoned); err != nil {
		return foreignDocuments{}, badRequest(err)
	}
	if err := foreign.checkChain(); err != nil {
		return foreignDocuments{}, err
	}

	return foreign, nil
}

func parseDocuments(texts []string) ([]*did.Document, error) {
	var docs []*did.Document
	var failures []error

	for _, text := range texts {
		doc, err := did.ParseDocument([]byte(text))
		docs = append(docs, doc)
		failures = append(failures, err)
	}

	return docs, errors.Join(failures...)
}

// checkChain checks that each superseded document names the next as its successor, at the same location.
func (f foreignDocuments) checkChain() error {
	next := f.current
	for _, old := range slices.Backward(f.superseded) {
		successor, _ := old.Successor()
		if next == nil || successor != next.ID() || old.ID().Stable() != successor.Stable() {
			return errorf(agentd.CodeBadRequest, "%s does not lead to the next document", old.ID())
		}

		next = old
	}

	return nil
}

// includes reports whether id is the current document's DID, or that of a superseded one.
func (f foreignDocuments) includes(id did.DID) bool {
	if f.current.ID() == id {
		return true
	}

	return slices.ContainsFunc(f.superseded, func(doc *did.Document) bool { return doc.ID() == id })
}

// checkProved refuses foreign documents that the host could have made up. recoveryKey may be nil.
func (e *edit) checkProved(foreign foreignDocuments, recoveryKey *did.PrivateKey) error {
	const advice = "anyone who can write at the host could have made it; " +
		"put back the file that didwba wrote, and run this again"

	// Only the recovery keys that are known here are trusted. A superseded document's
	// own list of them counts for nothing, since whoever wrote the document chose it.
	var trusted []did.Method
	if e.before != nil {
		trusted = e.doc.RecoveryKeys()
	}
	if recoveryKey != nil {
		trusted = append(trusted, did.Method{Key: recoveryKey.Public()})
	}

	for _, old := range foreign.superseded {
		binding, _ := old.BindingKey()
		provers := append(slices.Clip(trusted), binding)

		if !authorship.ProvedBy(old, provers) {
			return errorf(agentd.CodeConflict, "%s names a successor, "+
				"but neither its binding key nor a recovery key that is known here proved that, so %s",
				old.ID().URL(), advice)
		}
	}

	// A k1 document is valid with no proof, but its services and recovery keys are then the host's word.
	current := foreign.current
	if current == nil || current.ID().Profile() != did.K1 {
		return nil
	}

	// An unproved version of the identity's own DID is an edit, which discardEdit deals with.
	if e.before != nil && current.ID() == e.DID {
		return nil
	}

	if _, proved := current.Prover(); !proved {
		return errorf(agentd.CodeConflict, "%s has no proof, so %s", current.ID().URL(), advice)
	}

	return nil
}

// discardEdit lets the identity's own document replace a published version that no key proved.
//
// Building on that version would put the binding key's proof on keys and services that the
// host chose. But the owner may have made the edit, so only an urgent change undoes it unasked.
func (e *edit) discardEdit(edited *did.Document, urgent bool) error {
	if !urgent {
		return errorf(agentd.CodeConflict,
			"%s was edited, and no key of %s proved that; to undo the edit, run 'didwba publish --replace'",
			edited.ID().URL(), e.Name)
	}

	e.rememberEarlier(edited)

	return nil
}

// catchUp puts the current foreign document in place of the identity's own.
func (e *edit) catchUp(foreign foreignDocuments) error {
	live := foreign.current
	if live.ID().Stable() != e.DID.Stable() || live.Deactivated() {
		return errorf(agentd.CodeBadRequest, "that is not an active document of %s", e.Name)
	}

	differs := !live.Equal(e.doc)
	if live.ID() != e.DID {
		e.Deactivated = false // Any deactivation was of a DID that has been superseded since.
	} else if differs {
		e.displacedDate = dateOf(e.doc)
	}

	// The published chain overrides what this daemon knew of the same DIDs.
	inChain := func(old documentRecord) bool { return foreign.includes(old.DID) }
	e.Withdrawn = slices.DeleteFunc(slices.Clone(e.Withdrawn), inChain)
	e.Retired = slices.DeleteFunc(slices.Clone(e.Retired), inChain)

	for _, old := range foreign.superseded {
		e.Retired = append(e.Retired, documentRecord{DID: old.ID(), Document: string(old.JSON()), Awaited: true})
	}

	if differs || e.before == nil {
		e.Publication.Dated = dateOf(live)
	}

	e.setDocument(live)
	e.RequestKey = e.chooseRequestKey()

	return nil
}

// chooseRequestKey returns the ID of a held key that the document lets sign requests, or "".
// It prefers the present request key, and then a key that was made as one.
func (e *edit) chooseRequestKey() string {
	chosen := ""
	for _, method := range e.doc.Authentication() {
		if !e.holds(method) {
			continue
		}

		if method.ID == e.RequestKey {
			return method.ID
		}
		if chosen == "" || isRequestKey(method.ID) {
			chosen = method.ID
		}
	}

	return chosen
}

// redate proves the document again if that is needed to date it later than the version that it displaced.
func (e *edit) redate(binding did.Credential) error {
	if e.displacedDate.IsZero() || dateOf(e.doc).After(e.displacedDate) {
		return nil
	}

	successor, _ := e.doc.Successor()

	return e.revise(did.Revision{Deactivate: e.doc.Deactivated(), Successor: successor}, binding)
}

// withdraw deactivates successors that will never come into force. A successor's own
// binding key proves that where it can be loaded, and fallback does otherwise.
func (e *edit) withdraw(successors []*did.Document, fallback did.Credential) error {
	for _, successor := range successors {
		id := successor.ID()
		if id.Stable() != e.DID.Stable() {
			return errorf(agentd.CodeBadRequest, "%s cannot have been a successor of %s", id, e.Name)
		}

		if e.hasDID(id) || successor.Deactivated() {
			continue
		}

		prover, err := e.loadBindingKeyOf(successor)
		if err != nil {
			prover = fallback
		}

		deactivated, err := successor.Revise(did.Revision{Deactivate: true}, prover)
		if err != nil {
			return err
		}

		isSameDID := func(old documentRecord) bool { return old.DID == id }
		e.Withdrawn = slices.DeleteFunc(slices.Clone(e.Withdrawn), isSameDID)
		e.Withdrawn = append(e.Withdrawn, documentRecord{DID: id, Document: string(deactivated.JSON()), Awaited: true})
	}

	return nil
}
