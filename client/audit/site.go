package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/wire"
)

// A Site is what a survey saw. [Site.Report] judges it.
type Site struct {
	origin   wire.Origin
	agents   []client.Agent
	problems []client.Problem

	// pages are the answers at the usual paths.
	pages map[string]page
	// madeUpPage is the answer at a path that no site has.
	madeUpPage page
	// unversionedCard is the A2A card that a client gets if it names no version.
	unversionedCard page
	// documents are the descriptions, with their collections and interfaces.
	documents []servedDocument

	identities []identity
	// trial is nil unless the user named an action to call.
	trial *Trial
}

// A servedDocument is a description, a collection or an interface, as the site served it.
type servedDocument struct {
	page
	// crossOrigin is the answer that a web page of another origin would get.
	crossOrigin page
}

// An identity is a DID that a description names. It has its document, or else an error.
type identity struct {
	id  did.DID
	doc *did.Document
	err error
}

// add takes the agents and problems of a discovery that the site does not have yet.
func (s *Site) add(found *client.Site) {
	for _, agent := range found.Agents {
		isSame := func(other client.Agent) bool { return other.Protocol == agent.Protocol && other.URL == agent.URL }
		if !slices.ContainsFunc(s.agents, isSame) {
			s.agents = append(s.agents, agent)
		}
	}

	for _, problem := range found.Problems {
		if !slices.Contains(s.problems, problem) {
			s.problems = append(s.problems, problem)
		}
	}
}

// document returns the document that was served from address, or nil.
func (s *Site) document(address string) *servedDocument {
	for i := range s.documents {
		if s.documents[i].url.String() == address {
			return &s.documents[i]
		}
	}

	return nil
}

// descriptionJSON returns an agent's description, which may have been served as YAML.
func (s *Site) descriptionJSON(agent client.Agent) json.RawMessage {
	description, _ := document.ToJSON(s.document(agent.URL).text) // The discovery has read the same text.

	return description
}

// members returns the members at the top of an agent's description.
func (s *Site) members(agent client.Agent) document.Object {
	return document.Lenient[document.Object](s.descriptionJSON(agent))
}

// identity returns nil for a DID that the survey did not try to resolve.
func (s *Site) identity(id did.DID) *identity {
	for i := range s.identities {
		if s.identities[i].id == id {
			return &s.identities[i]
		}
	}

	return nil
}

func (s *Site) agentsOf(protocol string) []client.Agent {
	return filter(s.agents, func(agent client.Agent) bool { return agent.Protocol == protocol })
}

// protocolsOf returns the sorted names of the agents' protocols, each once.
func protocolsOf(agents []client.Agent) []string {
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Protocol)
	}
	slices.Sort(names)

	return slices.Compact(names)
}

// problemsAt returns the problems of the document at address.
func (s *Site) problemsAt(address string) []client.Problem {
	return filter(s.problems, func(problem client.Problem) bool { return problem.URL == address })
}

// shortName is how evidence names an address: by its path, unless it is at another origin.
func (s *Site) shortName(address string) string {
	if rest, ok := strings.CutPrefix(address, s.origin.String()+"/"); ok {
		address = "/" + rest
	}

	return fmt.Sprintf("%.150s", address)
}

// originOf returns the zero Origin for anything but an http or https URL.
func originOf(address string) wire.Origin {
	target, _ := wire.ParseTarget(address)

	return target.Origin
}

// filter returns the items for which keep is true, or nil if there are none.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}

	return kept
}
