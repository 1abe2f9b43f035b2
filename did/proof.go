package did

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
)

// The values of a proof's type, cryptosuite and proofPurpose.
const (
	typeDataIntegrity = "DataIntegrityProof"
	typeOldK1         = "EcdsaSecp256k1Signature2019"
	typeOldP256       = "EcdsaSecp256r1Signature2019"

	suiteEd25519 = "eddsa-jcs-2022"
	suiteK1      = "didwba-jcs-ecdsa-secp256k1-2025"

	purposeAssertion      = "assertionMethod"
	purposeAuthentication = "authentication"
)

var errSignatureMismatch = errors.New("the signature does not match: the document was changed after it was proved")

// verifyProof checks that key made proof over the JSON of document, as that was received.
func verifyProof(document, proof object, key PublicKey) error {
	curve, err := curveOfProof(proof)
	if err != nil {
		return err
	}
	if key.curve != curve {
		return fmt.Errorf("its suite needs a key of type %s, not %s", curve, key.curve)
	}

	if proof.has("@context") && !sameJSON(proof["@context"], document["@context"]) {
		return errors.New("its @context differs from the document's")
	}

	message, err := proofMessage(document, proof)
	if err != nil {
		return err
	}

	// The SDKs write base64url where the suite prescribes multibase. One base64url value in 64 starts
	// with the multibase prefix too, so both encodings are tried.
	value := proof.str("proofValue")

	signature, err := decodeBase64URL(value)
	if err == nil && key.Verify(message, signature) {
		return nil
	}

	signature, err = decodeMultibase(value)
	if err != nil {
		return errSignatureMismatch
	}
	if key.Verify(message, signature) || verifyWithImpliedContext(document, proof, key, signature) {
		return nil
	}

	return errSignatureMismatch
}

// curveOfProof returns the curve that a proof's type and cryptosuite demand.
func curveOfProof(proof object) (Curve, error) {
	proofType := proof.str("type")
	suite := proof.str("cryptosuite")

	switch {
	case proofType == typeDataIntegrity && suite == suiteEd25519:
		return Ed25519, nil
	case proofType == typeDataIntegrity && suite == suiteK1:
		return Secp256k1, nil
	case proofType == typeOldK1:
		return Secp256k1, nil
	default:
		return "", fmt.Errorf("type %.60q with cryptosuite %.60q is not supported", proofType, suite)
	}
}

// verifyWithImpliedContext checks the signature as if the proof had the document's @context. Some
// Ed25519 signers hash that member with the proof, but do not write it there.
func verifyWithImpliedContext(document, proof object, key PublicKey, signature []byte) bool {
	if key.curve != Ed25519 || proof.has("@context") || !document.has("@context") {
		return false
	}

	withContext := maps.Clone(proof)
	withContext["@context"] = document["@context"]

	message, err := proofMessage(document, withContext)

	return err == nil && key.Verify(message, signature)
}

// proofMessage returns the 64 bytes that every suite signs: the hash of the proof without its value, and
// then the hash of the document without its proof.
func proofMessage(document, proof object) ([]byte, error) {
	proofHash, err := hashWithout(proof, "proofValue")
	if err != nil {
		return nil, err
	}

	documentHash, err := hashWithout(document, "proof")
	if err != nil {
		return nil, err
	}

	return append(proofHash, documentHash...), nil
}

// hashWithout returns the SHA-256 of an object's canonical form, with one member left out.
func hashWithout(members object, omitted string) ([]byte, error) {
	members = maps.Clone(members)
	delete(members, omitted)

	text, err := canonical(members)
	if err != nil {
		return nil, fmt.Errorf("the JSON has no canonical form: %w", err)
	}

	sum := sha256.Sum256(text)

	return sum[:], nil
}

// A proofJSON is the proof of a DID document, as this package writes it.
type proofJSON struct {
	Context     json.RawMessage `json:"@context,omitempty"`
	Type        string          `json:"type"`
	Cryptosuite string          `json:"cryptosuite"`
	Created     string          `json:"created"`
	Method      string          `json:"verificationMethod"`
	Purpose     string          `json:"proofPurpose"`
	Value       string          `json:"proofValue"`
}

// makeProof proves a DID document. With w3c, the proof has the form that [Template.W3CProof] describes.
func makeProof(document object, prover Credential, created time.Time, w3c bool) (*proofJSON, error) {
	proof := &proofJSON{
		Type:        typeDataIntegrity,
		Cryptosuite: suiteEd25519,
		Created:     created.UTC().Format(time.RFC3339),
		Method:      prover.ID,
		Purpose:     purposeAssertion,
	}

	if prover.Key.public.curve == Secp256k1 {
		proof.Cryptosuite = suiteK1
	}
	if w3c {
		proof.Context = document["@context"]
	}

	signature, err := signProof(document, proof, prover.Key)
	if err != nil {
		return nil, err
	}

	if w3c {
		proof.Value = encodeMultibase(signature)
	} else {
		proof.Value = base64.RawURLEncoding.EncodeToString(signature)
	}

	return proof, nil
}

// signProof signs a document together with a proof that has no value yet.
func signProof(document object, proof any, key *PrivateKey) ([]byte, error) {
	proofText, err := json.Marshal(proof)
	if err != nil {
		return nil, err
	}

	message, err := proofMessage(document, asObject(proofText))
	if err != nil {
		return nil, err
	}

	return key.Sign(message)
}
