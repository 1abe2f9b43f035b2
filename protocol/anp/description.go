package anp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// These bound the security schemes that are read from one description.
const (
	maxSchemes        = 1000
	maxSchemesInForce = 10
)

// A Description describes one agent. It encodes to JSON in the plain form.
type Description struct {
	// ProtocolType is the constant [ProtocolType], and ProtocolVersion the constant [ProtocolVersion].
	ProtocolType    string `json:"protocolType"`
	ProtocolVersion string `json:"protocolVersion"`
	// Type is [TypeDescription].
	Type string `json:"type"`
	// URL is the address of this description.
	URL  string `json:"url"`
	Name string `json:"name"`
	// DID is the identity that the agent claims. Only a valid Proof shows that the claim is true: see
	// [github.com/didwba/didwba/did.Document.VerifyDescription].
	DID         string `json:"did,omitempty"`
	Description string `json:"description"`

	// SecurityDefinitions holds the ways to authenticate, by name.
	SecurityDefinitions map[string]SecurityScheme `json:"securityDefinitions,omitempty"`
	// Security names the definition that is in force.
	Security string `json:"security,omitempty"`

	Interfaces []Interface `json:"interfaces"`
	// Proof is the signature of the DID over the description, or nil.
	Proof json.RawMessage `json:"proof,omitempty"`

	// Only [ReadDescription] sets the remaining fields.

	// SchemesInForce are the ways in which a caller may authenticate: the schemes that the member
	// "security" names or holds, or else all that are defined.
	SchemesInForce []SecurityScheme `json:"-"`
	// Servers are where JSON-RPC goes if an interface names no server. They may be relative.
	Servers []string `json:"-"`
	// Truncated says that the description has more than [MaxInterfaces] interfaces.
	Truncated bool `json:"-"`
}

// SchemeDIDWBA is the [SecurityScheme.Scheme] of an agent that asks callers to sign with did:wba.
const SchemeDIDWBA = "didwba"

// A SecurityScheme is one way to authenticate.
type SecurityScheme struct {
	// Scheme is the kind of credentials, such as [SchemeDIDWBA].
	Scheme string `json:"scheme"`
	// In says where the credentials go, such as "header" or "query".
	In string `json:"in"`
	// Name is the name of that header or parameter.
	Name string `json:"name"`
}

// IsOpen reports whether the scheme asks for no credentials.
func (s SecurityScheme) IsOpen() bool {
	kind := s.kind()
	return kind == "" || kind == "nosec" || kind == "none"
}

// IsDIDWBA reports whether the scheme is [SchemeDIDWBA], in any spelling.
func (s SecurityScheme) IsDIDWBA() bool {
	return s.kind() == SchemeDIDWBA
}

// kind gives all the spellings of a scheme, such as "did:wba" and "DID-WBA", the same form.
func (s SecurityScheme) kind() string {
	return strings.NewReplacer("-", "", ":", "").Replace(normalizeTerm(s.Scheme))
}

// IsDescription reports whether a document of unknown kind describes an agent.
//
// The type alone cannot decide, since one SDK calls its agents products. Nor can the marker "ANP",
// which products and interface documents have too. So it also looks for what only an agent has.
func IsDescription(raw json.RawMessage) bool {
	root := nodeOf(raw)
	if root.hasType(TypeDescription) {
		return true
	}

	hasPlainMarker := strings.EqualFold(root.text("protocolType"), ProtocolType)
	hasContext := strings.Contains(string(root.get("context")), "agent-network-protocol.")
	if !hasPlainMarker && !hasContext {
		return false
	}

	isOtherKind := root.has("methods", "paths", "items")
	if isOtherKind {
		return false
	}

	if root.has("interfaces") || claimedDID(root) != "" {
		return true
	}
	return root.text("name") != "" && (!root.has("type") || root.hasType("Agent"))
}

// MayBeDescription is like [IsDescription], but also takes any document that has interfaces. It is for a
// document that a collection lists as a description.
func MayBeDescription(raw json.RawMessage) bool {
	return IsDescription(raw) || nodeOf(raw).has("interfaces")
}

// ReadDescription reads an agent's description. The URLs of the description and of its interfaces are
// absolute, or else empty. ReadDescription does not check the proof.
func ReadDescription(raw json.RawMessage, base Base) *Description {
	root := nodeOf(raw)
	interfaces := root.list("interfaces")
	definitions := document.Lenient[document.Object](root.get("securityDefinitions"))

	description := &Description{
		ProtocolType:        root.text("protocolType"),
		ProtocolVersion:     root.text("protocolVersion"),
		Type:                root.text("type"),
		URL:                 root.link(base, "url", "id"),
		Name:                root.text("name", "title"),
		DID:                 claimedDID(root),
		Description:         root.text("description"),
		SecurityDefinitions: map[string]SecurityScheme{},
		Security:            root.text("security"),
		Proof:               root.get("proof"),
		Servers:             serversOf(root),
		Truncated:           len(interfaces) > MaxInterfaces,
	}

	for _, definition := range firstItems(definitions, maxSchemes) {
		description.SecurityDefinitions[definition.Name] = readScheme(definition.Value)
	}

	inForce := definitionsInForce(root, definitions)
	for _, definition := range firstItems(inForce, maxSchemesInForce) {
		description.SchemesInForce = append(description.SchemesInForce, readScheme(definition.Value))
	}

	for _, item := range firstItems(interfaces, MaxInterfaces) {
		description.Interfaces = append(description.Interfaces, readInterface(item, base))
	}

	return description
}

// claimedDID finds the agent's DID in any of the members where the SDKs put it.
func claimedDID(root node) string {
	for _, text := range root.texts("did", "identifier", "id") {
		if strings.HasPrefix(text, "did:") {
			return text
		}
	}
	return ""
}

// definitionsInForce returns the definitions that "security" names or holds, or else all of them.
func definitionsInForce(root node, definitions document.Object) document.Object {
	names := firstItems(root.texts("security"), maxSchemesInForce)
	if len(names) > 0 {
		return slices.DeleteFunc(slices.Clone(definitions), func(definition document.Member) bool {
			return !slices.Contains(names, definition.Name)
		})
	}

	inline := document.Lenient[document.Object](root.get("security"))
	if len(inline) > 0 {
		return inline
	}
	return definitions
}

func readScheme(raw json.RawMessage) SecurityScheme {
	scheme := nodeOf(raw)
	return SecurityScheme{Scheme: scheme.text("scheme", "type"), In: scheme.text("in"), Name: scheme.text("name")}
}
