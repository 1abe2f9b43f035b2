package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// cardVersion judges whether the first A2A card keeps to the version that it claims.
func cardVersion(site *Site) verdict {
	agents := site.agentsOf(a2aFormat.protocol)
	if len(agents) == 0 {
		return NA.because("there is no %s", a2aFormat.noun)
	}

	agent := agents[0]
	card := a2a.ReadCard(site.descriptionJSON(agent), site.document(agent.URL).url)

	var faults []string
	for _, problem := range card.Problems {
		if problem.OfVersion {
			faults = append(faults, problem.Message)
		}
	}
	if len(faults) > 0 {
		return Fail.because("%s", firstFew(faults, "; "))
	}

	versions := interfaceVersions(card)
	if !slices.Contains(versions, "1.0") && !slices.Contains(versions, "0.3") {
		return Fail.because("no interface is of version 1.0 or 0.3")
	}

	members := site.members(agent)
	claimed := document.Lenient[string](members.Get("protocolVersion"))

	claims03 := strings.HasPrefix(claimed, "0.3")
	hasLayout10 := members.Get("supportedInterfaces") != nil
	hasURL03 := members.Get("url") != nil
	hasOtherMembers03 := members.Get("protocolVersion") != nil || members.Get("preferredTransport") != nil

	switch {
	case !hasLayout10 && !claims03:
		return Partial.because("it is of version %.20q, from before 0.3", claimed)
	case hasLayout10 && hasURL03 && !claims03:
		return Partial.because("it keeps the url of 0.3 beside supportedInterfaces, with no protocolVersion 0.3 for it")
	case hasLayout10 && !hasURL03 && hasOtherMembers03:
		return Partial.because("it has the layout of 1.0, and keeps protocolVersion or preferredTransport of 0.3")
	case len(agents) == 1 && cardVariesUnannounced(site, agent):
		return Partial.because(
			"the card depends on A2A-Version and has no Vary: A2A-Version, so a cache may serve the wrong one")
	default:
		return Pass.because("its interfaces are of version %s, and its layout agrees", firstFew(versions, " and "))
	}
}

// interfaceVersions returns each version of a card's interfaces once, in the card's order.
func interfaceVersions(card *a2a.Card) []string {
	var versions []string
	for _, endpoint := range card.Interfaces {
		version := fmt.Sprintf("%.20s", endpoint.Version)
		if !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}

	return versions
}

// cardVariesUnannounced reports whether a card depends on the header A2A-Version, with no Vary
// header to say so. A signed card is not judged, since its signature may differ each time.
func cardVariesUnannounced(site *Site, agent client.Agent) bool {
	if !site.unversionedCard.isFile() || site.members(agent).Get("signatures") != nil {
		return false
	}

	served := site.document(agent.URL)
	vary := strings.ToLower(strings.Join(served.header.Values("Vary"), ","))

	return site.unversionedCard.stableText() != served.stableText() && !strings.Contains(vary, "a2a-version")
}
