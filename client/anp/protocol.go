// Package anp finds and calls agents of the Agent Network Protocol. It follows a site's collection to
// the descriptions of its agents, and those to their interfaces in OpenAPI, OpenRPC or the shorter
// forms. The documents are the types of [github.com/didwba/didwba/protocol/anp].
//
// Give [Protocol] to [client.New].
package anp

import (
	"context"
	"errors"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/anp"
)

// maxExpandedSize bounds the bytes that all the interfaces of one discovery may expand to.
const maxExpandedSize = 8 * document.MaxSize

// Protocol finds ANP agents for a [client.Client].
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "anp" }

// Probe implements [client.Protocol]. It reads the site's collection, or a single description that
// stands in the collection's place.
func (Protocol) Probe(ctx context.Context, visit *client.Visit) []client.Agent {
	doc := visit.Probe(ctx, anp.CollectionPath, nil)
	if doc == nil {
		return nil
	}

	switch {
	case anp.IsDescription(doc.JSON):
		return newReader(visit).readDescriptions(ctx, []*client.Document{doc})
	case anp.MayBeCollection(doc.JSON):
		return newReader(visit).readCollection(ctx, doc)
	default:
		visit.Report(doc.URL.String(), wrongKind(errNoCollection))
		return nil
	}
}

// Read implements [client.Protocol]. It takes a collection, a description or an interface document.
func (Protocol) Read(ctx context.Context, visit *client.Visit, doc *client.Document) []client.Agent {
	if doc.HTML || doc.Err != nil {
		return nil
	}

	switch {
	case anp.IsDescription(doc.JSON):
		return newReader(visit).readDescriptions(ctx, []*client.Document{doc})
	case anp.IsCollection(doc.JSON):
		return newReader(visit).readCollection(ctx, doc)
	default:
		return newReader(visit).readLoneInterface(doc)
	}
}

func wrongKind(err error) error {
	return client.WithCode(client.ProblemWrongKind, err)
}

func pastLimit(err error) error {
	return client.WithCode(client.ProblemLimit, err)
}

// A reader follows the links that start from one document. Fetches run in the background, but only one
// goroutine counts them against the limits, so that a large site is cut off at the same place each time.
type reader struct {
	visit *client.Visit
	// documentsLeft is how many more documents may be fetched.
	documentsLeft int
	// bytesLeft is how much more the interfaces may expand to.
	bytesLeft int
}

func newReader(visit *client.Visit) *reader {
	// The first document has been fetched already.
	return &reader{visit: visit, documentsLeft: client.MaxDocuments - 1, bytesLeft: maxExpandedSize}
}

// A fetch is the outcome of following a link. Read it only after waiting for its group.
type fetch struct {
	doc *client.Document
	err error
}

// startFetch follows a link in the background. from is the provenance of the document that has the link.
func (r *reader) startFetch(ctx context.Context, group *sync.WaitGroup, from client.Provenance, link string) *fetch {
	if r.documentsLeft == 0 {
		return &fetch{err: client.ErrTooManyDocuments}
	}
	r.documentsLeft--

	started := &fetch{}
	group.Go(func() { started.doc, started.err = r.visit.Follow(ctx, from, link, nil) })

	return started
}

// document returns the fetched document if it is JSON or YAML.
func (f *fetch) document() (*client.Document, error) {
	switch {
	case f.err != nil:
		return nil, f.err
	case f.doc.HTML:
		return nil, wrongKind(errors.New("it is a web page, not JSON or YAML"))
	case f.doc.Err != nil:
		return nil, f.doc.Err
	default:
		return f.doc, nil
	}
}
