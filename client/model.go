package client

import (
	"encoding/json"
	"fmt"
	"strings"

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
	// DID is a claim, unless Proof is [ProofValid].
	DID did.DID `json:"did,omitzero"`
	// Proof is empty for a protocol that has none.
	Proof   Proof    `json:"proof,omitempty"`
	Actions []Action `json:"actions"`
	// Unlisted are what the protocol offers besides the description's own actions.
	// [Site.Find] knows them, and a note names them.
	Unlisted []Action `json:"-"`
	// Links are documents that the description refers to. None is an endpoint.
	Links []Link `json:"links,omitempty"`
	// Notes are what else a caller should know, such as a workflow or a needed key.
	Notes []string `json:"notes,omitempty"`
}

// A Proof is the state of the signature on a description.
type Proof string

// The states.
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

// all returns the actions, and then the unlisted ones.
func (a *Agent) all() (actions []*Action) {
	for _, list := range [][]Action{a.Actions, a.Unlisted} {
		for i := range list {
			actions = append(actions, &list[i])
		}
	}
	return actions
}

// An Effect is what the site says that an action does.
type Effect string

// The effects.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Unknown Effect = "unknown"
)

// An Action is one thing that an agent can do.
type Action struct {
	// ID is the one that the site gives it. Aliases, such as "GET /path", find it too.
	ID          string   `json:"id"`
	Aliases     []string `json:"-"`
	Description string   `json:"description"`
	Effect      Effect   `json:"effect"`
	// InputSchema is a JSON Schema of an object, with no references left in it.
	InputSchema json.RawMessage `json:"input_schema"`
	// Endpoint is the absolute URL that a call goes to. It may hold {placeholders}.
	Endpoint string `json:"endpoint,omitempty"`
	// NeedsHuman says that the site wants a person to approve each call.
	NeedsHuman bool `json:"needs_human,omitempty"`
	// Unavailable, if set, is why the action is only listed.
	Unavailable string   `json:"unavailable,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	// Runner is the protocol's. Use [Action.Call], which asks first.
	Runner Runner `json:"-"`
	// Provenance is that of the document which describes the action. The default is the agent's.
	Provenance Provenance `json:"-"`

	named        string // the origin that the caller asked about
	proofInvalid bool
}

// A State says how far a call has come.
type State string

// The states. The zero State is Done.
const (
	Done State = "done"
	// Pending and InputRequired come with a [Result.ID] to resume from.
	Pending       State = "pending"
	InputRequired State = "input-required"
)

// A Result is a site's answer.
type Result struct {
	State State  `json:"state"`
	ID    string `json:"id,omitempty"`
	// Text is all of the text, also what [Call.OnText] has been given.
	Text  string          `json:"text,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
	Files []File          `json:"files,omitempty"`
}

// A File has its content, or else a URL that has not been fetched.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Content   []byte `json:"content,omitempty"`
	URL       string `json:"url,omitempty"`
}

// An Error is a site's refusal of a call, or its report of a failure.
type Error struct {
	// Status is the HTTP status, or 0 where the protocol's own answer says it.
	Status  int             `json:"status,omitempty"`
	Code    string          `json:"code,omitempty"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
	// RetryAfter is in seconds, or 0.
	RetryAfter int `json:"retry_after,omitempty"`
}

func (e *Error) Error() string {
	var text strings.Builder
	text.WriteString("the site answered")
	if e.Status != 0 {
		fmt.Fprint(&text, " HTTP ", e.Status)
	}
	for _, part := range []string{e.Code, e.Message} {
		if part != "" {
			fmt.Fprintf(&text, ": %.1000s", part)
		}
	}
	return text.String()
}
