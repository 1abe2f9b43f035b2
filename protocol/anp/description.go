package anp

import "encoding/json"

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
	// DID is the identity that the agent claims. Only a valid Proof shows that the claim is true.
	DID         string `json:"did,omitempty"`
	Description string `json:"description"`

	// SecurityDefinitions holds the ways to authenticate, by name.
	SecurityDefinitions map[string]SecurityScheme `json:"securityDefinitions,omitempty"`
	// Security names the definition that is in force.
	Security string `json:"security,omitempty"`

	Interfaces []Interface `json:"interfaces"`
	// Proof is the signature of the DID over the description, or nil.
	Proof json.RawMessage `json:"proof,omitempty"`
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

// An Interface is one way to call an agent.
type Interface struct {
	// Type is [TypeStructuredInterface], [TypeNaturalLanguageInterface] or a type of the agent's own.
	Type string `json:"type"`
	// Protocol names the format of the interface document, such as "YAML" or "openrpc", or else a
	// protocol such as "HTTP" or "MCP".
	Protocol string `json:"protocol"`
	// URL is the address of the interface document. With the protocol "HTTP" it is the endpoint itself.
	URL         string `json:"url,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description"`
	// Content is the interface document itself, in place of a URL. It is an object, or a string that
	// holds JSON or YAML.
	Content json.RawMessage `json:"content,omitempty"`
	// HumanAuthorization says that a person must approve each call.
	HumanAuthorization bool `json:"humanAuthorization,omitempty"`
}
