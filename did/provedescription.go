package did

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A descriptionProofJSON is the proof of an agent description, as this package writes it.
type descriptionProofJSON struct {
	Challenge   string `json:"challenge,omitempty"`
	Created     string `json:"created"`
	Cryptosuite string `json:"cryptosuite,omitempty"`
	Domain      string `json:"domain,omitempty"`
	Purpose     string `json:"proofPurpose"`
	Value       string `json:"proofValue"`
	Type        string `json:"type"`
	Method      string `json:"verificationMethod"`
}

// ProveDescription returns an ANP agent description of c's DID with a proof added, in the form that the
// official SDKs verify. If host is not empty, the proof holds only for a copy that is served there. c
// should be an [Identity.Binding].
//
// The same key and suite prove DID documents, so a description must never be able to pass as one.
// ProveDescription therefore accepts only the members that the specification gives a description, and
// those that start with "x-".
func (c Credential) ProveDescription(description []byte, host string, created time.Time) ([]byte, error) {
	root, err := c.readOwnDescription(description)
	if err != nil {
		return nil, fmt.Errorf("not an agent description to prove: %w", err)
	}

	proof := c.newDescriptionProof(host, created)

	signature, err := signProof(root, proof, c.Key)
	if err != nil {
		return nil, err
	}
	proof.Value = base64.RawURLEncoding.EncodeToString(signature)

	proofText, err := json.Marshal(proof)
	if err != nil {
		return nil, err
	}

	// The proof goes before the closing brace, so that the rest stays as its author wrote it.
	closingBrace := bytes.LastIndexByte(description, '}')
	unclosed := bytes.TrimSpace(description[:closingBrace])

	return slices.Concat(unclosed, []byte(`,"proof":`), proofText, []byte("}")), nil
}

// newDescriptionProof returns a proof that lacks only its value.
func (c Credential) newDescriptionProof(host string, created time.Time) descriptionProofJSON {
	proof := descriptionProofJSON{
		Type:    typeDataIntegrity,
		Created: created.UTC().Format(time.RFC3339),
		Method:  c.ID,
		Purpose: purposeAssertion,
	}

	switch c.Key.public.curve {
	case Ed25519:
		proof.Cryptosuite = suiteEd25519
	case Secp256k1:
		proof.Cryptosuite = suiteK1
	case P256:
		proof.Type = typeOldP256
	}

	if host != "" {
		proof.Domain = host
		proof.Challenge = rand.Text()
	}

	return proof
}

// readOwnDescription decodes an agent description of c's DID, and refuses any other JSON.
func (c Credential) readOwnDescription(description []byte) (object, error) {
	root, err := decodeStrict(description)
	if err != nil {
		return nil, err
	}

	for _, name := range slices.Sorted(maps.Keys(root)) {
		if !isDescriptionMember(name) {
			return nil, fmt.Errorf("it has the member %.60q", name)
		}
	}

	if root.str("type") != "AgentDescription" && root.str("@type") != "ad:AgentDescription" {
		return nil, errors.New("its type is not AgentDescription")
	}
	if root.has("@id") && !strings.HasPrefix(root.str("@id"), "http") {
		return nil, errors.New(`its "@id" is not an http or https URL`)
	}

	ownDID, _, _ := strings.Cut(c.ID, "#")
	if ownDID == "" || root.str("did") != ownDID {
		return nil, fmt.Errorf(`its "did" is not %s`, ownDID)
	}

	return root, nil
}

// isDescriptionMember reports whether an agent description may have a member. "Infomations" is how the
// specification spells that member.
func isDescriptionMember(name string) bool {
	specified := []string{
		"@context", "@type", "@id", "type", "url", "protocolType", "protocolVersion", "name", "did", "handle",
		"owner", "description", "version", "created", "modified", "securityDefinitions", "security",
		"interfaces", "servers", "Infomations", "Informations", "products", "services", "domainEntity",
	}

	return slices.Contains(specified, strings.TrimPrefix(name, "ad:")) || strings.HasPrefix(name, "x-")
}
