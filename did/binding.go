package did

import (
	"errors"
	"fmt"
	"slices"
)

// checkBinding ties the document to the key in its DID, and narrows the
// authentication keys to those that the profile lets sign.
func (p *parser) checkBinding() error {
	switch {
	case p.doc.deactivated:
		p.doc.authentication = nil
		return p.checkDeactivated()
	case p.doc.id.Profile() == E1:
		return p.checkE1()
	case p.doc.id.Profile() == K1:
		return p.checkK1()
	}
	if p.inspecting && p.root.has("proof") {
		if _, err := p.prover(); err != nil {
			p.notef("%v (this kind of DID does not depend on its proof)", err)
		}
	}
	return nil
}

func (p *parser) checkE1() error {
	if !slices.ContainsFunc(p.doc.authentication, p.doc.id.names) {
		return fmt.Errorf("%w: no Ed25519 key under authentication has its fingerprint", ErrBinding)
	}
	prover, err := p.prover()
	if err != nil {
		return err
	}
	_, asserts := find(p.doc.assertion, prover.ID)
	_, authenticates := find(p.doc.authentication, prover.ID)
	switch {
	case !p.doc.id.names(prover):
		return fmt.Errorf("%w: it was not made by the key that the DID names", ErrProof)
	case asObject(p.root["proof"]).str("proofPurpose") != proofPurpose:
		return fmt.Errorf("%w: its proofPurpose is not %s", ErrProof, proofPurpose)
	case !asserts || !authenticates:
		return fmt.Errorf("%w: its key must be under both assertionMethod and authentication", ErrProof)
	}
	return nil
}

func (p *parser) checkK1() error {
	p.doc.authentication = slices.DeleteFunc(p.doc.authentication, func(m Method) bool {
		other := !p.doc.id.names(m)
		if other {
			p.notef("authentication: %.200q cannot be used: only the key that a k1 DID names may sign", m.ID)
		}
		return other
	})
	if len(p.doc.authentication) == 0 {
		return fmt.Errorf("%w: no secp256k1 key under authentication has its fingerprint", ErrBinding)
	}
	if !p.root.has("proof") {
		return nil
	}
	prover, err := p.prover()
	if err == nil && !p.doc.id.names(prover) {
		return fmt.Errorf("%w: it was not made by the key that the DID names", ErrProof)
	}
	return err
}

// checkDeactivated is lenient, because such a document admits nobody. It may be
// unproved, or proved by a recovery key that only an earlier copy lists.
func (p *parser) checkDeactivated() error {
	p.notef("the DID is deactivated, so none of its keys authenticates")
	if p.doc.id.fingerprint() == "" {
		return nil
	}
	if !slices.ContainsFunc(p.doc.methods, p.doc.id.names) {
		return fmt.Errorf("%w: no key has its fingerprint", ErrBinding)
	}
	if !p.root.has("proof") {
		return nil
	}
	if _, err := p.prover(); err != nil && !errors.Is(err, errUnknownProver) {
		return err
	}
	return nil
}

// names reports whether m holds the key whose fingerprint d ends in.
func (d DID) names(m Method) bool {
	return m.Key.curve == d.Profile().curve() && m.Key.Thumbprint() == d.fingerprint()
}

var errUnknownProver = errors.New("its verificationMethod is not a usable key of this document")

// prover verifies the document's proof and returns the method that made it.
func (p *parser) prover() (Method, error) {
	proof := asObject(p.root["proof"])
	switch {
	case !p.root.has("proof"):
		return Method{}, fmt.Errorf("%w: it is missing", ErrProof)
	case proof == nil:
		return Method{}, fmt.Errorf("%w: it must be a single object", ErrProof)
	}
	id := p.absolute(proof.str("verificationMethod"))
	key, ok := find(p.doc.methods, id)
	if !ok {
		return Method{}, fmt.Errorf("%w: %w", ErrProof, errUnknownProver)
	}
	if err := verifyProof(p.root, proof, key); err != nil {
		return Method{}, fmt.Errorf("%w: %w", ErrProof, err)
	}
	return Method{id, key}, nil
}
