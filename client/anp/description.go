package anp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/protocol/anp"
)

// An agentDraft is an agent whose description is being read.
type agentDraft struct {
	agent       client.Agent
	doc         *client.Document
	description *anp.Description
	// schemas reads the parameters of the endpoints that are in the description itself.
	schemas *anp.Schemas
	// server is where JSON-RPC goes if an interface names no server, or "".
	server string
	// interfaces are those of the description, with the structured ones first.
	interfaces []agentInterface
}

// An agentInterface is one of a description's interfaces, with the fetch of its document.
type agentInterface struct {
	anp.Interface
	// fetch is nil unless the interface links to a document.
	fetch *fetch
}

func newAgentDraft(doc *client.Document) *agentDraft {
	description := anp.ReadDescription(doc.JSON, doc)

	// A DID of a method that we do not support is left out, and is not reported as a problem.
	claimedDID, _ := did.Parse(description.DID)

	return &agentDraft{
		agent: client.Agent{
			Name:        description.Name,
			Description: description.Description,
			URL:         doc.URL.String(),
			Provenance:  doc.Provenance,
			DID:         claimedDID,
			Proof:       client.ProofAbsent,
			Notes:       securityNotes(description.SchemesInForce),
		},
		doc:         doc,
		description: description,
		schemas:     anp.NewSchemas(doc.JSON),
		server:      chooseServer(doc, description.Servers),
	}
}

// readDescriptions turns descriptions into agents. It fetches the interfaces and the keys of all of
// them at the same time.
func (r *reader) readDescriptions(ctx context.Context, docs []*client.Document) []client.Agent {
	var group sync.WaitGroup
	var drafts []*agentDraft

	for _, doc := range docs {
		draft := newAgentDraft(doc)
		drafts = append(drafts, draft)

		if draft.description.Proof != nil {
			group.Go(func() { draft.agent.Proof = r.checkProof(ctx, doc, draft.agent.DID) })
		}
		draft.interfaces = r.startInterfaces(ctx, &group, draft)
	}
	group.Wait()

	var agents []client.Agent
	for _, draft := range drafts {
		for _, offered := range draft.interfaces {
			r.addInterface(draft, offered)
		}

		draft.agent.Actions = withDistinctIDs(draft.agent.Actions)
		draft.agent.Links = draft.links()
		agents = append(agents, draft.agent)
	}
	return agents
}

// startInterfaces starts to fetch a description's interface documents. The structured interfaces come
// first, so that they are the last to be cut off by the budget.
func (r *reader) startInterfaces(ctx context.Context, group *sync.WaitGroup, draft *agentDraft) []agentInterface {
	if draft.description.Truncated {
		err := fmt.Errorf("only its first %d interfaces are read", anp.MaxInterfaces)
		r.visit.Report(draft.agent.URL, pastLimit(err))
	}

	var structured, natural []agentInterface
	for _, offered := range draft.description.Interfaces {
		if offered.Type == anp.TypeNaturalLanguageInterface {
			natural = append(natural, agentInterface{Interface: offered})
		} else {
			structured = append(structured, agentInterface{Interface: offered})
		}
	}
	interfaces := slices.Concat(structured, natural)

	started := map[string]*fetch{}
	for i, offered := range interfaces {
		if offered.Kind != anp.KindLinked || offered.URL == "" {
			continue
		}
		if started[offered.URL] == nil {
			started[offered.URL] = r.startFetch(ctx, group, draft.agent.Provenance, offered.URL)
		}
		interfaces[i].fetch = started[offered.URL]
	}
	return interfaces
}

// checkProof checks the proof of a description that has one, and reports a proof that is not valid.
func (r *reader) checkProof(ctx context.Context, doc *client.Document, claimed did.DID) client.Proof {
	if err := r.verifyProof(ctx, doc, claimed); err != nil {
		problem := fmt.Errorf("its proof is not valid: %w", err)
		r.visit.Report(doc.URL.String(), client.WithCode(client.ProblemProof, problem))
		return client.ProofInvalid
	}
	return client.ProofValid
}

func (r *reader) verifyProof(ctx context.Context, doc *client.Document, claimed did.DID) error {
	if claimed.IsZero() {
		return errors.New("the description names no did:wba or did:web DID")
	}

	didDocument, err := r.visit.Resolver.Resolve(ctx, claimed)
	if err != nil {
		return err
	}

	return didDocument.VerifyDescription(doc.JSON, doc.URL.Host, time.Now())
}

// links returns the description's links, without those where a GET could run an operation.
func (d *agentDraft) links() []client.Link {
	// An interface's URL is taken for an endpoint unless it was fetched as a document, or names a file.
	endpoints := map[string]bool{}
	for _, offered := range d.interfaces {
		if offered.fetch == nil && !offered.LinksToFile() {
			endpoints[offered.URL] = true
		}
	}

	return slices.DeleteFunc(d.doc.Links(), func(link client.Link) bool { return endpoints[link.URL] })
}

// securityNotes says in words which credentials the schemes ask for.
func securityNotes(schemes []anp.SecurityScheme) []string {
	var notes []string

	for _, scheme := range schemes {
		if scheme.IsOpen() {
			continue
		}
		if scheme.IsDIDWBA() {
			notes = append(notes, "it asks callers to sign with a did:wba identity")
			continue
		}

		place := cmp.Or(scheme.In, "header")
		note := fmt.Sprintf("it asks for %.40q credentials, in %.20s %.60s", scheme.Scheme, place, scheme.Name)
		notes = append(notes, strings.TrimSpace(note))
	}

	return slices.Compact(notes)
}
