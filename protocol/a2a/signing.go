package a2a

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"
)

// A Signature is a JWS over a card, with the payload left out. Both are base64url.
type Signature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}

// A SignatureHeader is what [Signature.Protected] holds.
type SignatureHeader struct {
	Algorithm string          `json:"alg"`
	KeyID     string          `json:"kid"`
	Type      string          `json:"typ,omitempty"`
	Critical  json.RawMessage `json:"crit,omitempty"`
}

// SigningInput returns the bytes that are signed.
func SigningInput(protected string, payload []byte) []byte {
	return base64.RawURLEncoding.AppendEncode([]byte(protected+"."), payload)
}

// Payloads returns each canonical form of a card that a signer may have meant, the
// fullest first: all of it (a2a-go), without defaults (the specification), and
// without unknown members or anything empty (a2a-js).
func Payloads(card json.RawMessage) (payloads [][]byte, err error) {
	// Decoding would hide duplicate members and bad UTF-8, which this refuses.
	if card, err = jcs.Transform(card); err != nil {
		return nil, fmt.Errorf("the card has no canonical form: %w", err)
	}
	var whole map[string]any
	if err := json.Unmarshal(card, &whole); err != nil {
		return nil, err
	}
	delete(whole, "signatures")
	for _, reading := range []any{whole, cardFields.withoutDefaults(whole, true), withoutEmpty(cardFields.withoutDefaults(whole, false))} {
		if reading == nil {
			reading = struct{}{}
		}
		text, _ := json.Marshal(reading) // it came from JSON
		if text, err = jcs.Transform(text); err != nil {
			return nil, err
		}
		payloads = append(payloads, text)
	}
	return slices.CompactFunc(payloads, bytes.Equal), nil
}

// PayloadsToSign adds the form that a2a-js 1.3 checks after its own resolver has
// read a card, which loses the security schemes. No verifier of ours takes that
// one for a card that has them.
func PayloadsToSign(card json.RawMessage) ([][]byte, error) {
	payloads, err := Payloads(card)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(payloads[len(payloads)-1], &members); err != nil || members["securitySchemes"] == nil {
		return payloads, err
	}
	delete(members, "securitySchemes")
	text, _ := json.Marshal(members) // it came from JSON
	text, err = jcs.Transform(text)
	return append(payloads, text), err
}

// fields are those of one message of a2a.proto. With nil, the value is opaque.
type fields map[string]field

type field struct {
	// kept is for a field that is REQUIRED or optional, and so stays at its default.
	kept bool
	// of describes the value, each item of a list, or with named each value of a map.
	of    fields
	named bool
}

func message(kept, plain string, nested fields) fields {
	all := fields{}
	for name := range strings.FieldsSeq(plain) {
		all[name] = field{}
	}
	for name := range strings.FieldsSeq(kept) {
		all[name] = field{kept: true}
	}
	for name, f := range nested {
		f.kept = all[name].kept
		all[name] = f
	}
	return all
}

var (
	requirementFields = fields{"schemes": {named: true, of: message("", "list", nil)}}
	schemeFields      = fields{
		"apiKeySecurityScheme":        {of: message("location name", "description", nil)},
		"httpAuthSecurityScheme":      {of: message("scheme", "description bearerFormat", nil)},
		"openIdConnectSecurityScheme": {of: message("openIdConnectUrl", "description", nil)},
		"mtlsSecurityScheme":          {of: message("", "description", nil)},
		"oauth2SecurityScheme": {of: message("flows", "description oauth2MetadataUrl", fields{"flows": {of: fields{
			"authorizationCode": {of: message("authorizationUrl tokenUrl scopes", "refreshUrl pkceRequired", nil)},
			"clientCredentials": {of: message("tokenUrl scopes", "refreshUrl", nil)},
			"deviceCode":        {of: message("deviceAuthorizationUrl tokenUrl scopes", "refreshUrl", nil)},
			"implicit":          {of: message("", "authorizationUrl refreshUrl scopes", nil)},
			"password":          {of: message("", "tokenUrl refreshUrl scopes", nil)},
		}}})},
	}
	cardFields = message("name description supportedInterfaces version documentationUrl capabilities defaultInputModes defaultOutputModes skills iconUrl", "", fields{
		"supportedInterfaces": {of: message("url protocolBinding protocolVersion", "tenant", nil)},
		"provider":            {of: message("url organization", "", nil)},
		"capabilities": {of: message("streaming pushNotifications extendedAgentCard", "", fields{
			"extensions": {of: message("params", "uri description required", nil)},
		})},
		"securitySchemes":      {named: true, of: schemeFields},
		"securityRequirements": {of: requirementFields},
		"skills": {of: message("id name description tags", "examples inputModes outputModes", fields{
			"securityRequirements": {of: requirementFields},
		})},
	})
)

func (known fields) withoutDefaults(value any, keepUnknown bool) any {
	if list, ok := value.([]any); ok {
		return each(list, func(item any) any { return known.withoutDefaults(item, keepUnknown) })
	}
	members, ok := value.(map[string]any)
	if !ok || known == nil {
		return value
	}
	out := map[string]any{}
	for name, member := range members {
		f, isKnown := known[name]
		entries, isObject := member.(map[string]any)
		isMessage := isObject && f.of != nil && !f.named // present, however empty
		switch {
		case !isKnown && !keepUnknown:
		case isKnown && !f.kept && !isMessage && (member == false || isEmpty(member)):
		case isObject && f.named:
			pruned := map[string]any{}
			for key, entry := range entries {
				pruned[key] = f.of.withoutDefaults(entry, keepUnknown)
			}
			out[name] = pruned
		default:
			out[name] = f.of.withoutDefaults(member, keepUnknown)
		}
	}
	return out
}

// withoutEmpty returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch v := value.(type) {
	case []any:
		value = slices.DeleteFunc(each(v, withoutEmpty), isEmpty)
	case map[string]any:
		out := map[string]any{}
		for name, member := range v {
			if member = withoutEmpty(member); member != nil {
				out[name] = member
			}
		}
		value = out
	}
	if isEmpty(value) {
		return nil
	}
	return value
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return value == nil || value == ""
}
