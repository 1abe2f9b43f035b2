package did

import (
	"fmt"
	"slices"
)

// BindingKey returns the key that speaks for the document. For an e1 or k1 DID, that is the key which the
// DID names. For other DIDs it is the key that proved the document or, without a good proof, the first
// authentication key.
func (d *Document) BindingKey() (Method, bool) {
	if d.id.hasFingerprint() {
		i := slices.IndexFunc(d.methods, d.id.namesKeyOf) // ParseDocument demands that there is one
		return d.methods[i], true
	}

	prover, err := d.verifyOwnProof(d.root())
	if err == nil {
		return prover, true
	}

	if len(d.authentication) == 0 {
		return Method{}, false
	}

	return d.authentication[0], true
}

// RecoveryKeys returns the keys under assertionMethod that sign no requests. Once the binding key is
// lost, one of them can name a successor. Take them from a copy that was trusted while the DID was
// active: a deactivated document has none.
func (d *Document) RecoveryKeys() []Method {
	if d.deactivated {
		return nil
	}

	binding, _ := d.BindingKey()

	return slices.DeleteFunc(slices.Clone(d.assertion), func(method Method) bool {
		return method.Key.Equal(binding.Key) || containsKey(d.authentication, method.Key)
	})
}

// Prover returns the DID URL of the key that the document's proof names, and whether there is a proof.
// That is only a claim: check it with [Document.VerifyProof].
func (d *Document) Prover() (id string, hasProof bool) {
	root := d.root()
	proof := asObject(root["proof"])

	return d.id.absolute(proof.str("verificationMethod")), root.has("proof")
}

// VerifyProof checks that key made the document's proof, for the purpose assertionMethod. Its error
// wraps [ErrProof].
func (d *Document) VerifyProof(key PublicKey) error {
	root := d.root()

	proof := asObject(root["proof"])
	if proof.str("proofPurpose") != purposeAssertion {
		return fmt.Errorf("%w: it is missing, or its proofPurpose is not %s", ErrProof, purposeAssertion)
	}

	if err := verifyProof(root, proof, key); err != nil {
		return badProof(err)
	}

	return nil
}
