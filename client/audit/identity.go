package audit

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/wire"
)

var (
	securityMember = regexp.MustCompile(`(?i)^(ad:)?(security|auth)`)
	schemeName     = regexp.MustCompile(`(?i)"did[-:_]?wba"`)
)

// declaring returns the protocols whose description names the scheme where it says
// how to authenticate. Each protocol spells that place in its own ways.
func (s *Site) declaring() []string {
	return slices.DeleteFunc(s.protocols(), func(protocol string) bool {
		return !slices.ContainsFunc(s.agentsOf(protocol), func(agent client.Agent) bool {
			return slices.ContainsFunc(s.members(agent), func(m document.Member) bool {
				return securityMember.MatchString(m.Name) && schemeName.Match(m.Value)
			})
		})
	})
}

func schemeDeclared(s *Site) verdict {
	switch declaring := s.declaring(); {
	case s.agents == nil:
		return NA.because("there is no description")
	case len(declaring) == 0:
		return Fail.because("no description names did:wba as a way to authenticate")
	default:
		return Pass.because("it is declared in %s", strings.Join(declaring, ", "))
	}
}

func challenge(s *Site) verdict {
	pages := []page{s.nowhere}
	for _, path := range slices.Sorted(maps.Keys(s.places)) {
		pages = append(pages, s.places[path])
	}
	for _, p := range pages {
		if p.status == http.StatusUnauthorized && slices.ContainsFunc(wire.Challenges(p.header), func(a wire.Auth) bool { return a.Is(wire.Scheme) }) {
			return Pass.because("%s answers 401 with a %s challenge", p.name, wire.Scheme)
		}
	}
	switch {
	case s.nowhere.status == http.StatusUnauthorized:
		return Fail.because("%s answers 401 with no %s challenge", s.nowhere.name, wire.Scheme)
	case len(s.declaring()) > 0 || s.nowhere.skipped():
		return NA.because("no public path asks for credentials, and an audit tries no action")
	}
	return Fail.because("no path that was read, nor the made-up %s, answers with a %s challenge", s.nowhere.name, wire.Scheme)
}

func agentDID(s *Site) verdict {
	if s.agents == nil {
		return NA.because("there is no description")
	} else if s.identities == nil {
		return Fail.because("no description names the agent's DID")
	}
	var resolved, faults, unread []string
	for _, i := range s.identities {
		switch {
		case errors.Is(i.err, errSkipped):
			unread = append(unread, fmt.Sprintf("%s: %v", i.id, i.err))
		case i.err != nil:
			faults = append(faults, i.err.Error())
		case i.doc.Deactivated():
			faults = append(faults, i.id.String()+" is deactivated")
		default:
			resolved = append(resolved, i.id.String())
		}
	}
	if resolved == nil && faults == nil {
		return NA.because("%s", some(unread, "; "))
	}
	return share(len(resolved)+len(faults), faults, "resolved: "+some(resolved, ", "), "the DID cannot be used")
}

func proofs(s *Site) verdict {
	var valid, absent, unchecked []string
	for _, agent := range s.agents {
		name := s.short(agent.URL)
		unresolved := slices.ContainsFunc(s.identities, func(i identity) bool { return i.id == agent.DID && i.err != nil })
		switch {
		case agent.Proof == client.ProofValid:
			valid = append(valid, name)
		case agent.Proof == client.ProofAbsent:
			absent = append(absent, name)
		case agent.Proof == client.ProofUnchecked || agent.Proof == client.ProofInvalid && unresolved:
			unchecked = append(unchecked, name)
		case agent.Proof == client.ProofInvalid:
			why := slices.DeleteFunc(s.problemsAt(s.document(agent.URL).page), func(m string) bool { return !proofFault.MatchString(m) })
			return Fail.because("%s: %s", name, some(why, "; "))
		}
	}
	switch {
	case valid != nil || absent != nil:
		return share(len(valid)+len(absent), absent, "valid: "+some(valid, ", "), "not signed")
	case unchecked != nil:
		return NA.because("signed, by a key that no DID could supply: %s", some(unchecked, ", "))
	}
	return NA.because("there is no ANP description or A2A card")
}
