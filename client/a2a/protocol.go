// Package a2a calls agents that speak the Agent2Agent protocol, versions 1.0 and 0.3, over JSON-RPC
// and HTTP+JSON. Cards, messages and tasks are the types of [github.com/didwba/didwba/protocol/a2a].
//
// Give [Protocol] to [client.New], and each skill of a card becomes an action. To work with messages,
// files, tasks and push settings, get a [Client]: from [FetchCard] and [NewClient], or from [ClientOf].
//
// An agent's refusal is a [*client.Error] whose code, such as TASK_NOT_FOUND, is the same for every
// version and binding.
package a2a

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/protocol/a2a"
)

// Protocol finds A2A cards for a [client.Client].
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "a2a" }

// probedCards holds what one folder has at the current path of a card and at the old path. Either
// may be nil.
type probedCards struct {
	current *client.Document
	old     *client.Document
}

// Probe implements [client.Protocol]. It looks for a card below the path that the caller named, and uses
// the card of the whole host only if there is none.
func (Protocol) Probe(ctx context.Context, visit *client.Visit) []client.Agent {
	folders := cardFolders(visit.Base)
	probed := make([]probedCards, len(folders))

	var probes sync.WaitGroup
	for i, folder := range folders {
		probes.Go(func() { probed[i].current = visit.Probe(ctx, folder+a2a.CardPath, cardHeader()) })
		// With no header of its own, this fetch is shared with the other protocols that use the path.
		probes.Go(func() { probed[i].old = visit.Probe(ctx, folder+a2a.OldCardPath, nil) })
	}
	probes.Wait()

	for _, cards := range probed {
		agents := cards.agents(ctx, visit)
		if agents != nil {
			return agents
		}
	}
	return nil
}

// cardFolders returns the folders that may have a /.well-known of their own, the best first.
func cardFolders(base *url.URL) []string {
	path := strings.Trim(base.EscapedPath(), "/")
	if path == "" || strings.Contains(path, ".well-known") {
		return []string{""}
	}
	return []string{"/" + path, ""}
}

// agents describes the cards of one folder. The old card is left out if it only repeats the current one.
func (p probedCards) agents(ctx context.Context, visit *client.Visit) []client.Agent {
	current := p.current
	if current != nil && !a2a.MayBeCard(current.JSON) {
		visit.Report(current.URL.String(), client.WithCode(client.ProblemWrongKind, errNoCard))
		current = nil
	}

	var agents []client.Agent
	if current != nil {
		agents = append(agents, describe(ctx, visit, current))
	}

	hasOldCard := p.old != nil && a2a.IsCard(p.old.JSON)
	if hasOldCard && (current == nil || !sameAgent(current, p.old)) {
		agents = append(agents, describe(ctx, visit, p.old))
	}
	return agents
}

// sameAgent reports whether two cards have one name, and either share an endpoint or list the same skills.
// Nothing more is compared, since the old card may be written for an older version, or be out of date.
func sameAgent(currentDoc, oldDoc *client.Document) bool {
	current := a2a.ReadCard(currentDoc.JSON, currentDoc.URL)
	old := a2a.ReadCard(oldDoc.JSON, oldDoc.URL)
	if current.Name != old.Name {
		return false
	}

	for _, currentInterface := range current.Interfaces {
		for _, oldInterface := range old.Interfaces {
			if currentInterface.URL == oldInterface.URL {
				return true
			}
		}
	}

	return slices.EqualFunc(current.Skills, old.Skills, func(a, b a2a.Skill) bool { return a.ID == b.ID })
}

// Read implements [client.Protocol]. It takes a card of any version.
func (Protocol) Read(ctx context.Context, visit *client.Visit, doc *client.Document) []client.Agent {
	isCard := a2a.IsCard
	if strings.HasSuffix(doc.URL.Path, "/agent-card.json") {
		isCard = a2a.MayBeCard
	}
	if !isCard(doc.JSON) {
		return nil
	}

	// The document was fetched with no version, so the server may have given its card of version 0.3.
	if variesByVersion(doc.Header) {
		current, err := visit.Follow(ctx, doc.Provenance, doc.URL.String(), cardHeader())
		if err == nil && a2a.MayBeCard(current.JSON) {
			doc = current
		}
	}

	return []client.Agent{describe(ctx, visit, doc)}
}

func variesByVersion(header http.Header) bool {
	vary := strings.Join(header.Values("Vary"), ",")
	return strings.Contains(strings.ToLower(vary), strings.ToLower(a2a.VersionHeader))
}

// describe turns a card into an agent, and reports the card's problems. Of a card with a valid
// signature, it uses only the part that the signature covers.
func describe(ctx context.Context, visit *client.Visit, doc *client.Document) client.Agent {
	address := doc.URL.String()

	card := a2a.ReadCard(doc.JSON, doc.URL)
	for _, problem := range card.Problems {
		code := client.ProblemInvalid
		if problem.OfVersion {
			code = client.ProblemVersion
		}
		visit.Report(address, client.WithCode(code, errors.New(problem.Message)))
	}

	proof := checkSignatures(ctx, visit.Resolver, doc.JSON)
	if proof.err != nil {
		visit.Report(address, client.WithCode(client.ProblemProof, proof.err))
	} else if proof.covered != nil {
		card = a2a.ReadCard(proof.covered, doc.URL)
	}

	agent := client.Agent{
		Name:        card.Name,
		Description: card.Description,
		URL:         address,
		Provenance:  doc.Provenance,
		DID:         proof.signer,
		Proof:       proof.state,
		Notes:       proof.notes(doc.URL),
		Actions:     skillActions(visit, address, card),
	}

	if link := doc.Resolve(card.DocumentationURL); link != "" {
		agent.Links = []client.Link{{URL: link, Title: "documentation"}}
	}
	if len(card.Security) > 0 {
		agent.Notes = append(agent.Notes, fmt.Sprintf("it asks for %.300s", strings.Join(card.Security, ", or ")))
	}

	return agent
}
