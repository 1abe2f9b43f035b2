package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/cardsig"
	"github.com/didwba/didwba/internal/document"
)

// These bound what is kept of one card.
const (
	maxProblems   = 20
	maxInterfaces = 32
)

// A wireCard has the members of every version's card, in the loosest shapes that agents serve.
type wireCard struct {
	Name               string
	Description        string
	Version            string
	DocumentationURL   string
	DefaultInputModes  []string
	DefaultOutputModes []string
	Capabilities       json.RawMessage
	Skills             json.RawMessage
	SecuritySchemes    map[string]json.RawMessage

	// These belong to version 1.0.
	SupportedInterfaces  document.List[wireInterface]
	SecurityRequirements document.List[struct{ Schemes document.Object }]

	// These belong to version 0.3.
	URL                               string
	ProtocolVersion                   string
	PreferredTransport                string
	AdditionalInterfaces              document.List[wireInterface]
	SupportsAuthenticatedExtendedCard bool
	Security                          document.List[document.Object]

	// This belongs to version 0.1.
	Authentication struct{ Schemes document.List[string] }
}

type wireInterface struct {
	URL             string
	ProtocolBinding string
	Transport       string
	ProtocolVersion string
	Tenant          string
}

// ReadCard reads a card of any version. It never fails: it keeps what it can use, and lists what is wrong
// in [Card.Problems]. Relative endpoints are resolved against base, which may be nil.
//
// ReadCard does not check the card's signatures.
func ReadCard(raw json.RawMessage, base *url.URL) *Card {
	if base == nil {
		base = &url.URL{}
	}

	wire := document.Lenient[wireCard](raw)
	card := &Card{
		Name:               strings.TrimSpace(wire.Name),
		Description:        wire.Description,
		Version:            wire.Version,
		DocumentationURL:   wire.DocumentationURL,
		Capabilities:       document.Lenient[Capabilities](wire.Capabilities),
		InputModes:         wire.DefaultInputModes,
		OutputModes:        wire.DefaultOutputModes,
		URL:                wire.URL,
		ProtocolVersion:    wire.ProtocolVersion,
		PreferredTransport: wire.PreferredTransport,
		JSON:               raw,
	}
	if wire.SupportsAuthenticatedExtendedCard {
		card.ExtendedCard = true
	}

	if card.Name == "" {
		card.report("it has no name")
	}
	if wire.Capabilities == nil || wire.Capabilities[0] != '{' {
		card.report("capabilities is not an object")
	}

	card.readInterfaces(wire, base)
	card.readSkills(wire)
	card.readSecurity(wire)
	card.reportUnknownMembers(raw)

	return card
}

func (c *Card) report(format string, args ...any) {
	c.addProblem(Problem{Message: fmt.Sprintf(format, args...)})
}

func (c *Card) reportVersion(format string, args ...any) {
	c.addProblem(Problem{Message: fmt.Sprintf(format, args...), OfVersion: true})
}

func (c *Card) addProblem(problem Problem) {
	if len(c.Problems) < maxProblems && !slices.Contains(c.Problems, problem) {
		c.Problems = append(c.Problems, problem)
	}
}

func (c *Card) reportUnknownMembers(raw json.RawMessage) {
	var unknown []string
	for _, member := range document.Lenient[document.Object](raw) {
		if !isCardMember(member.Name) {
			unknown = append(unknown, member.Name)
		}
	}

	if unknown != nil {
		c.report("members that A2A does not define were ignored: %.200s", strings.Join(unknown, ", "))
	}
}

// isCardMember reports whether a card of any version has a member of that name.
func isCardMember(name string) bool {
	switch name {
	case "signatures", "url", "protocolVersion", "preferredTransport", "additionalInterfaces", "security",
		"supportsAuthenticatedExtendedCard", "authentication":
		return true
	default:
		return cardsig.IsCardMember(name)
	}
}

// readInterfaces collects the endpoints of every layout. An entry of "supportedInterfaces" is of version
// 1.0 unless the card names another. An endpoint in the layout of 0.3 is of 0.3, whatever the card claims.
func (c *Card) readInterfaces(wire wireCard, base *url.URL) {
	claimedVersion := majorMinor(wire.ProtocolVersion)

	for _, entry := range wire.SupportedInterfaces {
		if entry.ProtocolBinding == "" {
			c.reportVersion("an entry of supportedInterfaces has no protocolBinding")
		}
		if entry.ProtocolVersion == "" {
			c.reportVersion("an entry of supportedInterfaces has no protocolVersion")
		}

		ownVersion := majorMinor(entry.ProtocolVersion)
		c.addInterface(entry, cmp.Or(ownVersion, claimedVersion, Version1), base)
	}

	hasLayoutOfV03 := wire.URL != "" && wire.SupportedInterfaces == nil
	if hasLayoutOfV03 {
		switch claimedVersion {
		case Version03, "0.2":
		case "":
			c.reportVersion("it has no protocolVersion, and is read as 0.3")
		default:
			c.reportVersion("it claims version %.20q, but has the layout of 0.3", wire.ProtocolVersion)
		}
	}

	if wire.URL != "" {
		c.addInterface(wireInterface{URL: wire.URL, Transport: wire.PreferredTransport}, Version03, base)
	}
	for _, entry := range wire.AdditionalInterfaces {
		c.addInterface(entry, Version03, base)
	}

	if c.Interfaces == nil {
		c.report("it names no endpoint")
	}
}

// addInterface lists an endpoint once, with its binding and its URL in their standard forms.
func (c *Card) addInterface(wire wireInterface, version string, base *url.URL) {
	writtenBinding := cmp.Or(wire.ProtocolBinding, wire.Transport, JSONRPC)
	endpoint := Interface{
		URL:     strings.TrimSpace(wire.URL),
		Binding: standardBinding(writtenBinding),
		Version: version,
		Tenant:  wire.Tenant,
	}
	if endpoint.Binding != writtenBinding {
		c.report("the binding %.40q is read as %s", writtenBinding, endpoint.Binding)
	}

	if endpoint.Binding == JSONRPC || endpoint.Binding == HTTPJSON {
		address, ok := resolveEndpoint(base, endpoint.URL)
		if !ok {
			c.report("an endpoint is not a plain http or https URL")
			return
		}
		if !strings.Contains(endpoint.URL, "://") {
			c.report("the endpoint %.100q is not an absolute URL", endpoint.URL)
		}
		endpoint.URL = address
	}

	if len(c.Interfaces) < maxInterfaces && !slices.Contains(c.Interfaces, endpoint) {
		c.Interfaces = append(c.Interfaces, endpoint)
	}
}

// standardBinding returns the standard name of a binding that a card spells in its own way.
func standardBinding(name string) string {
	withoutSeparators := strings.NewReplacer("-", "", "_", "", "+", "", " ", "")

	switch withoutSeparators.Replace(strings.ToUpper(name)) {
	case "JSONRPC", "JSONRPC2.0":
		return JSONRPC
	case "HTTPJSON", "REST", "HTTP":
		return HTTPJSON
	default:
		return name
	}
}

// resolveEndpoint returns a link as an absolute http or https URL. It refuses one with credentials.
func resolveEndpoint(base *url.URL, link string) (string, bool) {
	address, err := base.Parse(link)
	if err != nil || link == "" {
		return "", false
	}

	isHTTP := address.Scheme == "http" || address.Scheme == "https"
	if !isHTTP || address.Host == "" || address.User != nil {
		return "", false
	}

	address.Fragment = ""
	return address.String(), true
}

// majorMinor turns a version such as "v1" or "0.3.0" into the form MAJOR.MINOR.
func majorMinor(version string) string {
	version = strings.ToLower(strings.TrimSpace(version))
	version = strings.TrimPrefix(version, "v")
	if version == "" {
		return ""
	}

	major, rest, hasMinor := strings.Cut(version, ".")
	if !hasMinor {
		return major + ".0"
	}

	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor
}

// readSkills takes a list of skills, a list of bare names, or an object of skills by their ids.
func (c *Card) readSkills(wire wireCard) {
	if wire.Skills == nil || wire.Skills[0] != '[' {
		c.report("skills is not a list")
	}

	// Where skills are bare names, a list under "capabilities" may describe them.
	skillsByID := map[string]Skill{}
	for _, skill := range document.Lenient[[]Skill](wire.Capabilities) {
		skillsByID[skill.ID] = skill
	}

	// "skills" is an object or a list. The items of a list are treated as members with no name.
	entries := document.Lenient[document.Object](wire.Skills)
	for _, item := range document.Lenient[[]json.RawMessage](wire.Skills) {
		entries = append(entries, document.Member{Value: item})
	}

	seen := map[string]bool{}
	for _, entry := range entries {
		skill := c.readSkill(entry, skillsByID)
		if skill.ID == "" {
			continue
		}
		if seen[skill.ID] {
			c.report("the skill %.100q is listed twice", skill.ID)
			continue
		}

		seen[skill.ID] = true
		c.Skills = append(c.Skills, skill)
	}
}

// readSkill reads one entry of "skills". An entry of a list has no name.
func (c *Card) readSkill(entry document.Member, skillsByID map[string]Skill) Skill {
	bareName := document.Lenient[string](entry.Value)
	if bareName != "" && entry.Name == "" {
		c.report("skills are bare names, not objects")

		skill := skillsByID[bareName]
		skill.ID = bareName
		return skill
	}

	skill := document.Lenient[Skill](entry.Value)
	if skill.ID == "" {
		c.report("a skill has no id")
		skill.ID = cmp.Or(entry.Name, skill.Name)
	}
	return skill
}
