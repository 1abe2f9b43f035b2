package awas

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/document"
)

// An Action is one HTTP endpoint of a site.
type Action struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Method      string `json:"method"`
	// Endpoint is a path or a URL. It may hold {placeholders} for arguments.
	Endpoint string `json:"endpoint"`

	// Type is a category, such as "search" or "state_change".
	Type string `json:"type,omitempty"`
	// Intent is "read", "write", "delete" or "execute". Some sites write a sentence.
	Intent     string     `json:"intent"`
	SideEffect SideEffect `json:"sideEffect,omitempty"`
	// ConformanceLevel, if set, is higher than the manifest's.
	ConformanceLevel string `json:"conformanceLevel,omitempty"`

	// InputSchema is the JSON Schema of the arguments. Where it and Parameters differ, it decides.
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	// Parameters describes the arguments one by one, and says where each goes in the request.
	Parameters []Parameter `json:"parameters,omitempty"`
	Outputs    Outputs     `json:"outputs,omitzero"`

	// AuthenticationRequired says that the action needs credentials, with the OAuth scopes AuthScopes
	// and in the headers AuthHeaders.
	AuthenticationRequired bool     `json:"authentication_required"`
	AuthScopes             []string `json:"authScopes,omitempty"`
	AuthHeaders            []string `json:"auth_headers,omitempty"`
	// Preconditions say in words what must hold before a call. No program checks them.
	Preconditions []string `json:"preconditions,omitempty"`

	// PreviewURL takes the same arguments as Endpoint, and says what a call would do.
	PreviewURL string `json:"previewUrl,omitempty"`
	// DryRunSupported says that the site can try the action without running it, but not how to ask for that.
	DryRunSupported bool `json:"dryRunSupported,omitempty"`

	// IdempotencyKeySupported says that a request is safe to repeat: the site runs the action only once
	// for each key in the header IdempotencyKeyHeader.
	IdempotencyKeySupported bool   `json:"idempotencyKeySupported,omitempty"`
	IdempotencyKeyHeader    string `json:"idempotencyKeyHeader,omitempty"`

	// RateLimitHint bounds the requests to this action, in the form "10/1m".
	RateLimitHint string      `json:"rateLimitHint,omitempty"`
	OpenAPI       OpenAPILink `json:"openapi,omitzero"`
}

// The side effects that the standard names.
const (
	// Safe means that the action changes nothing.
	Safe = "safe"
	// Idempotent means that the action writes, and that running it again changes nothing more.
	Idempotent = "idempotent"
	// Destructive means that the action writes, and is not safe to repeat.
	Destructive = "destructive"
)

// A SideEffect says what an action changes. In the standard it is one of [Safe], [Idempotent] and
// [Destructive]. Some sites write "true", "false" or a list of sentences.
type SideEffect []string

// MarshalJSON writes a single item as a string, as the standard has it.
func (s SideEffect) MarshalJSON() ([]byte, error) {
	if len(s) == 1 {
		return document.Quote(s[0]), nil
	}
	return json.Marshal([]string(s))
}

// The values of [Parameter.Location], which say where a request carries an argument.
const (
	InPath   = "path"
	InQuery  = "query"
	InHeader = "header"
	InBody   = "body"
)

// A Parameter describes one argument of an action.
type Parameter struct {
	Name string `json:"name"`
	// Location is [InPath], [InQuery], [InHeader] or [InBody]. If it is empty, the method decides.
	Location string `json:"location,omitempty"`
	Required bool   `json:"required"`
	// Type is a type of JSON Schema. Sites also write those of programming languages.
	Type        string            `json:"type,omitempty"`
	Description string            `json:"description,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	// Items is the JSON Schema of the items of a list.
	Items      json.RawMessage `json:"items,omitempty"`
	Validation Validation      `json:"validation,omitzero"`
}

// Validation holds the constraints on the value of a parameter.
type Validation struct {
	Pattern   string            `json:"pattern,omitempty"`
	Min       json.Number       `json:"min,omitempty"`
	Max       json.Number       `json:"max,omitempty"`
	MinLength json.Number       `json:"minLength,omitempty"`
	MaxLength json.Number       `json:"maxLength,omitempty"`
	Enum      []json.RawMessage `json:"enum,omitempty"`
}

// Outputs describes the responses of an action.
type Outputs struct {
	// ErrorCodes explains HTTP statuses in words, by their number.
	ErrorCodes map[string]string `json:"error_codes,omitempty"`
}

// An OpenAPILink points to a fuller description of an action. Where they differ, the manifest decides.
type OpenAPILink struct {
	DocumentURL string `json:"documentUrl"`
}
