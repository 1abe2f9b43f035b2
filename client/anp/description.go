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
	"github.com/didwba/didwba/internal/document"
)

// isDescription goes by the type, or else by what only an agent has: products and
// interface documents say "ANP" too, and one SDK calls its agents products.
func isDescription(root node) bool {
	if root.is("AgentDescription") {
		return true
	}
	isANP := strings.EqualFold(root.text("protocolType"), "ANP") || strings.Contains(string(root.get("context")), "agent-network-protocol.")
	if !isANP || root.get("methods", "paths", "items") != nil {
		return false
	}
	return root.get("interfaces") != nil || claimedDID(root) != "" || root.text("name") != "" && (root.get("type") == nil || root.is("Agent"))
}

func claimedDID(root node) string {
	for _, text := range root.texts("did", "identifier", "id") {
		if strings.HasPrefix(text, "did:") {
			return text
		}
	}
	return ""
}

// A description is an agent being read.
type description struct {
	client.Agent
	doc        *client.Document
	root       node
	server     string // for JSON-RPC that names none
	refs       *document.Refs
	interfaces []*entry
}

func newDescription(doc *client.Document) *description {
	root := nodeOf(doc.JSON)
	id, _ := did.Parse(claimedDID(root)) // one of another method is only left out

	return &description{
		Agent: client.Agent{
			Name:        root.text("name", "title"),
			Description: root.text("description"),
			URL:         doc.URL.String(),
			Provenance:  doc.Provenance,
			DID:         id,
			Proof:       client.ProofAbsent,
			Notes:       securityNotes(root),
		},
		doc:    doc,
		root:   root,
		server: serverOf(doc, root),
		refs:   document.NewRefs(doc.JSON),
	}
}

// agents fetches the interfaces and the keys of all these descriptions at once.
func (r *reader) agents(ctx context.Context, docs []*client.Document) (agents []client.Agent) {
	var group sync.WaitGroup
	var descriptions []*description

	for _, doc := range docs {
		d := newDescription(doc)
		descriptions = append(descriptions, d)

		if d.root.get("proof") != nil {
			group.Go(func() { d.Proof = r.proof(ctx, doc, d.DID) })
		}
		d.interfaces = r.entries(ctx, &group, d)
	}
	group.Wait()

	for _, d := range descriptions {
		for _, e := range d.interfaces {
			r.addInterface(d, e)
		}

		d.Actions = distinct(d.Actions)
		d.Links = d.links()
		agents = append(agents, d.Agent)
	}

	return agents
}

func (r *reader) proof(ctx context.Context, doc *client.Document, id did.DID) client.Proof {
	err := errors.New("the description names no did:wba or did:web DID")
	if !id.IsZero() {
		var keys *did.Document
		if keys, err = r.Resolver.Resolve(ctx, id); err == nil {
			err = keys.VerifyDescription(doc.JSON, doc.URL.Host, time.Now())
		}
	}
	if err != nil {
		r.Report(doc.URL.String(), client.WithCode(client.ProblemProof, fmt.Errorf("its proof is not valid: %w", err)))
		return client.ProofInvalid
	}
	return client.ProofValid
}

// links leaves out every address that a GET could set going.
func (d *description) links() []client.Link {
	return slices.DeleteFunc(d.doc.Links(), func(link client.Link) bool {
		return slices.ContainsFunc(d.interfaces, func(e *entry) bool { return e.url == link.URL && e.fetch == nil && !namesFile(e.url) })
	})
}

// securityNotes name the schemes in force: those that "security" names or holds,
// or else all that are defined.
func securityNotes(root node) (notes []string) {
	schemes := document.Lenient[document.Object](root.get("securityDefinitions"))
	if names := root.texts("security"); names != nil {
		names = names[:min(len(names), 10)]
		schemes = slices.DeleteFunc(schemes, func(m document.Member) bool { return !slices.Contains(names, m.Name) })
	} else if inline := document.Lenient[document.Object](root.get("security")); len(inline) > 0 {
		schemes = inline
	}
	for _, m := range schemes[:min(len(schemes), 10)] {
		scheme := nodeOf(m.Value)
		switch kind := scheme.text("scheme", "type"); strings.NewReplacer("-", "", ":", "").Replace(bare(kind)) {
		case "", "nosec", "none":
		case "didwba":
			notes = append(notes, "it asks callers to sign with a did:wba identity")
		default:
			notes = append(notes, strings.TrimSpace(fmt.Sprintf("it asks for %.40q credentials, in %.20s %.60s", kind, cmp.Or(scheme.text("in"), "header"), scheme.text("name"))))
		}
	}
	return slices.Compact(notes)
}
