// Package cardsig builds the bytes that the signature of an A2A agent card covers, for the daemon
// that signs a card and for the client that checks one.
//
// A signer calls [PayloadsToSign] and a verifier calls [Payloads]. Both pass each payload to
// [SigningInput].
package cardsig

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/internal/document"
)

// A Signature is a JWS over a card, with the payload left out. Both members are base64url.
type Signature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}

// A Header is what [Signature.Protected] holds.
type Header struct {
	Algorithm string          `json:"alg"`
	KeyID     string          `json:"kid"`
	Type      string          `json:"typ,omitempty"`
	Critical  json.RawMessage `json:"crit,omitempty"`
}

// IsCard tells a card from the documents of other protocols. A document at a path that only cards
// use needs fewer members to count as one.
func IsCard(raw json.RawMessage, atCardPath bool) bool {
	members := document.Lenient[document.Object](raw)
	text := func(name string) string {
		return document.Lenient[string](members.Get(name))
	}
	has := func(name string) bool {
		value := members.Get(name)
		return value != nil && string(value) != "null"
	}

	isAgentNative := text("protocol") == "agent-resource-web"
	isAgentJSON := text("message_endpoint") != ""
	if isAgentNative || isAgentJSON {
		return false
	}

	if has("supportedInterfaces") || (has("skills") && has("url")) {
		return true
	}

	if !atCardPath || !has("name") {
		return false
	}
	return has("skills") || (has("url") && has("capabilities"))
}

// SigningInput returns the bytes that are signed.
func SigningInput(protected string, payload []byte) []byte {
	return base64.RawURLEncoding.AppendEncode([]byte(protected+"."), payload)
}

// Payloads returns each canonical form of a card that a signer may have meant, the fullest first:
// the whole card (a2a-go), the card without default values (the specification), and the card
// without unknown members or anything empty (a2a-js).
func Payloads(card json.RawMessage) ([][]byte, error) {
	// Decoding would hide duplicate members and bad UTF-8, which this step refuses.
	card, err := jcs.Transform(card)
	if err != nil {
		return nil, fmt.Errorf("the card has no canonical form: %w", err)
	}

	var whole map[string]any
	if err := json.Unmarshal(card, &whole); err != nil {
		return nil, err
	}
	delete(whole, "signatures")

	forms := []any{
		whole,
		cardFields().withoutDefaults(whole, keepUnknown),
		withoutEmpty(cardFields().withoutDefaults(whole, dropUnknown)),
	}

	var payloads [][]byte
	for _, form := range forms {
		payload, err := canonical(form)
		if err != nil {
			return nil, err
		}
		payloads = append(payloads, payload)
	}

	return slices.CompactFunc(payloads, bytes.Equal), nil
}

// PayloadsToSign returns [Payloads] and one more form: the one that a2a-js 1.3 checks after its own
// resolver has read a card and lost the security schemes. [Payloads] never returns that form for a
// card that has security schemes, so our own verifier does not accept it.
func PayloadsToSign(card json.RawMessage) ([][]byte, error) {
	payloads, err := Payloads(card)
	if err != nil {
		return nil, err
	}

	var members map[string]json.RawMessage
	if err := json.Unmarshal(payloads[len(payloads)-1], &members); err != nil {
		return nil, err
	}
	if members["securitySchemes"] == nil {
		return payloads, nil
	}

	delete(members, "securitySchemes")
	withoutSchemes, err := canonical(members)
	if err != nil {
		return nil, err
	}

	return append(payloads, withoutSchemes), nil
}

// canonical returns the JCS form (RFC 8785) of decoded JSON. Nil stands for an empty object.
func canonical(value any) ([]byte, error) {
	if value == nil {
		value = struct{}{}
	}

	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}

	return jcs.Transform(text)
}
