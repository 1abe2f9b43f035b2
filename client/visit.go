package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/didwba/didwba/internal/crossorigin"
)

// MaxDocuments is how many documents one crawl reads, or one protocol of a discovery.
const MaxDocuments = 10

var (
	// ErrAbsent is wrapped by the error for a 404 or the like.
	ErrAbsent = errors.New("there is no such document")
	// ErrTooManyDocuments is the error for a fetch past [MaxDocuments].
	ErrTooManyDocuments = fmt.Errorf("not fetched, since the limit is %d documents", MaxDocuments)
)

// A Protocol is one way for a site to describe itself. Its methods report faults through the
// [Visit], so that a broken document hides no other.
type Protocol interface {
	// Name is the value of [Agent.Protocol].
	Name() string
	// Probe looks at the protocol's usual places on a site, all at once.
	Probe(context.Context, *Visit) []Agent
	// Read returns the agents of a document. For another protocol's document it returns
	// nothing and reports nothing.
	Read(context.Context, *Visit, *Document) []Agent
}

// A Visit is one [Protocol]'s part in a discovery. It is safe for concurrent use.
type Visit struct {
	// Base is the URL that was named. Its path is / unless the caller gave one.
	Base *url.URL
	// Calls is the HTTP client for the actions that are found.
	Calls *http.Client
	// Resolver finds the keys for the proofs on descriptions.
	Resolver Resolver

	discovery *discovery
	protocol  string
	// named is the origin that the caller asked about.
	named string
	// documentCount counts towards [MaxDocuments].
	documentCount atomic.Int64
}

// Get fetches a document at a place that the protocol itself lays down. For an address that a
// document gives, use [Visit.Follow].
func (v *Visit) Get(ctx context.Context, address string, header http.Header) (*Document, error) {
	return v.Follow(ctx, nil, address, header)
}

// Follow fetches a document that another has linked to. The request gets credentials only if
// it goes to the named origin, and no other origin had a say in the linking document.
func (v *Visit) Follow(ctx context.Context, from Provenance, address string, header http.Header) (*Document, error) {
	if v.documentCount.Add(1) > MaxDocuments {
		return nil, ErrTooManyDocuments
	}

	return v.fetch(ctx, from, address, header)
}

func (v *Visit) fetch(ctx context.Context, from Provenance, address string, header http.Header) (*Document, error) {
	from = crossorigin.Union(Provenance{v.named}, from)

	return v.discovery.fetch(ctx, documentRequest{address: address, from: from, header: header})
}

// Probe fetches the JSON or YAML object at a well-known path, or returns nil. It is no problem
// to find nothing, or the page that a site gives for every path. Any other fault is reported.
func (v *Visit) Probe(ctx context.Context, path string, header http.Header) *Document {
	doc := v.Peek(ctx, path, header)
	if doc == nil || doc.HTML {
		return nil
	}

	if doc.Err == nil && bytes.HasPrefix(doc.JSON, []byte("{")) {
		v.documentCount.Add(1)
		return doc
	}

	text := bytes.TrimSpace(doc.Text)
	if bytes.HasPrefix(text, []byte("{")) {
		v.Report(doc.URL.String(), doc.Err)
		return nil
	}

	if len(text) > 0 && !v.isHomePage(ctx, doc) {
		notObject := errors.Join(errors.New("it is not a JSON object"), doc.Err)
		v.Report(doc.URL.String(), WithCode(ProblemWrongKind, notObject))
	}

	return nil
}

// isHomePage reports whether the site serves the text of doc at / too, and so probably at every path.
func (v *Visit) isHomePage(ctx context.Context, doc *Document) bool {
	home := v.Peek(ctx, "/", nil)

	return home != nil && bytes.Equal(home.Text, doc.Text)
}

// Peek is [Visit.Probe] for a web page or a text file.
func (v *Visit) Peek(ctx context.Context, path string, header http.Header) *Document {
	address, err := v.Base.Parse(path)
	if err != nil {
		v.Report(path, err)
		return nil
	}

	doc, err := v.fetch(ctx, nil, address.String(), header)
	if err != nil && !errors.Is(err, ErrAbsent) {
		v.Report(address.String(), err)
	}

	return doc
}

// Report notes a fault of the document at address. [WithCode] chooses the problem's code.
func (v *Visit) Report(address string, err error) {
	v.ReportAction(address, "", err)
}

// ReportAction is [Visit.Report] for a fault that concerns only the action with the given id.
func (v *Visit) ReportAction(address, id string, err error) {
	v.discovery.report(newProblem(v.protocol, address, id, err))
}
