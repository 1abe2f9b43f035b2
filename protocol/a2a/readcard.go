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

// ReadCard reads all that it can of valid JSON, and lists what is wrong in [Card.Problems]. Relative
// endpoints are resolved against base, which may be nil.
func ReadCard(raw json.RawMessage, base *url.URL) *Card {
	if base == nil {
		base = &url.URL{}
	}

	written := document.Lenient[wireCard](raw)
	card := &Card{
		Name:               strings.TrimSpace(written.Name),
		Description:        written.Description,
		Version:            written.Version,
		DocumentationURL:   written.DocumentationURL,
		Capabilities:       document.Lenient[Capabilities](written.Capabilities),
		InputModes:         written.DefaultInputModes,
		OutputModes:        written.DefaultOutputModes,
		URL:                written.URL,
		ProtocolVersion:    written.ProtocolVersion,
		PreferredTransport: written.PreferredTransport,
		JSON:               raw,
	}
	if written.SupportsAuthenticatedExtendedCard {
		card.ExtendedCard = true
	}

	if card.Name == "" {
		card.report("it has no name")
	}
	if written.Capabilities == nil || written.Capabilities[0] != '{' {
		card.report("capabilities is not an object")
	}

	card.readInterfaces(written, base)
	card.readSkills(written)
	card.readSecurity(written)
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

// readInterfaces lets the layout decide the version wherever the card names none, or names one that
// cannot be true.
func (c *Card) readInterfaces(written wireCard, base *url.URL) {
	claimedVersion := majorMinor(written.ProtocolVersion)

	for _, entry := range written.SupportedInterfaces {
		if entry.ProtocolBinding == "" {
			c.reportVersion("an entry of supportedInterfaces has no protocolBinding")
		}
		if entry.ProtocolVersion == "" {
			c.reportVersion("an entry of supportedInterfaces has no protocolVersion")
		}

		ownVersion := majorMinor(entry.ProtocolVersion)
		c.addInterface(entry, cmp.Or(ownVersion, claimedVersion, Version1), base)
	}

	hasLayoutOfV03 := written.URL != "" && written.SupportedInterfaces == nil
	if hasLayoutOfV03 {
		switch claimedVersion {
		case Version03, "0.2":
		case "":
			c.reportVersion("it has no protocolVersion, and is read as 0.3")
		default:
			c.reportVersion("it claims version %.20q, but has the layout of 0.3", written.ProtocolVersion)
		}
	}

	if written.URL != "" {
		c.addInterface(wireInterface{URL: written.URL, Transport: written.PreferredTransport}, Version03, base)
	}
	for _, entry := range written.AdditionalInterfaces {
		c.addInterface(entry, Version03, base)
	}

	if c.Interfaces == nil {
		c.report("it names no endpoint")
	}
}

func (c *Card) addInterface(written wireInterface, version string, base *url.URL) {
	writtenBinding := cmp.Or(written.ProtocolBinding, written.Transport, JSONRPC)
	endpoint := Interface{
		URL:     strings.TrimSpace(written.URL),
		Binding: standardBinding(writtenBinding),
		Version: version,
		Tenant:  written.Tenant,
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
func standardBinding(written string) string {
	withoutSeparators := strings.NewReplacer("-", "", "_", "", "+", "", " ", "")

	switch withoutSeparators.Replace(strings.ToUpper(written)) {
	case "JSONRPC", "JSONRPC2.0":
		return JSONRPC
	case "HTTPJSON", "REST", "HTTP":
		return HTTPJSON
	default:
		return written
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

	numbers := strings.SplitN(version+".0", ".", 3)
	return numbers[0] + "." + numbers[1]
}

// readSkills takes a list of skills, a list of bare names, or an object of skills by their ids.
func (c *Card) readSkills(written wireCard) {
	if written.Skills == nil || written.Skills[0] != '[' {
		c.report("skills is not a list")
	}

	// Where skills are bare names, a list under "capabilities" may describe them.
	described := map[string]Skill{}
	for _, skill := range document.Lenient[[]Skill](written.Capabilities) {
		described[skill.ID] = skill
	}

	entries := document.Lenient[document.Object](written.Skills)
	for _, item := range document.Lenient[[]json.RawMessage](written.Skills) {
		entries = append(entries, document.Member{Value: item})
	}

	seen := map[string]bool{}
	for _, entry := range entries {
		skill := c.readSkill(entry, described)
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
func (c *Card) readSkill(entry document.Member, described map[string]Skill) Skill {
	bareName := document.Lenient[string](entry.Value)
	if bareName != "" && entry.Name == "" {
		c.report("skills are bare names, not objects")

		skill := described[bareName]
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
