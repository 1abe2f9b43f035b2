package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/didwba/didwba/internal/crossorigin"
)

// MaxDocuments is how many documents one crawl reads, or one protocol of a discovery.
const MaxDocuments = 10

var (
	// ErrAbsent means a 404 or the like.
	ErrAbsent = errors.New("there is no such document")
	// ErrTooManyDocuments is the refusal past [MaxDocuments].
	ErrTooManyDocuments = fmt.Errorf("not fetched, since the limit is %d documents", MaxDocuments)
)

// A Visit is one [Protocol]'s part in a discovery. It is safe for concurrent use.
type Visit struct {
	// Base is the URL that was named. Its path is / unless the caller gave one.
	Base *url.URL
	// Calls is the client for the actions that are found.
	Calls    *http.Client
	Resolver Resolver

	survey   *survey
	protocol string
	named    string
	read     atomic.Int64
}

// A fetch is shared by all who ask for the same document in the same way.
type fetch struct {
	done chan struct{}
	doc  *Document
	err  error
}

// Get fetches a document at a place that the protocol itself lays down. For an address
// that a document gives, use [Visit.Follow].
func (v *Visit) Get(ctx context.Context, address string, header http.Header) (*Document, error) {
	return v.Follow(ctx, nil, address, header)
}

// Follow fetches a document that another has linked to. The request gets credentials
// only if it and the linking document are both the named origin's alone.
func (v *Visit) Follow(ctx context.Context, from Provenance, address string, header http.Header) (*Document, error) {
	if v.read.Add(1) > MaxDocuments {
		return nil, ErrTooManyDocuments
	}

	return v.get(ctx, from, address, header)
}

func (v *Visit) get(ctx context.Context, from Provenance, address string, header http.Header) (*Document, error) {
	from = crossorigin.Union(Provenance{v.named}, from)

	return v.survey.get(ctx, documentRequest{address: address, from: from, header: header})
}

// Probe fetches the JSON or YAML at a well-known path, or returns nil. Finding
// nothing, or a site's page for all paths, is no problem; any other fault is reported.
func (v *Visit) Probe(ctx context.Context, path string, header http.Header) *Document {
	doc := v.Peek(ctx, path, header)
	switch {
	case doc == nil || doc.HTML:
	case doc.Err == nil && strings.HasPrefix(string(doc.JSON), "{"):
		v.read.Add(1)
		return doc
	case strings.HasPrefix(strings.TrimSpace(string(doc.Text)), "{"):
		v.Report(doc.URL.String(), doc.Err)
	case strings.TrimSpace(string(doc.Text)) != "" && !v.answersAll(ctx, doc):
		v.Report(doc.URL.String(), WithCode(ProblemWrongKind, errors.Join(errors.New("it is not a JSON object"), doc.Err)))
	}
	return nil
}

func (v *Visit) answersAll(ctx context.Context, doc *Document) bool {
	home := v.Peek(ctx, "/", nil)
	return home != nil && string(home.Text) == string(doc.Text)
}

// Peek is [Visit.Probe] for a page or a text file.
func (v *Visit) Peek(ctx context.Context, path string, header http.Header) *Document {
	address, err := v.Base.Parse(path)
	if err != nil {
		v.Report(path, err)
		return nil
	}

	doc, err := v.get(ctx, nil, address.String(), header)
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
	problem := Problem{
		Protocol: v.protocol,
		URL:      address,
		Action:   fmt.Sprintf("%.200s", id),
		Code:     codeOf(err),
		Message:  fmt.Sprintf("%.500s", strings.ReplaceAll(err.Error(), "\n", ": ")),
	}

	s := v.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.problems) < maxProblems {
		s.problems = append(s.problems, problem)
	}
}

func (s *survey) get(ctx context.Context, request documentRequest) (*Document, error) {
	s.mu.Lock()
	f, shared := s.fetches[request.key()]
	if !shared {
		f = &fetch{done: make(chan struct{})}
		s.fetches[request.key()] = f
	}
	s.mu.Unlock()

	if shared {
		<-f.done
		return f.doc, f.err
	}
	defer close(f.done)

	f.doc, f.err = s.fetchFullest(ctx, request)

	if silent, ok := errors.AsType[noAnswer](f.err); ok {
		s.noteSilence(silent.error)
	} else {
		s.noteAnswer()
	}

	if f.doc != nil {
		s.noteMore(f.doc.more)
	}

	return f.doc, f.err
}
