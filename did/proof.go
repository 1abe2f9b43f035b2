package did

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/mr-tron/base58"
)

const (
	dataIntegrity = "DataIntegrityProof"
	eddsaSuite    = "eddsa-jcs-2022"
	k1Suite       = "didwba-jcs-ecdsa-secp256k1-2025"
	oldK1Type     = "EcdsaSecp256k1Signature2019"
	proofPurpose  = "assertionMethod"
)

// verifyProof checks proof over the JSON of document as it was received.
func verifyProof(document, proof object, key PublicKey) error {
	var curve Curve
	switch kind, suite := proof.str("type"), proof.str("cryptosuite"); {
	case kind == dataIntegrity && suite == eddsaSuite:
		curve = Ed25519
	case kind == dataIntegrity && suite == k1Suite, kind == oldK1Type:
		curve = Secp256k1
	default:
		return fmt.Errorf("type %.60q with cryptosuite %.60q is not supported", kind, suite)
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

	// The SDKs write base64url where the suite prescribes multibase. One such
	// value in 64 starts with z, so the prefix cannot tell the two apart.
	value := proof.str("proofValue")
	if signature, err := decodeBase64URL(value); err == nil && key.Verify(message, signature) {
		return nil
	}
	signature, err := decodeMultibase(value)
	if err == nil && key.Verify(message, signature) {
		return nil
	}
	// Some signers hash the document's @context with the proof but do not write it there.
	if err == nil && curve == Ed25519 && !proof.has("@context") && document.has("@context") {
		implied := maps.Clone(proof)
		implied["@context"] = document["@context"]
		if message, err := proofMessage(document, implied); err == nil && key.Verify(message, signature) {
			return nil
		}
	}
	return errors.New("the signature does not match: the document was changed after it was proved")
}

// proofMessage returns the 64 bytes that every suite signs.
func proofMessage(document, proof object) ([]byte, error) {
	options, err := hashWithout(proof, "proofValue")
	if err != nil {
		return nil, err
	}
	body, err := hashWithout(document, "proof")
	return append(options, body...), err
}

func hashWithout(o object, member string) ([]byte, error) {
	o = maps.Clone(o)
	delete(o, member)
	text, err := canonical(o)
	if err != nil {
		return nil, fmt.Errorf("the JSON has no canonical form: %w", err)
	}
	sum := sha256.Sum256(text)
	return sum[:], nil
}

type proofJSON struct {
	Context     json.RawMessage `json:"@context,omitempty"`
	Type        string          `json:"type"`
	Cryptosuite string          `json:"cryptosuite"`
	Created     string          `json:"created"`
	Method      string          `json:"verificationMethod"`
	Purpose     string          `json:"proofPurpose"`
	Value       string          `json:"proofValue"`
}

func makeProof(document object, methodID string, key *PrivateKey, created time.Time, w3c bool) (*proofJSON, error) {
	proof := &proofJSON{
		Type:        dataIntegrity,
		Cryptosuite: eddsaSuite,
		Created:     created.UTC().Format(time.RFC3339),
		Method:      methodID,
		Purpose:     proofPurpose,
	}
	if key.public.curve == Secp256k1 {
		proof.Cryptosuite = k1Suite
	}
	encode := base64.RawURLEncoding.EncodeToString
	if w3c {
		proof.Context = document["@context"]
		encode = func(signature []byte) string { return "z" + base58.Encode(signature) }
	}
	options, err := json.Marshal(proof)
	if err != nil {
		return nil, err
	}
	message, err := proofMessage(document, asObject(options))
	if err != nil {
		return nil, err
	}
	signature, err := key.Sign(message)
	if err != nil {
		return nil, err
	}
	proof.Value = encode(signature)
	return proof, nil
}
