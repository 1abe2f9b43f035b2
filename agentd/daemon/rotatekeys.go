package daemon

import (
	"errors"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

// A rotation makes its keys in one of three ways:
//
//   - replaceRequestKey keeps the binding key, and so the DID.
//   - replaceBothKeys is for a DID with no fingerprint, which stays though its binding key changes.
//   - makeSuccessor is for a DID that names its binding key, and so must change with that key.

// replaceRequestKey makes a new request key. The keys in leaving go, as do all earlier request keys.
func (e *edit) replaceRequestKey(binding did.Credential, leaving []string) error {
	if err := e.checkRequestKeyReplaceable(binding); err != nil {
		return err
	}

	request, err := did.NewCredential(e.DID, "request")
	if err != nil {
		return err
	}

	e.addKeys(request)
	e.Rotation.NewKey = request.ID

	for _, method := range e.doc.Authentication() {
		if isRequestKey(method.ID) {
			leaving = append(leaving, method.ID)
		}
	}
	leaving = slices.DeleteFunc(leaving, func(id string) bool { return id == binding.ID || id == "" })

	announcement := did.Revision{Authentication: []did.Method{request.Method()}}

	// After a leak there is no grace period: one version adds the new key and removes the old ones.
	if e.Rotation.Now {
		e.signMeanwhileWith(binding)
		announcement.Remove = leaving

		return e.revise(announcement, binding)
	}

	if err := e.revise(announcement, binding); err != nil {
		return err
	}

	return e.prepareFinalVersion(leaving, binding)
}

// checkRequestKeyReplaceable refuses where a new request key could not sign, or would not end a leak.
func (e *edit) checkRequestKeyReplaceable(binding did.Credential) error {
	const advice = "'didwba rotate --binding' replaces that key"

	bindingKeyLeaked := e.Rotation.Now && e.Rotation.OldKey == binding.ID

	switch {
	case e.DID.Profile() == did.K1:
		return errorf(agentd.CodeBadRequest,
			"only the key that a k1 DID names may sign, so the DID must change: %s", advice)
	case bindingKeyLeaked && e.DID.Profile() == did.E1:
		return errorf(agentd.CodeBadRequest,
			"%s signs with the key that its DID names, so after a leak the DID must change: %s", e.Name, advice)
	case bindingKeyLeaked:
		return errorf(agentd.CodeBadRequest,
			"%s signs with its binding key, which a new request key would leave in force: %s", e.Name, advice)
	default:
		return nil
	}
}

// signMeanwhileWith has the binding key sign requests until the new key is seen live, if the document
// allows that. Nobody knows which version is live meanwhile, and each version lists the binding key.
func (e *edit) signMeanwhileWith(binding did.Credential) {
	if _, maySign := e.doc.AuthenticationKey(binding.ID); maySign {
		e.RequestKey = binding.ID
	}
}

// replaceBothKeys makes a new binding key and a new request key for a DID with no fingerprint.
// Whoever can publish at such a DID's URL owns it, so an emergency can do without the old binding key.
func (e *edit) replaceBothKeys() error {
	oldBinding, err := e.loadBindingKey()
	withoutOldBinding := errors.Is(err, keystore.ErrMissing) && e.Rotation.Now
	if err != nil && !withoutOldBinding {
		return err
	}

	var leaving []string
	for _, method := range e.doc.Methods() {
		_, maySign := e.doc.AuthenticationKey(method.ID)
		if maySign || e.holds(method) {
			leaving = append(leaving, method.ID)
		}
	}

	newBinding, err := did.NewCredential(e.DID, "key")
	if err != nil {
		return err
	}

	request, err := did.NewCredential(e.DID, "request")
	if err != nil {
		return err
	}

	e.addKeys(request, newBinding)
	e.Rotation.NewKey = request.ID

	announcement := did.Revision{
		Authentication: []did.Method{newBinding.Method(), request.Method()},
		Assertion:      []did.Method{newBinding.Method()},
	}

	// Without the old binding key, the new one proves a single version that has only the new keys.
	if withoutOldBinding {
		lost, _ := e.doc.BindingKey()
		announcement.Remove = slices.Concat(leaving, []string{lost.ID})

		return e.revise(announcement, newBinding)
	}

	// After a leak, only the key that proves the announcement and the key that signs meanwhile stay for now.
	if e.Rotation.Now {
		e.signMeanwhileWith(oldBinding)
		announcement.Remove = slices.DeleteFunc(slices.Clone(leaving), func(id string) bool {
			return id == oldBinding.ID || id == e.RequestKey
		})
	}

	if err := e.revise(announcement, oldBinding); err != nil {
		return err
	}

	return e.prepareFinalVersion(leaving, newBinding)
}

// prepareFinalVersion makes the version that follows the grace period, and lacks the keys in leaving.
// If no key leaves, the rotation needs neither that version nor a grace period.
func (e *edit) prepareFinalVersion(leaving []string, prover did.Credential) error {
	if len(leaving) == 0 {
		return nil
	}

	final, err := e.doc.Revise(did.Revision{Remove: leaving}, prover)
	if err != nil {
		return err
	}

	e.Rotation.Final = string(final.JSON())

	return nil
}

// makeSuccessor makes a new DID with new keys, and the old DID's last document, which names
// the new DID and is proved by authority. The new DID inherits no distrusted recovery key.
func (e *edit) makeSuccessor(authority did.Credential, distrusted []did.Method) error {
	successor, err := e.doc.Succeed()
	if err != nil {
		return err
	}

	var removed []string
	for _, inherited := range successor.Document.RecoveryKeys() {
		if containsKey(distrusted, inherited.Key) {
			removed = append(removed, inherited.ID)
		}
	}

	if len(removed) > 0 {
		successor.Document, err = successor.Document.Revise(did.Revision{Remove: removed}, successor.Binding)
		if err != nil {
			return err
		}
	}

	id := successor.Document.ID()
	final, err := e.doc.Revise(did.Revision{Deactivate: true, Successor: id, After: e.displacedDate}, authority)
	if err != nil {
		return err
	}

	e.addKeys(successor.Request, successor.Binding)
	e.Rotation.To = id
	e.Rotation.NewKey = successor.Request.ID
	e.Rotation.Final = string(final.JSON())
	e.Rotation.Successor = &documentRecord{DID: id, Document: string(successor.Document.JSON())}

	return nil
}

// distrustedRecoveryKeys returns the recovery keys that must get no say over a successor.
//
// After a leak or a loss, someone else may have added recovery keys to the document. So only
// those in ownVersion, the last document that was made here, are trusted, and authority itself.
func (e *edit) distrustedRecoveryKeys(ownVersion *did.Document, authority did.Credential) []did.Method {
	afterLeakOrLoss := e.Rotation.Now || e.Rotation.Recovered
	if !afterLeakOrLoss {
		return nil
	}

	// A backup is expected to lack the owner's later recovery keys, so its version proves nothing.
	if e.Restored {
		return nil
	}

	var distrusted []did.Method
	for _, method := range e.doc.RecoveryKeys() {
		isOwn := e.before != nil && containsKey(ownVersion.RecoveryKeys(), method.Key)
		if !isOwn && method.ID != authority.ID {
			distrusted = append(distrusted, method)
		}
	}

	return distrusted
}
