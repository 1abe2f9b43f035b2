package a2a

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/lestrrat-go/jwx/v3/jwa"
	"github.com/lestrrat-go/jwx/v3/jws"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// ErrSignature is wrapped by the error for a card whose signature does not hold.
var ErrSignature = errors.New("bad card signature")

// maxSignatures bounds the DIDs that one card can make us resolve.
const maxSignatures = 4

// algorithms are the asymmetric ones, with the curve of a DID's key that goes with each.
var algorithms = map[string]did.Curve{
	"EdDSA": did.Ed25519, "Ed25519": did.Ed25519, "ES256": did.P256, "ES256K": did.Secp256k1,
	"ES384": "", "ES512": "", "RS256": "", "RS384": "", "RS512": "", "PS256": "", "PS384": "", "PS512": "",
}

// VerifyCard returns as much of a card as key has signed: use that in its place.
// The key is a [did.PublicKey], or what [crypto/x509.ParsePKIXPublicKey] returns.
func VerifyCard(card *Card, key crypto.PublicKey) (*Card, error) {
	faults := []error{}
	for _, entry := range signaturesOf(card.JSON) {
		s, err := readSignature(entry)
		if err == nil {
			var covered json.RawMessage
			if covered, err = s.verify(card.JSON, key); err == nil {
				return a2a.ReadCard(covered, nil), nil
			}
		}
		faults = append(faults, err)
	}
	if len(faults) == 0 {
		return nil, fmt.Errorf("%w: there is none", ErrSignature)
	}
	return nil, errors.Join(faults...)
}

func signaturesOf(card json.RawMessage) []a2a.Signature {
	all := document.Lenient[document.List[a2a.Signature]](document.Lenient[document.Object](card).Get("signatures"))
	return all[:min(len(all), maxSignatures)]
}

type signature struct {
	a2a.SignatureHeader
	protected string
	value     []byte
}

func readSignature(entry a2a.Signature) (s signature, err error) {
	s.protected = entry.Protected
	header, err := base64.RawURLEncoding.DecodeString(entry.Protected)
	if err != nil || json.Unmarshal(header, &s.SignatureHeader) != nil {
		return s, fmt.Errorf("%w: its protected header is not base64url JSON", ErrSignature)
	}
	if _, ok := algorithms[s.Algorithm]; !ok {
		return s, fmt.Errorf("%w: the algorithm %.20q is not accepted", ErrSignature, s.Algorithm)
	}
	if s.Critical != nil {
		return s, fmt.Errorf("%w: it has critical headers, and none is supported", ErrSignature)
	}
	if s.value, err = base64.RawURLEncoding.DecodeString(entry.Signature); err != nil || len(s.value) == 0 {
		return s, fmt.Errorf("%w: its value is not base64url", ErrSignature)
	}
	return s, nil
}

// verify returns the reading of the card that was signed.
func (s signature) verify(card json.RawMessage, key crypto.PublicKey) (json.RawMessage, error) {
	payloads, err := a2a.Payloads(card)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSignature, err)
	}
	for _, payload := range payloads {
		if s.holds(a2a.SigningInput(s.protected, payload), key) {
			return payload, nil
		}
	}
	return nil, fmt.Errorf("%w: the card was changed, or another key signed it", ErrSignature)
}

func (s signature) holds(input []byte, key crypto.PublicKey) bool {
	if key, ok := key.(did.PublicKey); ok {
		return key.Curve() == algorithms[s.Algorithm] && key.Verify(input, s.value)
	}
	algorithm, known := jwa.LookupSignatureAlgorithm(s.Algorithm)
	if algorithms[s.Algorithm] == did.Ed25519 {
		algorithm, known = jwa.EdDSA(), true
	}
	verifier, err := jws.VerifierFor(algorithm)
	return known && err == nil && verifier.Verify(key, input, s.value) == nil
}

// A proof is what a card's signatures show, with no key from the caller.
type proof struct {
	state  client.Proof
	signer did.DID
	// covered is the part of the card that a valid signature covers.
	covered json.RawMessage
	err     error
}

// prove returns the first valid signature, or else the worst. A key that the signer
// points to with jku proves nothing, so it is not fetched.
func prove(ctx context.Context, r client.Resolver, card json.RawMessage) proof {
	worst := proof{state: client.ProofAbsent}
	for _, entry := range signaturesOf(card) {
		p := proveOne(ctx, r, card, entry)
		if p.state == client.ProofValid {
			return p
		} else if worst.state != client.ProofInvalid && (p.err != nil || worst.err == nil) {
			worst = p
		}
	}
	return worst
}

func proveOne(ctx context.Context, r client.Resolver, card json.RawMessage, entry a2a.Signature) proof {
	s, err := readSignature(entry)
	if err != nil {
		return proof{state: client.ProofInvalid, err: err}
	}
	name, _, _ := strings.Cut(s.KeyID, "#")
	id, err := did.Parse(name)
	if err != nil {
		return proof{state: client.ProofUnchecked}
	}
	doc, err := r.Resolve(ctx, id)
	if err != nil {
		return proof{state: client.ProofUnchecked, signer: id, err: fmt.Errorf("its signer could not be resolved: %w", err)}
	}
	p := proof{state: client.ProofInvalid, signer: id}
	key, listed := doc.AssertionKey(s.KeyID)
	switch {
	case doc.ID() != id || doc.Deactivated():
		p.err = fmt.Errorf("%w: %s is no longer in force", ErrSignature, id)
	case !listed:
		p.err = fmt.Errorf("%w: %.200q is not listed under assertionMethod", ErrSignature, s.KeyID)
	default:
		if p.covered, p.err = s.verify(card, key); p.err == nil {
			p.state = client.ProofValid
		}
	}
	return p
}

// notes warns of a good signature that does not speak for the card's own host.
func (p proof) notes(from *url.URL) []string {
	if p.state == client.ProofValid && !slices.Contains([]string{p.signer.Host(), p.signer.Host() + ":443"}, strings.ToLower(from.Host)) {
		return []string{fmt.Sprintf("the card is signed by a DID of %s, not of %s", p.signer.Host(), from.Host)}
	}
	return nil
}
