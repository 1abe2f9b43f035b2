package did

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The JSON-LD contexts that a new document can name.
const (
	didContext       = "https://www.w3.org/ns/did/v1"
	integrityContext = "https://w3id.org/security/data-integrity/v2"
	multikeyContext  = "https://w3id.org/security/multikey/v1"
	jwsContext       = "https://w3id.org/security/suites/jws-2020/v1"
	secp256k1Context = "https://w3id.org/security/suites/secp256k1-2019/v1"
)

// A Template describes an identity for [Create].
type Template struct {
	// Location is where the document will be served, as [FromURL] takes it.
	Location string
	// Profile defaults to [E1]. A bare domain has no room for a fingerprint, so there the profile only
	// picks the keys and the DID method.
	Profile Profile
	// W3CProof writes the proof as eddsa-jcs-2022 prescribes, with an @context and a multibase value.
	// W3C libraries need that form. The official SDKs, as of 0.9.2, refuse it.
	W3CProof bool
}

// An Identity is a document with the private keys behind it.
type Identity struct {
	Document *Document
	// Binding names the DID and proves the document.
	Binding Credential
	// Request signs requests. Under [K1] it is the same as Binding.
	Request Credential
}

// A Credential is a private key, with the DID URL under which its public key is published.
type Credential struct {
	ID  string
	Key *PrivateKey
}

// NewCredential makes an Ed25519 key for id. Its fragment is the role followed by the start of the
// public key, so that a replacement never reuses an id.
func NewCredential(id DID, role string) (Credential, error) {
	key, err := GenerateKey(Ed25519)
	if err != nil {
		return Credential{}, err
	}

	keyID := fmt.Sprintf("%s#%s-%x", id, role, key.public.point[:4])

	return Credential{ID: keyID, Key: key}, nil
}

// Method returns the public half of c.
func (c Credential) Method() Method {
	return Method{ID: c.ID, Key: c.Key.public}
}

// Create makes new keys, and a proved document for them.
func Create(template Template) (*Identity, error) {
	if template.W3CProof && template.Profile == K1 {
		return nil, errors.New("a k1 proof has no W3C form")
	}

	stable, err := FromURL(template.Location)
	if err != nil {
		return nil, err
	}

	return create(stable, cmp.Or(template.Profile, E1), template.W3CProof)
}

// create makes an identity on a stable path, which is a did:wba with no fingerprint.
func create(stable DID, profile Profile, w3c bool) (*Identity, error) {
	bindingKey, err := GenerateKey(profile.curve())
	if err != nil {
		return nil, err
	}

	id, err := newDID(stable, profile, bindingKey.public)
	if err != nil {
		return nil, err
	}

	binding := Credential{ID: id.text + "#key-1", Key: bindingKey}

	// Only the key that a k1 DID names may sign requests.
	if profile == K1 {
		doc, err := newK1Document(id, binding.Method()).prove(binding, false)
		if err != nil {
			return nil, err
		}

		return &Identity{Document: doc, Binding: binding, Request: binding}, nil
	}

	request, err := NewCredential(id, "request")
	if err != nil {
		return nil, err
	}

	doc, err := newEd25519Document(id, binding.Method(), request.Method()).prove(binding, w3c)
	if err != nil {
		return nil, err
	}

	return &Identity{Document: doc, Binding: binding, Request: request}, nil
}

// newDID returns the DID that a profile and a binding key have on a stable path.
func newDID(stable DID, profile Profile, binding PublicKey) (DID, error) {
	if stable.hasFingerprint() {
		return DID{}, fmt.Errorf("%w: the path already ends in a key fingerprint; leave that segment out", ErrSyntax)
	}

	switch profile {
	case Plain:
		return stable, nil

	case Web:
		return Parse(webPrefix + strings.TrimPrefix(stable.text, wbaPrefix))

	case E1, K1:
		if stable.Segments() == nil {
			return stable, nil // a bare domain has no room for a fingerprint
		}

		return Parse(fmt.Sprintf("%s:%s_%s", stable, profile, binding.Thumbprint()))

	default:
		return DID{}, fmt.Errorf("unknown profile %q: want e1, k1, plain or web", profile)
	}
}

// A documentJSON is a new DID document. Its keys are written in the encodings that every SDK reads.
type documentJSON struct {
	Context        []string     `json:"@context"`
	ID             DID          `json:"id"`
	Methods        []methodJSON `json:"verificationMethod"`
	Authentication []string     `json:"authentication"`
	Assertion      []string     `json:"assertionMethod"`
	Proof          *proofJSON   `json:"proof,omitempty"`
}

// A methodJSON is a verification method, as this package writes it.
type methodJSON struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Controller DID    `json:"controller"`
	Multibase  string `json:"publicKeyMultibase,omitempty"`
	JWK        jwk    `json:"publicKeyJwk,omitzero"`
}

func newEd25519Document(id DID, binding, request Method) documentJSON {
	return documentJSON{
		Context:        []string{didContext, integrityContext, multikeyContext},
		ID:             id,
		Methods:        []methodJSON{multikey(id, binding), multikey(id, request)},
		Authentication: []string{binding.ID, request.ID},
		Assertion:      []string{binding.ID},
	}
}

func newK1Document(id DID, binding Method) documentJSON {
	method := methodJSON{
		ID:         binding.ID,
		Type:       "EcdsaSecp256k1VerificationKey2019",
		Controller: id,
		JWK:        binding.Key.jwk(),
	}

	return documentJSON{
		Context:        []string{didContext, integrityContext, jwsContext, secp256k1Context},
		ID:             id,
		Methods:        []methodJSON{method},
		Authentication: []string{binding.ID},
		Assertion:      []string{binding.ID},
	}
}

// multikey writes the method of an Ed25519 key.
func multikey(controller DID, method Method) methodJSON {
	prefixed := append([]byte(ed25519Codec), method.Key.point...)

	return methodJSON{ID: method.ID, Type: "Multikey", Controller: controller, Multibase: encodeMultibase(prefixed)}
}

// prove adds a proof, and then checks the result as any verifier would.
func (d documentJSON) prove(prover Credential, w3c bool) (*Document, error) {
	unproved, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}

	d.Proof, err = makeProof(asObject(unproved), prover, time.Now(), w3c)
	if err != nil {
		return nil, err
	}

	text, err := json.MarshalIndent(d, "", "  ")
	if err != nil {
		return nil, err
	}

	return ParseDocument(append(text, '\n'))
}
