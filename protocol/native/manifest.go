// Package native defines the documents and messages of Agent Native Web, version 0.1. It does no I/O.
//
// Start with [Manifest], which names a site's endpoints, and [Capabilities], which lists its actions.
// A write takes two requests: a [PreviewRequest] is answered with a [Preview], and a [CommitRequest] with a
// [Receipt]. Each commit causes an [Event], which patches the site's [State].
//
// The types have the members that a client acts on. Sites send more, so a decoder should ignore unknown
// members. Where a type has a field Raw, the receiver keeps the whole JSON text in it; Raw is never encoded.
//
// To call a site, use package [github.com/didwba/didwba/client/native].
package native

import "encoding/json"

const (
	// ProtocolID is the value of the member "protocol" that marks a document as one of this protocol.
	ProtocolID = "agent-resource-web"
	// Version is the version of the protocol that this package defines.
	Version = "0.1"
	// MaxRequestSize is the limit on the body of a request, in bytes.
	MaxRequestSize = 64 << 10
)

// The places where a site publishes its manifest.
const (
	// ManifestPath is the usual path.
	ManifestPath = "/agent/manifest.json"
	// WellKnownPath is an alias, which other protocols use for their documents too.
	WellKnownPath = "/.well-known/agent.json"
	// ManifestRelation is the relation of a Link header that points to a manifest.
	ManifestRelation = "https://agent-web.dev/rels/agent-manifest"
)

// A Header has the members that a manifest and a list of capabilities both start with.
type Header struct {
	// Protocol is [ProtocolID].
	Protocol string `json:"protocol"`
	// Version is the version of the protocol that the site claims.
	Version string `json:"protocol_version"`
}

// A Manifest tells where a site's endpoints are. It has no site name and no list of actions.
type Manifest struct {
	Header
	// Endpoints is required: a document without it is no manifest.
	Endpoints      *Endpoints     `json:"endpoints"`
	Authentication Authentication `json:"authentication,omitzero"`
}

// Endpoints are the URLs of a site's API. The protocol gives receipts and media no member here.
type Endpoints struct {
	// Capabilities answers a GET with [Capabilities].
	Capabilities string `json:"capabilities,omitempty"`
	// Query answers the POST of a [Query] with [Matches].
	Query string `json:"query,omitempty"`
	// State answers a GET with a [State]. The parameter "scope" selects a part.
	State string `json:"state,omitempty"`
	// Events answers a GET with server-sent events: a [Ready], then each [Event] after the parameter "since".
	Events string `json:"events,omitempty"`
	// Actions is the parent of NAME/preview, which answers the POST of a [PreviewRequest] with a [Preview].
	Actions string `json:"actions,omitempty"`
	// Commits answers the POST of a [CommitRequest] with a [Receipt].
	Commits string `json:"commits,omitempty"`
	// Ask answers the POST of an [AskRequest] with an [AskResponse].
	Ask string `json:"nlweb_ask,omitempty"`
}

// Authentication tells which credentials a site wants.
type Authentication struct {
	// Type is the kind of authentication, such as "http".
	Type string `json:"type,omitempty"`
	// Scheme is the HTTP authentication scheme, such as "bearer".
	Scheme string `json:"scheme,omitempty"`
}

// Capabilities are what a site says that it can do.
type Capabilities struct {
	// Supported and Unsupported name features in the site's own words.
	Supported   []string `json:"capabilities"`
	Unsupported []string `json:"unsupported"`
	Actions     []Action `json:"actions"`
	// Raw is the document as it was received.
	Raw json.RawMessage `json:"-"`
}

// An Action is a write that can be previewed and then committed.
type Action struct {
	// Name identifies the action, such as "cart.add".
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	// Risk is the site's own rating, such as "low".
	Risk string `json:"risk"`
	// RequiresConfirmation means that a person should approve each commit.
	RequiresConfirmation bool `json:"requires_confirmation"`
	// InputSchema is the JSON Schema of the arguments.
	InputSchema json.RawMessage `json:"input_schema"`
	// UnavailableReason is set while the site's state rules the action out.
	UnavailableReason string `json:"unavailable_reason,omitempty"`
}
