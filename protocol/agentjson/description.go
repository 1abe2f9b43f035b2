// Package agentjson defines the documents and messages of agent.json, for both ends of a call. It
// does no I/O.
//
// In this protocol a site lists its actions in a [Description], and takes each [Message] in one
// inbox. It acknowledges the message with a [Status], and may answer later. A server encodes these
// types as JSON. A caller uses [ReadDescription] and [ReadStatus], which take what real sites serve.
package agentjson

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

const (
	// DescriptionPath is where a site serves its description. Other protocols use this path too:
	// see [FormatOf].
	DescriptionPath = "/.well-known/agent.json"
	// InboxPath is the usual place of the inbox. A caller uses [Description.MessageEndpoint] instead.
	InboxPath = "/.agent/inbox"
	// Version is the version of the protocol that this package defines.
	Version = "1.0"
)

// The ways in which a site answers a message.
const (
	// ModeSync is the acknowledgement that the POST of a message gets.
	ModeSync = "sync"
	// ModePoll lets the sender ask for a message's status.
	ModePoll = "poll"
	// ModeCallback has the site POST its answer to the sender.
	ModeCallback = "callback"
)

// A Description says what a site's inbox takes.
type Description struct {
	// Version is the version of the protocol.
	Version     string `json:"version"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// MessageEndpoint is the URL of the inbox.
	MessageEndpoint string         `json:"message_endpoint"`
	Authentication  Authentication `json:"authentication,omitzero"`
	Actions         []Action       `json:"actions"`
	RateLimit       RateLimit      `json:"rate_limit,omitzero"`
	// ResponseModes holds any of [ModeSync], [ModePoll] and [ModeCallback].
	ResponseModes []string `json:"response_modes"`

	// Intents and Capabilities are what the first draft had in place of Actions. They take only
	// free-form messages.
	Intents      []Action `json:"intents,omitempty"`
	Capabilities []string `json:"capabilities,omitempty"`
}

// Authentication says which credentials the inbox asks for.
type Authentication struct {
	// Header is the name of the header that carries the credentials.
	Header string `json:"header"`
	// Type is "bearer" in the specification. This project's servers write "didwba".
	Type string `json:"type"`
}

// An Action is one kind of structured message that a site takes.
type Action struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON Schema of [Message.Parameters].
	Parameters json.RawMessage `json:"parameters"`
	// Effect is "read" or "write". It is this project's extension.
	Effect string `json:"x-effect,omitempty"`
}

// A RateLimit says how often a site may be called.
type RateLimit struct {
	RequestsPerMinute int `json:"requests_per_minute"`
}

// ReadDescription reads all that it can of valid JSON, and leaves out each value of the wrong type.
func ReadDescription(raw json.RawMessage) *Description {
	description := document.Lenient[Description](raw)

	// Sites also write the version as a number, and a single mode without its list.
	loose := document.Lenient[struct {
		Version       json.RawMessage       `json:"version"`
		ResponseModes document.List[string] `json:"response_modes"`
	}](raw)
	description.Version = strings.Trim(string(loose.Version), `"`)
	description.ResponseModes = loose.ResponseModes

	return &description
}

// IsFirstDraft reports whether the description has intents or capabilities in place of actions.
func (d *Description) IsFirstDraft() bool {
	return len(d.Actions) == 0 && len(d.Intents)+len(d.Capabilities) > 0
}

// OffersPolling reports whether a sender can ask for the status of a message. A description that
// names no modes offers polling, unless it is of the first draft.
func (d *Description) OffersPolling() bool {
	if d.ResponseModes == nil {
		return !d.IsFirstDraft()
	}

	return slices.ContainsFunc(d.ResponseModes, func(mode string) bool {
		return strings.EqualFold(strings.TrimSpace(mode), ModePoll)
	})
}

// A Format is one of the kinds of document that sites serve at [DescriptionPath].
type Format int

// The formats.
const (
	FormatUnknown Format = iota
	FormatAgentJSON
	FormatAgentNative
	FormatA2A
)

// FormatOf tells by its content which protocol a document belongs to.
func FormatOf(raw json.RawMessage) Format {
	markers := document.Lenient[struct {
		Protocol            string
		MessageEndpoint     json.RawMessage `json:"message_endpoint"`
		SupportedInterfaces json.RawMessage
		Skills              json.RawMessage
		URL                 json.RawMessage
	}](raw)

	switch {
	case markers.Protocol == "agent-resource-web":
		return FormatAgentNative
	case strings.HasPrefix(string(markers.MessageEndpoint), `"`):
		return FormatAgentJSON
	case markers.SupportedInterfaces != nil, markers.Skills != nil && markers.URL != nil:
		return FormatA2A
	default:
		return FormatUnknown
	}
}
