package did

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"time"
)

// VerifyDescription checks that d's DID proved an ANP agent description of itself.
// host is the HOST[:PORT] that served it. Its error wraps [ErrProof].
func (d *Document) VerifyDescription(description []byte, host string, now time.Time) error {
	if err := d.verifyDescription(description, host, now); err != nil {
		return fmt.Errorf("%w: %w", ErrProof, err)
	}
	return nil
}

func (d *Document) verifyDescription(description []byte, host string, now time.Time) error {
	root, err := decodeStrict(description)
	if err != nil {
		return err
	}
	proof := asObject(root["proof"])
	expires, _ := time.Parse(time.RFC3339, proof.str("expires")) // one that cannot be read has passed
	switch {
	case proof == nil:
		return errors.New("it must be a single object")
	case describedDID(root) != d.id.s:
		return fmt.Errorf("the description is not of %s", d.id)
	case d.deactivated:
		return errors.New("the DID is deactivated")
	case proof.has("domain") && !proof.has("challenge"):
		return errors.New("it has a domain but no challenge")
	case proof.has("domain") && !slices.ContainsFunc(asList(proof["domain"]), func(domain json.RawMessage) bool { return coversHost(asString(domain), host) }):
		return fmt.Errorf("it was made for %.100s, not for %s", proof["domain"], host)
	case proof.has("expires") && now.After(expires):
		return errors.New("it has expired")
	}
	// Older SDKs list their one key under authentication alone.
	keys, purpose := d.assertion, proof.str("proofPurpose")
	if purpose == "authentication" || len(keys) == 0 {
		keys = d.authentication
	}
	id := (&parser{doc: *d}).absolute(proof.str("verificationMethod"))
	key, ok := find(keys, id)
	if !ok || purpose != proofPurpose && purpose != "authentication" {
		return fmt.Errorf("%.200q is not a key of the agent's DID for the purpose %.40q", id, purpose)
	}
	if verifyProof(root, proof, key) != nil && !verifyOlderForms(root, proof, key) {
		return errors.New("the signature does not match the description")
	}
	return nil
}

func describedDID(root object) string {
	for _, name := range []string{"did", "ad:did", "identifier", "@id", "id"} {
		if id := root.str(name); strings.HasPrefix(id, "did:") {
			return id
		}
	}
	return ""
}

// coversHost lets a domain with no port stand for every port.
func coversHost(domain, host string) bool {
	domain = strings.TrimSuffix(strings.TrimPrefix(domain, "https://"), "/")
	return strings.EqualFold(domain, host) || strings.EqualFold(domain, (&url.URL{Host: host}).Hostname())
}

// verifyOlderForms tries what the specification and the SDKs sign outside the two
// suites. Each form covers the whole description with the proof's options, and the
// key alone picks the algorithm.
func verifyOlderForms(root, proof object, key PublicKey) bool {
	twoHashes, err := proofMessage(root, proof)
	options, whole := maps.Clone(proof), maps.Clone(root)
	delete(options, "proofValue")
	whole["proof"], _ = json.Marshal(options) // its parts are JSON
	text, errText := canonical(whole)
	if err != nil || errText != nil {
		return false
	}
	hash := sha256.Sum256(text)
	messages := [][]byte{twoHashes, hash[:]}
	if key.curve != Ed25519 { // the specification leaves open whether ECDSA hashes the hash
		messages = append(messages, text)
	}
	for _, decode := range []func(string) ([]byte, error){decodeBase64URL, decodeMultibase} {
		signature, err := decode(proof.str("proofValue"))
		if key.curve != Ed25519 && len(signature) != signatureSize {
			signature = fromDER(signature)
		}
		if err == nil && slices.ContainsFunc(messages, func(message []byte) bool { return key.Verify(message, signature) }) {
			return true
		}
	}
	return false
}

// fromDER returns an ECDSA signature as R‖S, or nil.
func fromDER(der []byte) []byte {
	var pair struct{ R, S *big.Int }
	if rest, err := asn1.Unmarshal(der, &pair); err != nil || len(rest) > 0 ||
		min(pair.R.Sign(), pair.S.Sign()) <= 0 || max(pair.R.BitLen(), pair.S.BitLen()) > 8*scalarSize {
		return nil
	}
	return append(pair.R.FillBytes(make([]byte, scalarSize)), pair.S.FillBytes(make([]byte, scalarSize))...)
}

// ProveDescription returns an ANP agent description of c's DID with a proof added,
// in the form that the official SDKs verify. With a host, the proof holds only for a
// copy served there. c should be an [Identity.Binding].
//
// The same key and suite prove DID documents, so it refuses any member that the
// specification does not give a description, other than one that starts with "x-".
func (c Credential) ProveDescription(description []byte, host string, created time.Time) ([]byte, error) {
	root, err := decodeStrict(description)
	if err == nil {
		err = c.checkDescription(root)
	}
	if err != nil {
		return nil, fmt.Errorf("not an agent description to prove: %w", err)
	}
	proof := map[string]string{
		"type": dataIntegrity, "created": created.UTC().Format(time.RFC3339), "verificationMethod": c.ID, "proofPurpose": proofPurpose,
	}
	switch c.Key.public.curve {
	case Ed25519:
		proof["cryptosuite"] = eddsaSuite
	case Secp256k1:
		proof["cryptosuite"] = k1Suite
	case P256:
		proof["type"] = "EcdsaSecp256r1Signature2019"
	}
	if host != "" {
		proof["domain"], proof["challenge"] = host, rand.Text()
	}
	options, _ := json.Marshal(proof) // strings cannot fail
	message, err := proofMessage(root, asObject(options))
	if err != nil {
		return nil, err
	}
	signature, err := c.Key.Sign(message)
	if err != nil {
		return nil, err
	}
	proof["proofValue"] = base64.RawURLEncoding.EncodeToString(signature)
	options, _ = json.Marshal(proof)
	members := bytes.TrimSpace(description[:bytes.LastIndexByte(description, '}')])
	return slices.Concat(members, []byte(`,"proof":`), options, []byte("}")), nil
}

func (c Credential) checkDescription(root object) error {
	known := []string{
		"@context", "@type", "@id", "type", "url", "protocolType", "protocolVersion", "name", "did", "handle", "owner",
		"description", "version", "created", "modified", "securityDefinitions", "security", "interfaces", "servers",
		"Infomations", "Informations", "products", "services", "domainEntity",
	}
	for _, name := range slices.Sorted(maps.Keys(root)) {
		if !slices.Contains(known, strings.TrimPrefix(name, "ad:")) && !strings.HasPrefix(name, "x-") {
			return fmt.Errorf("it has the member %.60q", name)
		}
	}
	switch own, _, _ := strings.Cut(c.ID, "#"); {
	case root.str("type") != "AgentDescription" && root.str("@type") != "ad:AgentDescription":
		return errors.New("its type is not AgentDescription")
	case root.has("@id") && !strings.HasPrefix(root.str("@id"), "http"):
		return errors.New(`its "@id" is not an http or https URL`)
	case own == "" || root.str("did") != own:
		return fmt.Errorf(`its "did" is not %s`, own)
	}
	return nil
}
