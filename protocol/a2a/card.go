package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// Where a card is served. Other protocols use the old path too.
const (
	CardPath    = "/.well-known/agent-card.json"
	OldCardPath = "/.well-known/agent.json"
)

// The bindings that need only HTTP.
const (
	JSONRPC  = "JSONRPC"
	HTTPJSON = "HTTP+JSON"
)

// A Card is what a caller needs of an agent card, whichever layout it had.
type Card struct {
	Name, Description, DocumentationURL string
	// Interfaces are in the agent's order of preference.
	Interfaces []Interface
	Skills     []Skill
	Extensions []Extension
	// Security lists ways to authenticate, in words. Any one will do.
	Security []string

	Streaming, PushNotifications, ExtendedCard bool

	// Faults are the departures from the specification that were read past.
	Faults []string
	// JSON is the card as it was read.
	JSON json.RawMessage
}

// An Interface is an endpoint. Its version is MAJOR.MINOR.
type Interface struct {
	URL     string `json:"url"`
	Binding string `json:"protocolBinding"`
	Version string `json:"protocolVersion"`
	Tenant  string `json:"tenant,omitempty"`
}

// A Skill is something that an agent says it can do.
type Skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags,omitempty"`
	Examples    []string `json:"examples,omitempty"`
	InputModes  []string `json:"inputModes,omitempty"`
	OutputModes []string `json:"outputModes,omitempty"`
}

// An Extension may be ignored unless it is Required.
type Extension struct {
	URI         string          `json:"uri"`
	Description string          `json:"description,omitempty"`
	Required    bool            `json:"required,omitempty"`
	Params      json.RawMessage `json:"params,omitempty"`
}

// IsCard tells a card from other protocols' documents. At [CardPath], which is
// ours alone, it asks for less.
func IsCard(raw json.RawMessage, atCardPath bool) bool {
	members := document.Lenient[document.Object](raw)
	text := func(name string) string { return document.Lenient[string](members.Get(name)) }
	has := func(name string) bool { return members.Get(name) != nil && string(members.Get(name)) != "null" }
	switch {
	case text("protocol") == "agent-resource-web" || text("message_endpoint") != "":
		return false
	case has("supportedInterfaces") || has("skills") && has("url"):
		return true
	}
	return atCardPath && has("name") && (has("skills") || has("url") && has("capabilities"))
}

type wireCard struct {
	Name, Description, DocumentationURL       string
	URL, ProtocolVersion, PreferredTransport  string
	SupportedInterfaces, AdditionalInterfaces document.List[wireInterface]
	Capabilities, Skills                      json.RawMessage
	SupportsAuthenticatedExtendedCard         bool
	SecuritySchemes                           map[string]json.RawMessage
	Security                                  document.List[document.Object]
	SecurityRequirements                      document.List[struct{ Schemes document.Object }]
	Authentication                            struct{ Schemes document.List[string] }
}

type wireInterface struct{ URL, ProtocolBinding, Transport, ProtocolVersion, Tenant string }

// ReadCard reads all that it can of valid JSON. Links are relative to from, unless that is nil.
func ReadCard(raw json.RawMessage, from *url.URL) *Card {
	w := document.Lenient[wireCard](raw)
	can := document.Lenient[struct {
		Streaming, PushNotifications, ExtendedAgentCard bool
		Extensions                                      []Extension
	}](w.Capabilities)
	c := &Card{
		Name: strings.TrimSpace(w.Name), Description: w.Description, DocumentationURL: w.DocumentationURL, Extensions: can.Extensions,
		Streaming: can.Streaming, PushNotifications: can.PushNotifications, ExtendedCard: can.ExtendedAgentCard || w.SupportsAuthenticatedExtendedCard,
		JSON: raw,
	}
	if c.Name == "" {
		c.fault("it has no name")
	}
	if w.Capabilities == nil || w.Capabilities[0] != '{' {
		c.fault("capabilities is not an object")
	}
	c.readInterfaces(w, cmp.Or(from, &url.URL{}))
	c.readSkills(w)
	c.readSecurity(w)
	var invented []string
	for _, m := range document.Lenient[document.Object](raw) {
		if _, known := cardFields[m.Name]; !known && !slices.Contains(otherCardFields, m.Name) {
			invented = append(invented, m.Name)
		}
	}
	if invented != nil {
		c.fault("members that A2A does not define were ignored: %.200s", strings.Join(invented, ", "))
	}
	return c
}

// otherCardFields are those that cardFields leaves out: of earlier versions, or never signed.
var otherCardFields = strings.Fields(`signatures url protocolVersion preferredTransport additionalInterfaces security
	supportsAuthenticatedExtendedCard authentication`)

const maxFaults, maxInterfaces = 20, 32

func (c *Card) fault(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(c.Faults) < maxFaults && !slices.Contains(c.Faults, text) {
		c.Faults = append(c.Faults, text)
	}
}

// readInterfaces decides the version by the layout wherever the card's own word is
// missing or cannot be true.
func (c *Card) readInterfaces(w wireCard, from *url.URL) {
	claimed := majorMinor(w.ProtocolVersion)
	for _, in := range w.SupportedInterfaces {
		if in.ProtocolBinding == "" {
			c.fault("an entry of supportedInterfaces has no protocolBinding")
		}
		if in.ProtocolVersion == "" {
			c.fault("an entry of supportedInterfaces has no protocolVersion")
		}
		c.addInterface(in, cmp.Or(majorMinor(in.ProtocolVersion), claimed, "1.0"), from)
	}
	if w.URL != "" {
		if w.SupportedInterfaces == nil && claimed == "" {
			c.fault("it has no protocolVersion, and is read as 0.3")
		} else if w.SupportedInterfaces == nil && claimed != "0.3" && claimed != "0.2" {
			c.fault("it claims version %.20q, but has the layout of 0.3", w.ProtocolVersion)
		}
		c.addInterface(wireInterface{URL: w.URL, Transport: w.PreferredTransport}, "0.3", from)
	}
	for _, in := range w.AdditionalInterfaces {
		c.addInterface(in, "0.3", from)
	}
	if c.Interfaces == nil {
		c.fault("it names no endpoint")
	}
}

func (c *Card) addInterface(w wireInterface, version string, from *url.URL) {
	written := cmp.Or(w.ProtocolBinding, w.Transport, JSONRPC)
	in := Interface{URL: strings.TrimSpace(w.URL), Binding: written, Version: version, Tenant: w.Tenant}
	switch strings.NewReplacer("-", "", "_", "", "+", "", " ", "").Replace(strings.ToUpper(written)) {
	case "JSONRPC", "JSONRPC2.0":
		in.Binding = JSONRPC
	case "HTTPJSON", "REST", "HTTP":
		in.Binding = HTTPJSON
	}
	if in.Binding != written {
		c.fault("the binding %.40q is read as %s", written, in.Binding)
	}
	if in.Binding == JSONRPC || in.Binding == HTTPJSON {
		address, err := from.Parse(in.URL)
		if err != nil || in.URL == "" || address.Host == "" || address.User != nil || address.Scheme != "http" && address.Scheme != "https" {
			c.fault("an endpoint is not a plain http or https URL")
			return
		}
		if !strings.Contains(in.URL, "://") {
			c.fault("the endpoint %.100q is not an absolute URL", in.URL)
		}
		address.Fragment = ""
		in.URL = address.String()
	}
	if len(c.Interfaces) < maxInterfaces && !slices.Contains(c.Interfaces, in) {
		c.Interfaces = append(c.Interfaces, in)
	}
}

func majorMinor(version string) string {
	version = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(version)), "v")
	if version == "" {
		return ""
	}
	parts := strings.SplitN(version+".0", ".", 3)
	return parts[0] + "." + parts[1]
}

func (c *Card) readSkills(w wireCard) {
	// Where skills are bare names, a list of capabilities may describe them.
	described := map[string]Skill{}
	for _, s := range document.Lenient[[]Skill](w.Capabilities) {
		described[s.ID] = s
	}
	entries := document.Lenient[document.Object](w.Skills)
	if w.Skills == nil || w.Skills[0] != '[' {
		c.fault("skills is not a list")
	}
	for _, raw := range document.Lenient[[]json.RawMessage](w.Skills) {
		entries = append(entries, document.Member{Value: raw})
	}
	seen := map[string]bool{}
	for _, entry := range entries {
		s := document.Lenient[Skill](entry.Value)
		if name := document.Lenient[string](entry.Value); name != "" && entry.Name == "" {
			c.fault("skills are bare names, not objects")
			s = described[name]
			s.ID = name
		} else if s.ID == "" {
			c.fault("a skill has no id")
		}
		if s.ID = cmp.Or(s.ID, entry.Name, s.Name); seen[s.ID] {
			c.fault("the skill %.100q is listed twice", s.ID)
		} else if s.ID != "" {
			c.Skills, seen[s.ID] = append(c.Skills, s), true
		}
	}
}

func (c *Card) readSecurity(w wireCard) {
	if w.Security != nil && w.URL == "" {
		c.fault("security belongs to 0.3; in 1.0 it is securityRequirements")
	}
	if w.Authentication.Schemes != nil {
		c.fault("authentication belongs to 0.1")
	}
	for _, r := range w.SecurityRequirements {
		w.Security = append(w.Security, r.Schemes)
	}
	words, ways := map[string]string{}, map[string]bool{}
	for name, scheme := range w.SecuritySchemes {
		words[name] = describeScheme(scheme)
	}
	for _, all := range w.Security {
		if len(all) == 0 { // one of the ways is none
			return
		}
		ways[strings.Join(each(all, func(m document.Member) string { return cmp.Or(words[m.Name], m.Name) }), " and ")] = true
	}
	for _, name := range w.Authentication.Schemes {
		if name != "" && !strings.EqualFold(name, "none") && !strings.EqualFold(name, "public") {
			ways[name] = true
		}
	}
	c.Security = slices.Sorted(maps.Keys(ways))
}

func describeScheme(raw json.RawMessage) string {
	type scheme struct{ Type, Scheme, Name, In, Location string }
	s := document.Lenient[scheme](raw)
	for _, m := range document.Lenient[document.Object](raw) {
		if kind, wrapped := strings.CutSuffix(m.Name, "SecurityScheme"); wrapped {
			s = document.Lenient[scheme](m.Value)
			s.Type = kind
		}
	}
	switch s.Type {
	case "http", "httpAuth":
		return fmt.Sprintf("HTTP %.40s", s.Scheme)
	case "apiKey":
		return fmt.Sprintf("an API key in the %.10s %.60s", cmp.Or(s.In, s.Location, "header"), s.Name)
	case "oauth2":
		return "OAuth 2"
	case "openIdConnect":
		return "OpenID Connect"
	case "mtls", "mutualTLS":
		return "a client certificate"
	}
	return ""
}
