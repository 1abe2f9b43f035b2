// Package agentjson defines the documents and messages of agent.json, for both ends of a call. It
// does no I/O. To call a site, use package [github.com/didwba/didwba/client/agentjson].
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
	"github.com/didwba/didwba/protocol/native"
)

const (
	// DescriptionPath is where a site serves its description. Other protocols use this path too:
	// see [IsDescription].
	DescriptionPath = "/.well-known/agent.json"
	// InboxPath is the usual place of the inbox. A caller uses [Description.MessageEndpoint] instead.
	InboxPath = "/.agent/inbox"
	// Version is the version of the protocol that this package defines.
	Version = "1.0"
)

// The ways in which a site answers a message.
const (
	// ModeSync has the site acknowledge a message in its response to the POST. That is not yet the answer.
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

	// Intents and Capabilities are what the protocol's first draft had in place of Actions. A site that
	// has only these takes only free-form messages.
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

// ReadDescription reads a description. It never fails: a value of the wrong type is left out, and text
// that is not JSON gives an empty description.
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

// IsDescription reports whether a document of unknown kind is a description, which is to say that it
// names an inbox and is not marked as an Agent Native manifest.
func IsDescription(raw json.RawMessage) bool {
	markers := document.Lenient[struct {
		Protocol        string
		MessageEndpoint json.RawMessage `json:"message_endpoint"`
	}](raw)

	endpointIsString := strings.HasPrefix(string(markers.MessageEndpoint), `"`)
	return endpointIsString && markers.Protocol != native.ProtocolID
}
