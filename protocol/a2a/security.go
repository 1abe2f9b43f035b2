package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// A SecurityScheme is one way to authenticate. At most one of its fields is set.
type SecurityScheme struct {
	HTTP   *HTTPScheme   `json:"httpAuthSecurityScheme,omitempty"`
	APIKey *APIKeyScheme `json:"apiKeySecurityScheme,omitempty"`

	// OAuth2, OpenIDConnect and MutualTLS hold the scheme's settings as the card has them.
	OAuth2        json.RawMessage `json:"oauth2SecurityScheme,omitempty"`
	OpenIDConnect json.RawMessage `json:"openIdConnectSecurityScheme,omitempty"`
	MutualTLS     json.RawMessage `json:"mtlsSecurityScheme,omitempty"`
}

// An HTTPScheme is an HTTP authentication scheme, such as Bearer.
type HTTPScheme struct {
	Scheme      string `json:"scheme"`
	Description string `json:"description,omitempty"`
}

// An APIKeyScheme says where a request carries an API key.
type APIKeyScheme struct {
	// Location is "header", "query" or "cookie".
	Location    string `json:"location"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// A SecurityRequirement names the schemes that a caller must use together.
type SecurityRequirement struct {
	// Schemes has the names in [Card.SecuritySchemes] as its keys.
	Schemes map[string]Scopes `json:"schemes"`
}

// Scopes are the scopes that a requirement asks of one scheme.
type Scopes struct {
	List []string `json:"list"`
}

// readSecurity reads the schemes and the requirements of any version.
func (c *Card) readSecurity(wire wireCard) {
	if wire.Security != nil && wire.URL == "" {
		c.reportVersion("security belongs to 0.3; in 1.0 it is securityRequirements")
	}
	if wire.Authentication.Schemes != nil {
		c.reportVersion("authentication belongs to 0.1")
	}

	c.SecuritySchemes = map[string]SecurityScheme{}
	for name, scheme := range wire.SecuritySchemes {
		c.SecuritySchemes[name] = readScheme(scheme)
	}

	requirements := wire.Security
	for _, requirement := range wire.SecurityRequirements {
		requirements = append(requirements, requirement.Schemes)
	}
	for _, requirement := range requirements {
		c.SecurityRequirements = append(c.SecurityRequirements, readRequirement(requirement))
	}

	c.Security = c.describeSecurity(requirements, wire.Authentication.Schemes)
}

func readRequirement(requirement document.Object) SecurityRequirement {
	schemes := map[string]Scopes{}
	for _, member := range requirement {
		scopes := document.Lenient[Scopes](member.Value)
		if scopes.List == nil { // Version 0.3 has the bare list.
			scopes.List = document.Lenient[[]string](member.Value)
		}
		schemes[member.Name] = scopes
	}

	return SecurityRequirement{Schemes: schemes}
}

// readScheme reads a scheme that has a "type", as in version 0.3, or that is wrapped in a member such
// as "apiKeySecurityScheme", as in version 1.0.
func readScheme(raw json.RawMessage) SecurityScheme {
	settings := raw
	kind := document.Lenient[struct{ Type string }](raw).Type

	for _, member := range document.Lenient[document.Object](raw) {
		if wrapperKind, ok := strings.CutSuffix(member.Name, "SecurityScheme"); ok {
			settings = member.Value
			kind = wrapperKind
		}
	}

	switch kind {
	case "http", "httpAuth":
		return SecurityScheme{HTTP: new(document.Lenient[HTTPScheme](settings))}

	case "apiKey":
		apiKey := document.Lenient[APIKeyScheme](settings)
		locationInV03 := document.Lenient[struct{ In string }](settings).In
		apiKey.Location = cmp.Or(locationInV03, apiKey.Location, "header")
		return SecurityScheme{APIKey: &apiKey}

	case "oauth2":
		return SecurityScheme{OAuth2: settings}

	case "openIdConnect":
		return SecurityScheme{OpenIDConnect: settings}

	case "mtls", "mutualTLS":
		return SecurityScheme{MutualTLS: settings}

	default:
		return SecurityScheme{}
	}
}

// describeSecurity returns the ways to authenticate in words, or nil if a caller need not.
func (c *Card) describeSecurity(requirements []document.Object, schemesOfV01 []string) []string {
	ways := map[string]bool{}

	for _, requirement := range requirements {
		if len(requirement) == 0 { // An empty requirement admits anyone.
			return nil
		}

		var schemes []string
		for _, member := range requirement {
			description := c.SecuritySchemes[member.Name].describe()
			schemes = append(schemes, cmp.Or(description, member.Name))
		}
		ways[strings.Join(schemes, " and ")] = true
	}

	for _, name := range schemesOfV01 {
		isOpen := name == "" || strings.EqualFold(name, "none") || strings.EqualFold(name, "public")
		if !isOpen {
			ways[name] = true
		}
	}

	return slices.Sorted(maps.Keys(ways))
}

// describe returns the scheme in words, or "" for a scheme of an unknown kind.
func (s SecurityScheme) describe() string {
	switch {
	case s.HTTP != nil:
		return fmt.Sprintf("HTTP %.40s", s.HTTP.Scheme)
	case s.APIKey != nil:
		return fmt.Sprintf("an API key in the %.10s %.60s", s.APIKey.Location, s.APIKey.Name)
	case s.OAuth2 != nil:
		return "OAuth 2"
	case s.OpenIDConnect != nil:
		return "OpenID Connect"
	case s.MutualTLS != nil:
		return "a client certificate"
	default:
		return ""
	}
}
