package client

import (
	"encoding/json"

	"github.com/didwba/didwba/did"
)

// An Agent is one description of what a site can do.
type Agent struct {
	Protocol    string `json:"protocol"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// URL is where the description was fetched.
	URL string `json:"url"`
	// Provenance is that of the description, and so of its Links. The default is URL's origin.
	Provenance Provenance `json:"-"`
	// DID is only the description's claim, unless Proof is [ProofValid].
	DID did.DID `json:"did,omitzero"`
	// Proof is empty for a protocol that has none.
	Proof   Proof    `json:"proof,omitempty"`
	Actions []Action `json:"actions"`
	// Unlisted are actions that the protocol offers besides those of the description.
	// [Site.Find] finds them too, and one of the Notes names them.
	Unlisted []Action `json:"-"`
	// Links are documents that the description refers to. None is an endpoint.
	Links []Link `json:"links,omitempty"`
	// Notes are what else a caller should know, such as a workflow or a needed key.
	Notes []string `json:"notes,omitempty"`
}

// A Proof is the state of the signature on a description.
type Proof string

// The states of a proof.
const (
	ProofAbsent  Proof = "absent"
	ProofValid   Proof = "valid"
	ProofInvalid Proof = "invalid"
	// ProofUnchecked is a signature by a key that nothing ties to the agent.
	ProofUnchecked Proof = "unchecked"
)

// A Link is an absolute URL that is safe to GET.
type Link struct {
	URL   string `json:"url"`
	Title string `json:"title,omitempty"`
}

// allActions returns the listed actions, and then the unlisted ones.
func (a *Agent) allActions() []*Action {
	var actions []*Action
	for i := range a.Actions {
		actions = append(actions, &a.Actions[i])
	}
	for i := range a.Unlisted {
		actions = append(actions, &a.Unlisted[i])
	}

	return actions
}

// An Effect is what the site says that an action does.
type Effect string

// The effects of an action.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Unknown Effect = "unknown"
)

// An Action is one thing that an agent can do.
type Action struct {
	// ID is the name that the site gives the action.
	ID string `json:"id"`
	// Aliases are other names for [Site.Find], such as "GET /path".
	Aliases     []string `json:"-"`
	Description string   `json:"description"`
	Effect      Effect   `json:"effect"`
	// InputSchema is a JSON Schema of an object, with no references left in it.
	InputSchema json.RawMessage `json:"input_schema"`
	// Endpoint is the absolute URL that a call goes to. It may hold {placeholders}.
	Endpoint string `json:"endpoint,omitempty"`
	// NeedsHuman says that the site wants a person to approve each call.
	NeedsHuman bool `json:"needs_human,omitempty"`
	// Unavailable, if set, says why the action cannot be called.
	Unavailable string   `json:"unavailable,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	// Runner is set by the protocol. Callers use [Action.Call], which gets consent first.
	Runner Runner `json:"-"`
	// Provenance is that of the document which describes the action. The default is the agent's.
	Provenance Provenance `json:"-"`

	// named is the origin that the caller asked about.
	named string
	// proofInvalid is true if the description has a proof that does not hold.
	proofInvalid bool
}
