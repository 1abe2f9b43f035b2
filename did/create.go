package did

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mr-tron/base58"
)

// A Template describes an identity for [Create].
type Template struct {
	// Location is where the document will be served, as [FromURL] takes it.
	Location string
	// Profile defaults to [E1]. A bare domain has no room for a fingerprint, so
	// there the profile only picks the keys and the DID method.
	Profile Profile
	// W3CProof writes the proof as eddsa-jcs-2022 prescribes. W3C libraries need
	// that form; the official SDKs, as of 0.9.2, refuse it.
	W3CProof bool
}

// An Identity is a document with the private keys behind it.
type Identity struct {
	Document *Document
	// Binding names the DID and proves the document.
	Binding Credential
	// Request signs requests. Under [K1] it is the binding key again.
	Request Credential
}

// A Credential is a private key and the DID URL that it is published under.
type Credential struct {
	ID  string
	Key *PrivateKey
}

// curve returns the curve of the profile's binding key.
func (p Profile) curve() Curve {
	if p == K1 {
		return Secp256k1
	}
	return Ed25519
}

// Create makes new keys and a proved document for them.
func Create(t Template) (*Identity, error) {
	if t.W3CProof && t.Profile == K1 {
		return nil, errors.New("a k1 proof has no W3C form")
	}
	place, err := FromURL(t.Location)
	if err != nil {
		return nil, err
	}
	return create(place, cmp.Or(t.Profile, E1), t.W3CProof)
}

func create(place DID, profile Profile, w3c bool) (*Identity, error) {
	binding, err := GenerateKey(profile.curve())
	if err != nil {
		return nil, err
	}
	id, err := newDID(place, profile, binding.public)
	if err != nil {
		return nil, err
	}
	identity := &Identity{Binding: Credential{id.s + "#key-1", binding}}
	identity.Request = identity.Binding
	if profile != K1 {
		if identity.Request, err = NewCredential(id, "request"); err != nil {
			return nil, err
		}
	}
	identity.Document, err = identity.describe(id, w3c && profile != K1)
	return identity, err
}

func newDID(id DID, profile Profile, binding PublicKey) (DID, error) {
	if id.fingerprint() != "" {
		return DID{}, fmt.Errorf("%w: the path already ends in a key fingerprint; leave that segment out", ErrSyntax)
	}
	switch profile {
	case Plain:
		return id, nil
	case Web:
		return Parse(webPrefix + strings.TrimPrefix(id.s, wbaPrefix))
	case E1, K1:
		if id.Segments() == nil {
			return id, nil
		}
		return Parse(fmt.Sprintf("%s:%s_%s", id, profile, binding.Thumbprint()))
	}
	return DID{}, fmt.Errorf("unknown profile %q: want e1, k1, plain or web", profile)
}

type documentJSON struct {
	Context        []string     `json:"@context"`
	ID             DID          `json:"id"`
	Methods        []methodJSON `json:"verificationMethod"`
	Authentication []string     `json:"authentication"`
	Assertion      []string     `json:"assertionMethod"`
	Proof          *proofJSON   `json:"proof,omitempty"`
}

type methodJSON struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Controller DID    `json:"controller"`
	Multibase  string `json:"publicKeyMultibase,omitempty"`
	JWK        jwk    `json:"publicKeyJwk,omitzero"`
}

// describe writes the document in the encodings that every SDK reads.
func (i *Identity) describe(id DID, w3c bool) (*Document, error) {
	doc := documentJSON{
		Context:   []string{"https://www.w3.org/ns/did/v1", integrityContext},
		ID:        id,
		Assertion: []string{i.Binding.ID},
	}
	if i.Binding.Key.public.curve == Secp256k1 {
		doc.Context = append(doc.Context, "https://w3id.org/security/suites/jws-2020/v1", "https://w3id.org/security/suites/secp256k1-2019/v1")
		doc.Methods = []methodJSON{{ID: i.Binding.ID, Type: "EcdsaSecp256k1VerificationKey2019", Controller: id, JWK: i.Binding.Key.public.jwk()}}
	} else {
		doc.Context = append(doc.Context, multikeyContext)
		doc.Methods = []methodJSON{multikey(id, i.Binding.Method()), multikey(id, i.Request.Method())}
	}
	for _, m := range doc.Methods {
		doc.Authentication = append(doc.Authentication, m.ID)
	}
	unproved, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	if doc.Proof, err = makeProof(asObject(unproved), i.Binding.ID, i.Binding.Key, time.Now(), w3c); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(doc, "", "  ")
	if err != nil {
		return nil, err
	}
	return ParseDocument(append(text, '\n'))
}

func multikey(controller DID, m Method) methodJSON {
	encoded := "z" + base58.Encode(append([]byte(ed25519Codec), m.Key.point...))
	return methodJSON{ID: m.ID, Type: "Multikey", Controller: controller, Multibase: encoded}
}
