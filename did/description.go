package did

import (
	"crypto/sha256"
	"encoding/asn1"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"strings"
	"time"
)

// VerifyDescription checks that an ANP agent description is of d's DID, and that a key of d proved it.
// host is the HOST[:PORT] that served the description. The error wraps [ErrProof].
func (d *Document) VerifyDescription(description []byte, host string, now time.Time) error {
	if err := d.verifyDescription(description, host, now); err != nil {
		return badProof(err)
	}

	return nil
}

func (d *Document) verifyDescription(description []byte, host string, now time.Time) error {
	root, err := decodeStrict(description)
	if err != nil {
		return err
	}

	proof := asObject(root["proof"])
	if proof == nil {
		return errors.New("it must be a single object")
	}

	if describedDID(root) != d.id.text {
		return fmt.Errorf("the description is not of %s", d.id)
	}
	if d.deactivated {
		return errors.New("the DID is deactivated")
	}

	if err := checkProofDomain(proof, host); err != nil {
		return err
	}
	if hasExpired(proof, now) {
		return errors.New("it has expired")
	}

	key, err := d.descriptionKey(proof)
	if err != nil {
		return err
	}

	if verifyProof(root, proof, key) == nil || verifyOlderForms(root, proof, key) {
		return nil
	}

	return errors.New("the signature does not match the description")
}

// describedDID returns the DID that a description is of, from any member in which publishers put it.
func describedDID(root object) string {
	for _, name := range []string{"did", "ad:did", "identifier", "@id", "id"} {
		id := root.str(name)
		if strings.HasPrefix(id, "did:") {
			return id
		}
	}

	return ""
}

// checkProofDomain refuses a proof that was made only for hosts other than the one that served it.
func checkProofDomain(proof object, host string) error {
	if !proof.has("domain") {
		return nil
	}
	if !proof.has("challenge") {
		return errors.New("it has a domain but no challenge")
	}

	for _, domain := range asList(proof["domain"]) {
		if coversHost(asString(domain), host) {
			return nil
		}
	}

	return fmt.Errorf("it was made for %.100s, not for %s", proof["domain"], host)
}

// coversHost reports whether a proof's domain names host. A domain with no port stands for every port.
func coversHost(domain, host string) bool {
	domain = strings.TrimPrefix(domain, "https://")
	domain = strings.TrimSuffix(domain, "/")
	address := url.URL{Host: host}

	return strings.EqualFold(domain, host) || strings.EqualFold(domain, address.Hostname())
}

// hasExpired reports whether a proof's expiry has passed. An unreadable expiry counts as passed.
func hasExpired(proof object, now time.Time) bool {
	if !proof.has("expires") {
		return false
	}

	expires, err := time.Parse(time.RFC3339, proof.str("expires"))

	return err != nil || now.After(expires)
}

// descriptionKey returns the key that a description's proof names, if d lists it for the proof's purpose.
func (d *Document) descriptionKey(proof object) (PublicKey, error) {
	purpose := proof.str("proofPurpose")
	knownPurpose := purpose == purposeAssertion || purpose == purposeAuthentication

	// Older SDKs have no assertionMethod, and list their one key under authentication.
	methods := d.assertion
	if purpose == purposeAuthentication || len(methods) == 0 {
		methods = d.authentication
	}

	id := d.id.absolute(proof.str("verificationMethod"))
	key, listed := findKey(methods, id)
	if !listed || !knownPurpose {
		return PublicKey{}, fmt.Errorf("%.200q is not a key of the agent's DID for the purpose %.40q", id, purpose)
	}

	return key, nil
}

// verifyOlderForms tries the forms of proof that the specification and the SDKs use outside the two
// suites. The key alone picks the algorithm, whatever the proof's type says.
func verifyOlderForms(root, proof object, key PublicKey) bool {
	messages, err := olderMessages(root, proof, key.curve)
	if err != nil {
		return false
	}

	for _, decode := range []func(string) ([]byte, error){decodeBase64URL, decodeMultibase} {
		signature, err := decode(proof.str("proofValue"))
		if err != nil {
			continue
		}

		if key.curve != Ed25519 && len(signature) != signatureSize {
			signature = signatureFromDER(signature)
		}

		for _, message := range messages {
			if key.Verify(message, signature) {
				return true
			}
		}
	}

	return false
}

// olderMessages returns each message that an older form of proof may have signed. Every one of them
// covers the whole description, and all of the proof except its value.
func olderMessages(root, proof object, curve Curve) ([][]byte, error) {
	suiteMessage, err := proofMessage(root, proof)
	if err != nil {
		return nil, err
	}

	proofWithoutValue := maps.Clone(proof)
	delete(proofWithoutValue, "proofValue")

	whole := maps.Clone(root)
	whole["proof"], err = json.Marshal(proofWithoutValue)
	if err != nil {
		return nil, err
	}

	wholeText, err := canonical(whole)
	if err != nil {
		return nil, err
	}
	wholeHash := sha256.Sum256(wholeText)

	messages := [][]byte{suiteMessage, wholeHash[:]}

	// ECDSA hashes what it is given. The specification does not say whether it is given the text or
	// the text's hash, so both are accepted.
	if curve != Ed25519 {
		messages = append(messages, wholeText)
	}

	return messages, nil
}

// signatureFromDER converts an ECDSA signature to R ‖ S. It returns nil for a malformed one.
func signatureFromDER(der []byte) []byte {
	var pair struct{ R, S *big.Int }

	rest, err := asn1.Unmarshal(der, &pair)
	if err != nil || len(rest) > 0 {
		return nil
	}
	if !fitsScalar(pair.R) || !fitsScalar(pair.S) {
		return nil
	}

	return joinScalars(pair.R, pair.S)
}

// fitsScalar reports whether a number is positive and has at most 32 bytes.
func fitsScalar(number *big.Int) bool {
	return number.Sign() > 0 && number.BitLen() <= 8*scalarSize
}
