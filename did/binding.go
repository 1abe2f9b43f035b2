package did

import (
	"errors"
	"fmt"
	"slices"
)

var (
	errUnknownProver = errors.New("its verificationMethod is not a usable key of this document")
	errWrongProver   = errors.New("it was not made by the key that the DID names")
)

// checkBinding ties the document to the key that its DID names. It also narrows the authentication keys
// to those that the profile allows to sign.
func (p *parser) checkBinding() error {
	if p.doc.deactivated {
		p.doc.authentication = nil
		return p.checkDeactivated()
	}

	switch p.doc.id.Profile() {
	case E1:
		return p.checkE1()
	case K1:
		return p.checkK1()
	default:
		p.noteBadOptionalProof()
		return nil
	}
}

// checkE1 demands a proof by the key that the DID names.
func (p *parser) checkE1() error {
	if !slices.ContainsFunc(p.doc.authentication, p.doc.id.namesKeyOf) {
		return fmt.Errorf("%w: no Ed25519 key under authentication has its fingerprint", ErrBinding)
	}

	prover, err := p.doc.verifyOwnProof(p.root)
	if err != nil {
		return err
	}
	if !p.doc.id.namesKeyOf(prover) {
		return badProof(errWrongProver)
	}

	if asObject(p.root["proof"]).str("proofPurpose") != purposeAssertion {
		return fmt.Errorf("%w: its proofPurpose is not %s", ErrProof, purposeAssertion)
	}

	_, asserts := findKey(p.doc.assertion, prover.ID)
	_, authenticates := findKey(p.doc.authentication, prover.ID)
	if !asserts || !authenticates {
		return fmt.Errorf("%w: its key must be under both assertionMethod and authentication", ErrProof)
	}

	return nil
}

// checkK1 lets only the key that the DID names sign requests. A k1 document needs no proof, so its host
// could have added any other key.
func (p *parser) checkK1() error {
	var bound []Method
	for _, method := range p.doc.authentication {
		if p.doc.id.namesKeyOf(method) {
			bound = append(bound, method)
		} else {
			p.notef("authentication: %.200q cannot be used: only the key that a k1 DID names may sign", method.ID)
		}
	}
	p.doc.authentication = bound

	if len(bound) == 0 {
		return fmt.Errorf("%w: no secp256k1 key under authentication has its fingerprint", ErrBinding)
	}

	if !p.root.has("proof") {
		return nil
	}

	prover, err := p.doc.verifyOwnProof(p.root)
	if err != nil {
		return err
	}
	if !p.doc.id.namesKeyOf(prover) {
		return badProof(errWrongProver)
	}

	return nil
}

// checkDeactivated is lenient, because a deactivated document admits nobody. It may have no proof, or a
// proof by a recovery key that only an earlier copy lists.
func (p *parser) checkDeactivated() error {
	p.notef("the DID is deactivated, so none of its keys authenticates")

	if !p.doc.id.hasFingerprint() {
		return nil
	}
	if !slices.ContainsFunc(p.doc.methods, p.doc.id.namesKeyOf) {
		return fmt.Errorf("%w: no key has its fingerprint", ErrBinding)
	}

	if !p.root.has("proof") {
		return nil
	}

	_, err := p.doc.verifyOwnProof(p.root)
	if errors.Is(err, errUnknownProver) {
		return nil
	}

	return err
}

// noteBadOptionalProof records a problem if the document of a DID with no fingerprint has a bad proof.
// Such a document stays valid.
func (p *parser) noteBadOptionalProof() {
	if !p.inspecting || !p.root.has("proof") {
		return
	}

	if _, err := p.doc.verifyOwnProof(p.root); err != nil {
		p.notef("%v (this kind of DID does not depend on its proof)", err)
	}
}

// namesKeyOf reports whether d ends in the fingerprint of the method's key.
func (d DID) namesKeyOf(method Method) bool {
	return method.Key.curve == d.Profile().curve() && method.Key.Thumbprint() == d.fingerprint()
}

// verifyOwnProof checks the proof in root, which holds d's members, against the keys that d itself
// lists. It returns the method that made the proof.
func (d *Document) verifyOwnProof(root object) (Method, error) {
	if !root.has("proof") {
		return Method{}, fmt.Errorf("%w: it is missing", ErrProof)
	}

	proof := asObject(root["proof"])
	if proof == nil {
		return Method{}, fmt.Errorf("%w: it must be a single object", ErrProof)
	}

	id := d.id.absolute(proof.str("verificationMethod"))
	key, ok := findKey(d.methods, id)
	if !ok {
		return Method{}, badProof(errUnknownProver)
	}

	if err := verifyProof(root, proof, key); err != nil {
		return Method{}, badProof(err)
	}

	return Method{ID: id, Key: key}, nil
}

// badProof wraps both [ErrProof] and its cause.
func badProof(cause error) error {
	return fmt.Errorf("%w: %w", ErrProof, cause)
}
