package a2a

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/cardsig"
)

const (
	// CardPath is where an agent serves its card.
	CardPath = "/.well-known/agent-card.json"
	// OldCardPath is where cards were served before version 0.3. Other protocols use this path too.
	OldCardPath = "/.well-known/agent.json"
)

// The values of [Interface.Binding] that need only HTTP.
const (
	// JSONRPC sends every method as JSON-RPC 2.0, to the one URL.
	JSONRPC = "JSONRPC"
	// HTTPJSON gives each method a path of its own below the URL: see [Dialect.Route].
	HTTPJSON = "HTTP+JSON"
)

// A Card describes an agent. It encodes to JSON in the layout of version 1.0, and [ReadCard] reads
// every layout into it.
type Card struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Version is the agent's own version, and not that of the protocol.
	Version          string `json:"version"`
	DocumentationURL string `json:"documentationUrl,omitempty"`

	// Interfaces are the agent's endpoints, in its order of preference.
	Interfaces   []Interface `json:"supportedInterfaces"`
	Capabilities `json:"capabilities"`

	// SecuritySchemes holds the ways to authenticate, by the names that SecurityRequirements uses.
	SecuritySchemes map[string]SecurityScheme `json:"securitySchemes,omitempty"`
	// SecurityRequirements are alternatives: a caller must meet one of them.
	SecurityRequirements []SecurityRequirement `json:"securityRequirements,omitempty"`

	// InputModes and OutputModes are the media types of the skills that name none of their own.
	InputModes  []string `json:"defaultInputModes"`
	OutputModes []string `json:"defaultOutputModes"`
	Skills      []Skill  `json:"skills"`

	// URL, ProtocolVersion and PreferredTransport name the endpoint for clients of version 0.3.
	// [ReadCard] leaves them as they were written, and lists that endpoint in Interfaces too.
	URL                string `json:"url,omitempty"`
	ProtocolVersion    string `json:"protocolVersion,omitempty"`
	PreferredTransport string `json:"preferredTransport,omitempty"`

	// Only [ReadCard] sets the remaining fields.

	// Security describes each way to authenticate in words. It is empty if callers need not.
	Security []string `json:"-"`
	// Problems are the departures from the specification that [ReadCard] has tolerated.
	Problems []Problem `json:"-"`
	// JSON is the text that [ReadCard] was given.
	JSON json.RawMessage `json:"-"`
}

// Capabilities are the optional parts of the protocol that an agent supports.
type Capabilities struct {
	Streaming         bool `json:"streaming"`
	PushNotifications bool `json:"pushNotifications"`
	// ExtendedCard says that the agent shows a fuller card to callers whom it knows.
	ExtendedCard bool        `json:"extendedAgentCard,omitempty"`
	Extensions   []Extension `json:"extensions,omitempty"`
}

// An Interface is an endpoint, with the binding and the version that it speaks.
type Interface struct {
	URL string `json:"url"`
	// Binding is [JSONRPC], [HTTPJSON] or another, such as GRPC.
	Binding string `json:"protocolBinding"`
	// Version has the form MAJOR.MINOR.
	Version string `json:"protocolVersion"`
	// Tenant, if it is not empty, is repeated in every request.
	Tenant string `json:"tenant,omitempty"`
}

// A Skill is something that an agent says it can do.
type Skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags,omitempty"`
	// Examples are requests in plain words that the skill can answer.
	Examples []string `json:"examples,omitempty"`
	// InputModes and OutputModes are media types.
	InputModes  []string `json:"inputModes,omitempty"`
	OutputModes []string `json:"outputModes,omitempty"`
}

// An Extension is an addition to the protocol. A caller may ignore one that is not Required.
type Extension struct {
	URI         string          `json:"uri"`
	Description string          `json:"description,omitempty"`
	Required    bool            `json:"required,omitempty"`
	Params      json.RawMessage `json:"params,omitempty"`
}

// A Problem is a card's departure from the specification.
type Problem struct {
	Message string
	// OfVersion is set if the card does not say which version it is in, or does not keep to that version.
	OfVersion bool
}

// IsCard reports whether a document of unknown kind is a card.
func IsCard(raw json.RawMessage) bool {
	return cardsig.IsCard(raw, false)
}

// MayBeCard is like [IsCard], but asks for fewer members. It is for a document from a place where only
// cards are served, such as [CardPath].
func MayBeCard(raw json.RawMessage) bool {
	return cardsig.IsCard(raw, true)
}
