package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// A format is one protocol's description, and where clients look for it.
type format struct{ protocol, noun, path string }

var (
	anp       = format{"anp", "ANP description", collectionPath}
	a2aFormat = format{"a2a", "A2A card", a2a.CardPath}
	awas      = format{"awas", "AWAS manifest", manifestPath}
	agentJSON = format{"agent-json", "agent.json description", agentJSONPath}
	native    = format{"agent-native", "Agent Native manifest", nativePath}
)

// The clients report in words. These are the ones that have a signal of their own.
var (
	proofFault   = regexp.MustCompile(`^(its proof|its signer|bad card signature)`)
	versionFault = regexp.MustCompile(`^(an entry of supportedInterfaces|it has no protocolVersion|it claims version|\w+ belongs to \d)`)
)

func (f format) present(s *Site) verdict {
	agents, place := s.agentsOf(f.protocol), s.places[f.path]
	fault := place.fault()
	// ANP's place holds a collection, which only leads to the descriptions.
	leadsToOne := len(agents) > 0 && (f == anp && !slices.ContainsFunc(s.problemsAt(place), isNoCollection) ||
		slices.ContainsFunc(agents, func(a client.Agent) bool { return a.URL == place.url.String() }))
	if fault == "" && !leadsToOne {
		fault = fmt.Sprintf("%s gives no %s", place.name, f.noun)
		if why := cmp.Or(some(s.problemsAt(place), "; "), some(s.faults(f), "; ")); why != "" {
			fault += ": " + why
		}
	}
	switch {
	case fault == "":
		return Pass.because("%s gives %.80q, with %s", place.name, agents[0].Name, count(len(agents[0].Actions), "action"))
	case len(agents) > 0:
		return Partial.because("there is one at %s, but %s", s.short(agents[0].URL), fault)
	case place.skipped():
		return NA.because("%s", fault)
	}
	return Fail.because("%s", fault)
}

func isNoCollection(message string) bool {
	return strings.HasPrefix(message, "it is not a") || strings.HasPrefix(message, "bad JSON")
}

func (s *Site) problemsAt(p page) (messages []string) {
	for _, problem := range s.problems {
		if problem.URL == p.url.String() {
			messages = append(messages, problem.Message)
		}
	}
	return messages
}

// faults are the problems in a format's own documents. Its client also tries places
// that need hold nothing.
func (s *Site) faults(f format) (faults []string) {
	tried := []string{"/", robotsPath, collectionPath, a2a.CardPath, manifestPath, agentJSONPath, nativePath}
	for _, p := range s.problems {
		name := s.short(p.URL)
		own := slices.ContainsFunc(s.agentsOf(f.protocol), func(a client.Agent) bool { return a.URL == p.URL }) ||
			name == f.path && s.places[name].fault() == ""
		if p.Protocol == f.protocol && (own || !slices.Contains(tried, name)) && !proofFault.MatchString(p.Message) && !versionFault.MatchString(p.Message) {
			faults = append(faults, name+": "+p.Message)
		}
	}
	return faults
}

func (f format) valid(s *Site) verdict {
	agents := s.agentsOf(f.protocol)
	if len(agents) == 0 {
		return NA.because("there is no %s", f.noun)
	}
	var faults, unread []string
	for _, fault := range s.faults(f) {
		if strings.Contains(fault, errSkipped.Error()+", since") {
			unread = append(unread, fault)
		} else {
			faults = append(faults, fault)
		}
	}
	callable := 0
	for _, agent := range agents {
		faults = append(faults, f.missing(s, agent)...)
		for _, action := range agent.Actions {
			if action.Unavailable == "" {
				callable++
			} else if !slices.ContainsFunc(faults[:min(len(faults), 300)], func(f string) bool { return strings.Contains(f, action.Unavailable) }) {
				faults = append(faults, fmt.Sprintf("%.80s cannot be called: %.200s", action.ID, action.Unavailable))
			}
		}
	}
	switch {
	case faults != nil && callable == 0 && unread == nil:
		return Fail.because("%s", some(faults, "; "))
	case faults != nil:
		return Partial.because("%s", some(faults, "; "))
	case callable == 0 && unread != nil:
		return NA.because("%s", some(unread, "; "))
	case callable == 0:
		return Partial.because("it has no fault, but lists no action")
	}
	return Pass.because("no fault, and %s can be called", count(callable, "action"))
}

// missing names the required members that a client can do without.
func (f format) missing(s *Site, agent client.Agent) (faults []string) {
	var absent []string
	if agent.Name == "" && (f == anp || f == agentJSON) {
		absent = []string{"name"}
	} else if f == a2aFormat {
		card := s.members(agent)
		absent = slices.DeleteFunc([]string{"description", "version", "defaultInputModes", "defaultOutputModes"}, func(name string) bool { return card.Get(name) != nil })
	}
	if len(absent) == 0 {
		return nil
	}
	return []string{s.short(agent.URL) + ": it has no " + strings.Join(absent, ", ")}
}

func (s *Site) members(agent client.Agent) document.Object {
	raw, _ := document.ToJSON(s.document(agent.URL).text) // its client has read it
	return document.Lenient[document.Object](raw)
}

func cardVersion(s *Site) verdict {
	cards := s.agentsOf(a2aFormat.protocol)
	if len(cards) == 0 {
		return NA.because("there is no %s", a2aFormat.noun)
	}
	doc, members := s.document(cards[0].URL), s.members(cards[0])
	raw, _ := document.ToJSON(doc.text) // its client has read it
	card := a2a.ReadCard(raw, doc.url)
	if faults := slices.DeleteFunc(card.Faults, func(f string) bool { return !versionFault.MatchString(f) }); len(faults) > 0 {
		return Fail.because("%s", some(faults, "; "))
	}
	var versions []string
	for _, in := range card.Interfaces {
		if version := fmt.Sprintf("%.20s", in.Version); !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	claimed := document.Lenient[string](members.Get("protocolVersion"))
	varies := strings.Contains(strings.ToLower(strings.Join(doc.header.Values("Vary"), ",")), "a2a-version")
	switch current := members.Get("supportedInterfaces") != nil; {
	case !slices.Contains(versions, "1.0") && !slices.Contains(versions, "0.3"):
		return Fail.because("no interface is of version 1.0 or 0.3")
	case !current && !strings.HasPrefix(claimed, "0.3"):
		return Partial.because("it is of version %.20q, from before 0.3", claimed)
	case current && members.Get("url") != nil && !strings.HasPrefix(claimed, "0.3"):
		return Partial.because("it keeps the url of 0.3 beside supportedInterfaces, with no protocolVersion 0.3 for it")
	case current && members.Get("url") == nil && (members.Get("protocolVersion") != nil || members.Get("preferredTransport") != nil):
		return Partial.because("it has the layout of 1.0, and keeps protocolVersion or preferredTransport of 0.3")
	case s.plainCard.fault() == "" && s.plainCard.gist() != doc.gist() && len(cards) == 1 && !varies && members.Get("signatures") == nil:
		return Partial.because("the card depends on A2A-Version and has no Vary: A2A-Version, so a cache may serve the wrong one")
	}
	return Pass.because("its interfaces are of version %s, and its layout agrees", some(versions, " and "))
}
