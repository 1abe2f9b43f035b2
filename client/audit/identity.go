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
	"github.com/didwba/didwba/internal/wire"
)

// Each protocol has its own spellings of the member that says how to authenticate, and of the
// scheme's name inside that member.
var (
	securityMember = regexp.MustCompile(`(?i)^(ad:)?(security|auth)`)
	schemeName     = regexp.MustCompile(`(?i)"did[-:_]?wba"`)
)

// declaringProtocols returns the protocols in which a description names did:wba as a way to authenticate.
func (s *Site) declaringProtocols() []string {
	return protocolsOf(filter(s.agents, s.declaresScheme))
}

func (s *Site) declaresScheme(agent client.Agent) bool {
	for _, member := range s.members(agent) {
		if securityMember.MatchString(member.Name) && schemeName.Match(member.Value) {
			return true
		}
	}

	return false
}

func schemeDeclared(site *Site) verdict {
	if site.agents == nil {
		return NA.because("there is no description")
	}

	declaring := site.declaringProtocols()
	if len(declaring) == 0 {
		return Fail.because("no description names did:wba as a way to authenticate")
	}

	return Pass.because("it is declared in %s", strings.Join(declaring, ", "))
}

// challenge judges whether an unsigned request is answered with a did:wba challenge.
func challenge(site *Site) verdict {
	madeUp := site.madeUpPage

	pages := []page{madeUp}
	for _, path := range slices.Sorted(maps.Keys(site.pages)) {
		pages = append(pages, site.pages[path])
	}

	for _, answer := range pages {
		if hasChallenge(answer) {
			return Pass.because("%s answers 401 with a %s challenge", answer.name, wire.AuthScheme)
		}
	}

	switch {
	case madeUp.status == http.StatusUnauthorized:
		return Fail.because("%s answers 401 with no %s challenge", madeUp.name, wire.AuthScheme)
	case len(site.declaringProtocols()) > 0 || madeUp.wasSkipped():
		return NA.because("no public path asks for credentials, and an audit tries no action")
	default:
		return Fail.because("no path that was read, nor the made-up %s, answers with a %s challenge",
			madeUp.name, wire.AuthScheme)
	}
}

func hasChallenge(answer page) bool {
	isDIDWba := func(offered wire.Auth) bool { return offered.Is(wire.AuthScheme) }

	return answer.status == http.StatusUnauthorized && slices.ContainsFunc(wire.Challenges(answer.header), isDIDWba)
}

// agentDID judges whether the DIDs that the descriptions name can be used.
func agentDID(site *Site) verdict {
	if site.agents == nil {
		return NA.because("there is no description")
	}
	if site.identities == nil {
		return Fail.because("no description names the agent's DID")
	}

	var resolved, faulty, skipped []string
	for _, named := range site.identities {
		switch {
		case errors.Is(named.err, errSkipped):
			skipped = append(skipped, fmt.Sprintf("%s: %v", named.id, named.err))
		case named.err != nil:
			faulty = append(faulty, named.err.Error())
		case named.doc.Deactivated():
			faulty = append(faulty, named.id.String()+" is deactivated")
		default:
			resolved = append(resolved, named.id.String())
		}
	}

	if len(resolved) == 0 && len(faulty) == 0 {
		return NA.because("%s", firstFew(skipped, "; "))
	}

	return tally{
		total:  len(resolved) + len(faulty),
		faulty: faulty,
		passed: "resolved: " + firstFew(resolved, ", "),
		failed: "the DID cannot be used",
	}.verdict()
}

// proofs judges the signatures on the descriptions. One that is invalid fails the signal.
func proofs(site *Site) verdict {
	var valid, unsigned, unchecked []string

	for _, agent := range site.agents {
		name := site.shortName(agent.URL)

		switch site.proofOf(agent) {
		case client.ProofValid:
			valid = append(valid, name)
		case client.ProofAbsent:
			unsigned = append(unsigned, name)
		case client.ProofUnchecked:
			unchecked = append(unchecked, name)
		case client.ProofInvalid:
			reasons := filter(site.problemsAt(agent.URL), isProofProblem)
			return Fail.because("%s: %s", name, firstFew(messagesOf(reasons), "; "))
		}
	}

	if len(valid) > 0 || len(unsigned) > 0 {
		return tally{
			total:  len(valid) + len(unsigned),
			faulty: unsigned,
			passed: "valid: " + firstFew(valid, ", "),
			failed: "not signed",
		}.verdict()
	}

	if len(unchecked) > 0 {
		return NA.because("signed, by a key that no DID could supply: %s", firstFew(unchecked, ", "))
	}

	return NA.because("there is no ANP description or A2A card")
}

// proofOf returns the state of an agent's proof. A proof whose DID did not resolve counts as
// unchecked, since the DID has a signal of its own.
func (s *Site) proofOf(agent client.Agent) client.Proof {
	signer := s.identity(agent.DID)
	if agent.Proof == client.ProofInvalid && signer != nil && signer.err != nil {
		return client.ProofUnchecked
	}

	return agent.Proof
}

func isProofProblem(problem client.Problem) bool {
	return problem.Code == client.ProblemProof
}
