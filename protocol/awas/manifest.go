// Package awas defines the manifest and the headers of the AI Web Action Standard 1.x, for the site
// that serves them and for the caller that reads them. It does no I/O. To call a site, use package
// [github.com/didwba/didwba/client/awas].
//
// A site describes its HTTP endpoints as the actions of a [Manifest]. A server encodes that type as
// JSON. A caller uses [ReadManifest], which also takes the spellings of other implementations.
package awas

import "encoding/json"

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
	// AgentHeader holds "true", to say that an agent sends the request.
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

	// Truncated is set by [ReadManifest] if the manifest has more than [MaxActions] actions.
	Truncated bool `json:"-"`
}

// Authentication says which credentials a site asks for.
type Authentication struct {
	// Required says that every action needs credentials, except those in OptionalFor.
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
	CSRFRequired    bool   `json:"csrfRequired,omitempty"`
	CSRFTokenHeader string `json:"csrfTokenHeader,omitempty"`
	// RequiredHeaders names the headers that every request must have.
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
