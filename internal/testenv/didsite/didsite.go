// Package didsite hosts identities over real TLS, for tests of their rotation. Call [New].
package didsite

import (
	"encoding/json"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

// A Site is a web server that serves what a test gives it, by path.
type Site struct {
	Cert *loopback.Certificate
	// Host is localhost:PORT.
	Host string
	// Fetches counts the requests.
	Fetches atomic.Int32

	handlers sync.Map
}

// New starts a site that ends with the test.
func New(t testing.TB) *Site {
	site := &Site{Cert: testenv.Must(loopback.NewCertificate())}
	site.Host = testenv.Serve(t, site.Cert, http.HandlerFunc(site.serve)).Host

	return site
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request) {
	s.Fetches.Add(1)

	handler, ok := s.handlers.Load(r.URL.Path)
	if !ok {
		http.NotFound(w, r)

		return
	}

	handler.(http.HandlerFunc).ServeHTTP(w, r)
}

// Handle sets the handler for the path of a URL.
func (s *Site) Handle(address string, handler http.HandlerFunc) {
	parsed := testenv.Must(url.Parse(address))

	s.handlers.Store(parsed.Path, handler)
}

// Put serves body at the path of a URL.
func (s *Site) Put(address string, body []byte) {
	s.Handle(address, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
}

// Publish serves a document at the URL of its DID, and returns the document.
func (s *Site) Publish(document *did.Document) *did.Document {
	s.Put(document.ID().URL(), document.JSON())

	return document
}

// Create publishes a new e1 identity at a path.
func (s *Site) Create(path string) *did.Identity {
	identity := testenv.Must(did.Create(did.Template{Location: s.Host + "/" + path}))
	s.Publish(identity.Document)

	return identity
}

// AddRecovery adds a new recovery key to an identity's document, and publishes that.
func (s *Site) AddRecovery(identity *did.Identity) did.Credential {
	key := testenv.Must(did.NewCredential(identity.Document.ID(), "recovery"))
	revision := did.Revision{Assertion: []did.Method{key.Method()}}

	identity.Document = testenv.Must(identity.Document.Revise(revision, identity.Binding))
	s.Publish(identity.Document)

	return key
}

// Supersede publishes a deactivated version of old's document, and leaves old itself unchanged.
// With a zero successor the document names none, and with a zero prover it has no proof.
func (s *Site) Supersede(old *did.Identity, successor did.DID, prover did.Credential) *did.Document {
	revision := did.Revision{Deactivate: true, Successor: successor}

	if prover.Key == nil {
		proved := testenv.Must(old.Document.Revise(revision, old.Binding))

		return s.Publish(withoutProof(proved))
	}

	return s.Publish(testenv.Must(old.Document.Revise(revision, prover)))
}

func withoutProof(document *did.Document) *did.Document {
	var members map[string]json.RawMessage
	testenv.Check(json.Unmarshal(document.JSON(), &members))

	delete(members, "proof")
	text := testenv.Must(json.Marshal(members))

	return testenv.Must(did.ParseDocument(text))
}

// Rotate publishes a successor of old, and then calls [Site.Supersede].
func (s *Site) Rotate(old *did.Identity, prover did.Credential) *did.Identity {
	successor := testenv.Must(old.Document.Succeed())

	s.Publish(successor.Document)
	s.Supersede(old, successor.Document.ID(), prover)

	return successor
}
