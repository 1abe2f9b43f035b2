package did

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// BindingKey returns the key that speaks for the document: the one that an e1 or
// k1 DID names. For other DIDs it is the key that proved the document, or with no
// good proof the first authentication key.
func (d *Document) BindingKey() (Method, bool) {
	if d.id.fingerprint() != "" {
		return d.methods[slices.IndexFunc(d.methods, d.id.names)], true // parsing demands one
	}
	p := parser{root: asObject(d.text), doc: *d}
	if prover, err := p.prover(); err == nil {
		return prover, true
	}
	if len(d.authentication) == 0 {
		return Method{}, false
	}
	return d.authentication[0], true
}

// RecoveryKeys returns the keys under assertionMethod that sign no requests. Once
// the binding key is lost, one of them can name a successor. Take them from a
// copy that was trusted while the DID was active.
func (d *Document) RecoveryKeys() []Method {
	if d.deactivated {
		return nil
	}
	binding, _ := d.BindingKey()
	return slices.DeleteFunc(slices.Clone(d.assertion), func(m Method) bool {
		return m.Key.Equal(binding.Key) || slices.ContainsFunc(d.authentication, func(a Method) bool { return a.Key.Equal(m.Key) })
	})
}

// Prover returns the DID URL that the document's proof names as its key, and
// whether there is a proof. It is a claim: see [Document.VerifyProof].
func (d *Document) Prover() (id string, proved bool) {
	p := parser{root: asObject(d.text), doc: *d}
	return p.absolute(asObject(p.root["proof"]).str("verificationMethod")), p.root.has("proof")
}

// VerifyProof checks that key made the document's proof, as an assertion. Its error wraps [ErrProof].
func (d *Document) VerifyProof(key PublicKey) error {
	root := asObject(d.text)
	proof := asObject(root["proof"])
	if proof.str("proofPurpose") != proofPurpose {
		return fmt.Errorf("%w: it is missing, or its proofPurpose is not %s", ErrProof, proofPurpose)
	}
	if err := verifyProof(root, proof, key); err != nil {
		return fmt.Errorf("%w: %w", ErrProof, err)
	}
	return nil
}

// AlsoKnownAs returns the other names that the document claims.
func (d *Document) AlsoKnownAs() (names []string) {
	for _, entry := range asList(asObject(d.text)["alsoKnownAs"]) {
		if name := asString(entry); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Digest names this version of the document. Documents that are [Document.Equal] share it.
func (d *Document) Digest() string {
	text, err := canonical(asObject(d.text))
	if err != nil { // as with a number that no double holds
		text = d.text
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
