// Package awas defines the manifest and the headers of the AI Web Action Standard 1.x, for the site
// that serves them and for the caller that reads them. It does no I/O.
//
// A site describes its HTTP endpoints as the actions of a [Manifest]. A server encodes that type as
// JSON. A caller uses [ReadManifest], which also takes the spellings of other implementations.
package awas

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/document"
)

const (
	// ManifestPath is where a site serves its manifest.
	ManifestPath = "/.well-known/ai-actions.json"
	// Version is the version of the standard that this package defines.
	Version = "1.1"
	// RobotsDirective starts the line of a robots.txt that gives the manifest's URL.
	RobotsDirective = "AI-Action-Manifest"
)

// The headers of a request.
const (
	// VersionHeader holds [Version].
	VersionHeader = "AWAS-Version"
	// AgentHeader holds "true".
	AgentHeader = "X-AI-Agent"
	// AgentNameHeader holds the caller's name/version.
	AgentNameHeader = "X-AI-Agent-Name"
	// AgentPurposeHeader says why the caller calls.
	AgentPurposeHeader = "X-AI-Agent-Purpose"
	// DefaultIdempotencyKeyHeader applies where [Action.IdempotencyKeyHeader] is empty.
	DefaultIdempotencyKeyHeader = "Idempotency-Key"
	// DefaultCSRFTokenHeader applies where [Security.CSRFTokenHeader] is empty.
	DefaultCSRFTokenHeader = "X-CSRF-Token" //nolint:gosec // the name of a header, and no secret
)

// The headers of a response, which are all optional.
const (
	// SuccessHeader holds "false" if the action failed, whatever the HTTP status.
	SuccessHeader = "X-AI-Action-Success"
	// RateLimitRemainingHeader holds the number of requests that the caller has left.
	RateLimitRemainingHeader = "X-RateLimit-Remaining"
	// RateLimitResetHeader holds the time at which that number is renewed, in Unix seconds.
	RateLimitResetHeader = "X-RateLimit-Reset"
)

// The conformance levels.
const (
	// Level1 has only GET requests that change nothing.
	Level1 = "L1"
	// Level2 adds writes, each with a preview, and CSRF tokens.
	Level2 = "L2"
	// Level3 adds an idempotency key to each write.
	Level3 = "L3"
)

// A Manifest lists a site's actions.
type Manifest struct {
	// SpecVersion is the version of the standard. Manifests of version 1.0 have none.
	SpecVersion string `json:"specVersion"`
	// Version is the site's own revision of the manifest.
	Version     string `json:"version"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// ConformanceLevel is [Level1], [Level2] or [Level3]. An action may state a higher one.
	ConformanceLevel string `json:"conformanceLevel,omitempty"`
	// BaseURL is a base for the endpoints. It is not in the standard, but some sites write it.
	BaseURL string `json:"baseUrl,omitempty"`

	Authentication Authentication `json:"authentication,omitzero"`
	Security       Security       `json:"security,omitzero"`
	RateLimits     RateLimits     `json:"rate_limits,omitzero"`

	Actions   []Action   `json:"actions"`
	Workflows []Workflow `json:"workflows,omitempty"`
}

// Authentication says which credentials a site asks for.
type Authentication struct {
	Required bool `json:"required"`
	// Methods are the kinds of credentials that the site takes, such as "bearer" or "session".
	Methods []string `json:"methods"`
	// OptionalFor holds the ids of the actions that need no credentials.
	OptionalFor []string `json:"optional_for,omitempty"`
	// HeaderName is the header that carries the credentials. It is not in the standard.
	HeaderName string `json:"headerName,omitempty"`
}

// Security says what a request needs besides credentials.
type Security struct {
	// CSRFRequired says that each write needs a CSRF token, in the header CSRFTokenHeader.
	CSRFRequired    bool     `json:"csrfRequired,omitempty"`
	CSRFTokenHeader string   `json:"csrfTokenHeader,omitempty"`
	RequiredHeaders []string `json:"requiredHeaders,omitempty"`
}

// RateLimits bound the requests to a whole site. Zero means no limit.
type RateLimits struct {
	RequestsPerMinute int `json:"requests_per_minute,omitempty"`
	RequestsPerHour   int `json:"requests_per_hour,omitempty"`
	RequestsPerDay    int `json:"requests_per_day,omitempty"`
	// BurstLimit bounds the requests in ten seconds.
	BurstLimit         int `json:"burst_limit,omitempty"`
	ConcurrentRequests int `json:"concurrent_requests,omitempty"`
}

// A Workflow is a sequence of actions.
type Workflow struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Steps holds the ids of the actions.
	Steps []string `json:"steps"`
	// Conditionals are branches between the steps. The standard does not define their syntax.
	Conditionals []json.RawMessage `json:"conditionals,omitempty"`
}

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
	// Parameters also says where each argument goes in the request.
	Parameters []Parameter `json:"parameters,omitempty"`
	Outputs    Outputs     `json:"outputs,omitzero"`

	AuthenticationRequired bool     `json:"authentication_required"`
	AuthScopes             []string `json:"authScopes,omitempty"`
	AuthHeaders            []string `json:"auth_headers,omitempty"`
	// Preconditions are sentences for the user.
	Preconditions []string `json:"preconditions,omitempty"`

	// PreviewURL takes the same arguments as Endpoint, and says what a call would do.
	PreviewURL      string `json:"previewUrl,omitempty"`
	DryRunSupported bool   `json:"dryRunSupported,omitempty"`

	// IdempotencyKeySupported says that the site runs only once the requests that have the same key
	// in the header IdempotencyKeyHeader.
	IdempotencyKeySupported bool   `json:"idempotencyKeySupported,omitempty"`
	IdempotencyKeyHeader    string `json:"idempotencyKeyHeader,omitempty"`

	// RateLimitHint bounds the requests to this action, in the form "10/1m".
	RateLimitHint string      `json:"rateLimitHint,omitempty"`
	OpenAPI       OpenAPILink `json:"openapi,omitzero"`
}

// The side effects that the standard names.
const (
	Safe        = "safe"
	Idempotent  = "idempotent"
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

// The places of an argument in a request.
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

// A Refusal is the body of an error response.
type Refusal struct {
	Error string `json:"error"`
}
