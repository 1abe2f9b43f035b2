// Package anp reads the Agent Network Protocol: a site's collection, its agent
// descriptions, and their interfaces in OpenAPI, OpenRPC and the shorter forms.
// Give a [Protocol] to [client.New].
package anp

import (
	"context"
	"errors"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

const collectionPath = "/.well-known/agent-descriptions"

// Protocol is ANP.
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "anp" }

// Probe reads the site's collection of descriptions.
func (Protocol) Probe(ctx context.Context, v *client.Visit) []client.Agent {
	doc := v.Probe(ctx, collectionPath, nil)
	if doc == nil {
		return nil
	}
	r, root := newReader(v), nodeOf(doc.JSON)
	switch {
	case isDescription(root):
		return r.agents(ctx, []*client.Document{doc})
	case root.get("items") != nil || root.is("CollectionPage"):
		return r.collection(ctx, doc)
	}
	v.Report(doc.URL.String(), errNoCollection)
	return nil
}

// Read takes a collection, a description or an interface document.
func (Protocol) Read(ctx context.Context, v *client.Visit, doc *client.Document) []client.Agent {
	if doc.HTML || doc.Err != nil {
		return nil
	}
	r, root := newReader(v), nodeOf(doc.JSON)
	switch {
	case isDescription(root):
		return r.agents(ctx, []*client.Document{doc})
	case isCollection(root):
		return r.collection(ctx, doc)
	}
	api, err := r.api(doc, doc.JSON, nil)
	if err != nil {
		if !errors.Is(err, errNoInterface) {
			v.Report(doc.URL.String(), err)
		}
		return nil
	}

	return []client.Agent{{
		Name:        api.title,
		Description: api.description,
		URL:         doc.URL.String(),
		Provenance:  doc.Provenance,
		Proof:       client.ProofAbsent,
		Actions:     distinct(api.actions),
	}}
}

// A reader is one walk from a first document. Only its own goroutine spends its
// budgets, so that a large site is cut off at the same place each time.
type reader struct {
	*client.Visit
	documents int // that may still be fetched
	bytes     int // that interfaces may still expand to
}

func newReader(v *client.Visit) *reader {
	return &reader{Visit: v, documents: client.MaxDocuments - 1, bytes: 8 * document.MaxSize}
}

// A fetch is a linked document, once its group is done.
type fetch struct {
	doc *client.Document
	err error
}

// start begins to fetch a link of the document with that provenance.
func (r *reader) start(ctx context.Context, group *sync.WaitGroup, from client.Provenance, address string) *fetch {
	if r.documents == 0 {
		return &fetch{err: client.ErrTooManyDocuments}
	}
	r.documents--

	f := &fetch{}
	group.Go(func() { f.doc, f.err = r.Follow(ctx, from, address, nil) })

	return f
}

// fault says why there is no JSON to read.
func (f *fetch) fault() error {
	switch {
	case f.err != nil:
		return f.err
	case f.doc.HTML:
		return client.WithCode(client.ProblemWrongKind, errors.New("it is a web page, not JSON or YAML"))
	}
	return f.doc.Err
}
