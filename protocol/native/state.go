package native

import (
	"encoding/json"
	"time"
)

// ScopeAll is the scope that holds the whole state.
const ScopeAll = "all"

// A State is what a site holds, or one scope of that, as of an event.
type State struct {
	// Sequence is the number of the last [Event] that Value includes.
	Sequence int64 `json:"sequence"`
	// Scope is [ScopeAll], or the name of one member of the whole state, such as "cart".
	Scope string `json:"scope"`
	// Value is the state itself, in a shape of the site's own.
	Value json.RawMessage `json:"state,omitempty"`
}

// The types of the server-sent events in a site's stream.
const (
	// StreamReady comes first. Its data is a [Ready].
	StreamReady = "ready"
	// StreamPatch comes for each change. Its data is an [Event].
	StreamPatch = "patch"
)

// Ready opens a stream of events.
type Ready struct {
	// CurrentSequence is the number of the site's latest event.
	CurrentSequence int64 `json:"current_sequence"`
}

// An Event is one change of a site's state.
type Event struct {
	// BaseSequence is the sequence of the state that Patch applies to.
	BaseSequence int64 `json:"base_sequence"`
	// Sequence is the sequence of the state after Patch.
	Sequence int64 `json:"sequence"`
	// Type is the site's name for the kind of change.
	Type string `json:"type"`
	// Patch is an RFC 6902 patch. Its paths start at the whole state, whichever scope the client reads.
	Patch json.RawMessage `json:"patch"`
	// ReceiptID names the [Receipt] of the commit that caused the change, if one did.
	ReceiptID  string    `json:"caused_by_receipt,omitempty"`
	OccurredAt time.Time `json:"occurred_at,omitzero"`
}
