package daemon

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/cardsig"
	"github.com/didwba/didwba/internal/document"
)

// The binding key also signs an agent's descriptions. Each handler here signs one kind of
// description and refuses any other document, so that no client gets a signature for another use.

// A description is a client's document, ready to be signed.
type description struct {
	// members are the document's, without any earlier proof or signatures.
	members document.Object
	id      did.DID
	binding did.Credential
}

// handleSignDescription adds the identity's DID and a proof to an ANP agent description.
func (d *Daemon) handleSignDescription(call *apiCall, message api.Describe) (api.DescribeReply, error) {
	unsigned, err := d.prepareDescription(call, message)
	if err != nil {
		return api.DescribeReply{}, err
	}

	members := unsigned.members
	if members.Get("did") == nil {
		members = append(members, document.Member{Name: "did", Value: document.Quote(unsigned.id.String())})
	}

	text, _ := members.MarshalJSON() // The members were parsed from JSON.
	signed, err := unsigned.binding.ProveDescription(text, message.Host, time.Now())
	if err != nil {
		return api.DescribeReply{}, badRequest(err)
	}

	return api.DescribeReply{Document: string(signed)}, nil
}

// handleSignCard adds the identity's signatures to an A2A agent card.
func (d *Daemon) handleSignCard(call *apiCall, message api.Describe) (api.DescribeReply, error) {
	unsigned, err := d.prepareDescription(call, message)
	if err != nil {
		return api.DescribeReply{}, err
	}

	signed, err := signCard(unsigned.members, unsigned.binding)
	if err != nil {
		return api.DescribeReply{}, badRequest(err)
	}

	return api.DescribeReply{Document: string(signed)}, nil
}

// prepareDescription loads the binding key, parses the document, and names the document in the call's event.
func (d *Daemon) prepareDescription(call *apiCall, message api.Describe) (description, error) {
	identity, err := d.beginEdit(call, message.Identity) // The edit is only read, and never saved.
	if err != nil {
		return description{}, err
	}

	binding, err := identity.loadBindingKey()
	if err != nil {
		return description{}, err
	}

	members := document.Lenient[document.Object]([]byte(message.Document))
	members = slices.DeleteFunc(members, func(member document.Member) bool {
		return member.Name == "proof" || member.Name == "signatures"
	})

	call.event.Path = call.URL.Path
	call.event.Detail = document.Lenient[string](members.Get("name"))

	return description{members: members, id: identity.DID, binding: binding}, nil
}

// signCard returns a card with its signatures. The SDKs disagree on what a card's
// signature covers, so it signs once for each of their readings.
func signCard(members document.Object, binding did.Credential) ([]byte, error) {
	card, _ := members.MarshalJSON() // The members were parsed from JSON.
	if !cardsig.IsCard(card, false) || hasTokenClaim(members) {
		return nil, errors.New("this is not an agent card")
	}

	payloads, err := cardsig.PayloadsToSign(card)
	if err != nil {
		return nil, err
	}

	algorithm := jwsAlgorithm(binding.Key.Public().Curve())
	header, err := json.Marshal(cardsig.Header{Algorithm: algorithm, KeyID: binding.ID, Type: "JOSE"})
	if err != nil {
		return nil, err
	}
	protected := base64.RawURLEncoding.EncodeToString(header)

	var signatures []cardsig.Signature
	for _, payload := range payloads {
		signature, err := binding.Key.Sign(cardsig.SigningInput(protected, payload))
		if err != nil {
			return nil, err
		}

		encoded := base64.RawURLEncoding.EncodeToString(signature)
		signatures = append(signatures, cardsig.Signature{Protected: protected, Signature: encoded})
	}

	list, err := json.Marshal(signatures)
	if err != nil {
		return nil, err
	}

	members = append(members, document.Member{Name: "signatures", Value: list})

	return members.MarshalJSON()
}

// hasTokenClaim reports whether a document has a claim of a JWT. A card's signature is a JWS,
// so a signed card with such claims could pass for a token.
func hasTokenClaim(members document.Object) bool {
	for _, claim := range []string{"iss", "sub", "aud", "exp"} {
		if members.Get(claim) != nil {
			return true
		}
	}

	return false
}

func jwsAlgorithm(curve did.Curve) string {
	switch curve {
	case did.Ed25519:
		return "EdDSA"
	case did.Secp256k1:
		return "ES256K"
	case did.P256:
		return "ES256"
	default:
		return ""
	}
}
