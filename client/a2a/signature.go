package a2a

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/cardsig"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/jose"
	"github.com/didwba/didwba/protocol/a2a"
)

// ErrSignature is wrapped by the error for a card whose signature is not valid.
var ErrSignature = errors.New("bad card signature")

// maxSignatures bounds the signatures of one card that are checked, and so the DIDs that are resolved.
const maxSignatures = 4

// acceptedAlgorithms holds the asymmetric JWS algorithms, each with the curve that the key of a DID
// must have for it. An algorithm with no curve works only with a key that is given to [VerifyCard].
var acceptedAlgorithms = map[string]did.Curve{
	"EdDSA":   did.Ed25519,
	"Ed25519": did.Ed25519,
	"ES256":   did.P256,
	"ES256K":  did.Secp256k1,
	"ES384":   "",
	"ES512":   "",
	"RS256":   "",
	"RS384":   "",
	"RS512":   "",
	"PS256":   "",
	"PS384":   "",
	"PS512":   "",
}

// VerifyCard checks that key has signed a card, and returns the part of the card that the signature
// covers. Use the result in place of the card.
//
// The key is a [did.PublicKey], or what [crypto/x509.ParsePKIXPublicKey] returns.
func VerifyCard(card *a2a.Card, key crypto.PublicKey) (*a2a.Card, error) {
	entries := signaturesOf(card.JSON)
	if len(entries) == 0 {
		return nil, fmt.Errorf("%w: there is none", ErrSignature)
	}

	var failures []error
	for _, entry := range entries {
		parsed, err := parseSignature(entry)
		if err != nil {
			failures = append(failures, err)
			continue
		}

		covered, err := parsed.verify(card.JSON, key)
		if err != nil {
			failures = append(failures, err)
			continue
		}

		return a2a.ReadCard(covered, nil), nil
	}

	return nil, errors.Join(failures...)
}

// signaturesOf returns the first [maxSignatures] signatures of a card.
func signaturesOf(card json.RawMessage) []cardsig.Signature {
	members := document.Lenient[document.Object](card)
	entries := document.Lenient[document.List[cardsig.Signature]](members.Get("signatures"))

	return entries[:min(len(entries), maxSignatures)]
}

// A signature is a decoded entry of a card's "signatures".
type signature struct {
	header cardsig.Header
	// protected is the header as it was written, which is the form that is signed.
	protected string
	value     []byte
}

func parseSignature(entry cardsig.Signature) (*signature, error) {
	var header cardsig.Header
	headerJSON, err := base64.RawURLEncoding.DecodeString(entry.Protected)
	if err != nil || json.Unmarshal(headerJSON, &header) != nil {
		return nil, fmt.Errorf("%w: its protected header is not base64url JSON", ErrSignature)
	}

	if _, ok := acceptedAlgorithms[header.Algorithm]; !ok {
		return nil, fmt.Errorf("%w: the algorithm %.20q is not accepted", ErrSignature, header.Algorithm)
	}
	if header.Critical != nil {
		return nil, fmt.Errorf("%w: it has critical headers, and none is supported", ErrSignature)
	}

	value, err := base64.RawURLEncoding.DecodeString(entry.Signature)
	if err != nil || len(value) == 0 {
		return nil, fmt.Errorf("%w: its value is not base64url", ErrSignature)
	}

	return &signature{header: header, protected: entry.Protected, value: value}, nil
}

// verify returns the canonical form of the card that key has signed.
func (s *signature) verify(card json.RawMessage, key crypto.PublicKey) (json.RawMessage, error) {
	payloads, err := cardsig.Payloads(card)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSignature, err)
	}

	for _, payload := range payloads {
		if s.signs(payload, key) {
			return payload, nil
		}
	}
	return nil, fmt.Errorf("%w: the card was changed, or another key signed it", ErrSignature)
}

// signs reports whether s is the signature of key over payload.
func (s *signature) signs(payload []byte, key crypto.PublicKey) bool {
	input := cardsig.SigningInput(s.protected, payload)

	if didKey, ok := key.(did.PublicKey); ok {
		fitsAlgorithm := didKey.Curve() == acceptedAlgorithms[s.header.Algorithm]
		return fitsAlgorithm && didKey.Verify(input, s.value)
	}
	return jose.VerifySignature(s.header.Algorithm, key, input, s.value) == nil
}

// A cardProof is what a card's signatures show when their keys are looked up by DID.
type cardProof struct {
	state  client.Proof
	signer did.DID
	// covered is the part of the card that a valid signature covers.
	covered json.RawMessage
	// err says why the signature is invalid, or could not be checked.
	err error
}

// checkSignatures returns the proof of the first valid signature. If there is none, it returns the worst
// proof. From the worst down, these are: an invalid signature, a signer who could not be resolved, a key
// id that is no DID, and no signature.
func checkSignatures(ctx context.Context, resolver client.Resolver, card json.RawMessage) cardProof {
	worst := cardProof{state: client.ProofAbsent}

	for _, entry := range signaturesOf(card) {
		proof := checkSignature(ctx, resolver, card, entry)
		if proof.state == client.ProofValid {
			return proof
		}

		// The first invalid signature is kept, and no error gives way to a proof that has none.
		if worst.state == client.ProofInvalid || (worst.err != nil && proof.err == nil) {
			continue
		}
		worst = proof
	}
	return worst
}

// checkSignature checks a signature whose key id is a DID URL. Any other signature stays unchecked: a
// key that the signer points to with "jku" would prove nothing, so it is not fetched.
func checkSignature(
	ctx context.Context, resolver client.Resolver, card json.RawMessage, entry cardsig.Signature,
) cardProof {
	parsed, err := parseSignature(entry)
	if err != nil {
		return cardProof{state: client.ProofInvalid, err: err}
	}

	didOfKey, _, _ := strings.Cut(parsed.header.KeyID, "#")
	signer, err := did.Parse(didOfKey)
	if err != nil {
		return cardProof{state: client.ProofUnchecked}
	}

	signerDoc, err := resolver.Resolve(ctx, signer)
	if err != nil {
		err = fmt.Errorf("its signer could not be resolved: %w", err)
		return cardProof{state: client.ProofUnchecked, signer: signer, err: err}
	}

	covered, err := parsed.verifyByDID(card, signer, signerDoc)
	if err != nil {
		return cardProof{state: client.ProofInvalid, signer: signer, err: err}
	}
	return cardProof{state: client.ProofValid, signer: signer, covered: covered}
}

// verifyByDID calls [signature.verify] with the key that the signature names. The signer's document must
// be in force, and list that key under assertionMethod.
func (s *signature) verifyByDID(card json.RawMessage, signer did.DID, doc *did.Document) (json.RawMessage, error) {
	if doc.ID() != signer || doc.Deactivated() {
		return nil, fmt.Errorf("%w: %s is no longer in force", ErrSignature, signer)
	}

	key, ok := doc.AssertionKey(s.header.KeyID)
	if !ok {
		return nil, fmt.Errorf("%w: %.200q is not listed under assertionMethod", ErrSignature, s.header.KeyID)
	}

	return s.verify(card, key)
}

// notes warns of a valid signature whose DID belongs to another host than the one that served the card.
func (p cardProof) notes(cardURL *url.URL) []string {
	if p.state != client.ProofValid {
		return nil
	}

	signerHost := p.signer.Host()
	cardHost := strings.ToLower(cardURL.Host)
	if cardHost == signerHost || cardHost == signerHost+":443" {
		return nil
	}
	return []string{fmt.Sprintf("the card is signed by a DID of %s, not of %s", signerHost, cardURL.Host)}
}
