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

// A Site serves what it is given, by path.
type Site struct {
	Cert    *loopback.Certificate
	Host    string // localhost:PORT
	Fetches atomic.Int32
	routes  sync.Map
}

// New starts a site that ends with the test.
func New(t testing.TB) *Site {
	s := &Site{Cert: testenv.Must(loopback.NewCertificate())}
	s.Host = testenv.Serve(t, s.Cert, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Fetches.Add(1)
		if handler, ok := s.routes.Load(r.URL.Path); ok {
			handler.(http.HandlerFunc)(w, r)
		} else {
			http.NotFound(w, r)
		}
	})).Host
	return s
}

// Handle answers for the path of a URL.
func (s *Site) Handle(address string, handler http.HandlerFunc) {
	s.routes.Store(testenv.Must(url.Parse(address)).Path, handler)
}

// Put serves body at the path of a URL.
func (s *Site) Put(address string, body []byte) {
	s.Handle(address, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
}

// Publish serves doc, and returns it.
func (s *Site) Publish(doc *did.Document) *did.Document {
	s.Put(doc.ID().URL(), doc.JSON())
	return doc
}

// Create publishes a new e1 identity at a path.
func (s *Site) Create(path string) *did.Identity {
	identity := testenv.Must(did.Create(did.Template{Location: s.Host + "/" + path}))
	s.Publish(identity.Document)
	return identity
}

// AddRecovery publishes i's document with a new recovery key.
func (s *Site) AddRecovery(i *did.Identity) did.Credential {
	key := testenv.Must(did.NewCredential(i.Document.ID(), "recovery"))
	i.Document = s.Publish(testenv.Must(i.Document.Revise(did.Revision{Assertion: []did.Method{key.Method()}}, i.Binding)))
	return key
}

// Supersede publishes old's document as deactivated in favour of next, which may be
// zero. A zero prover leaves it unproved. old keeps its active document.
func (s *Site) Supersede(old *did.Identity, next did.DID, prover did.Credential) *did.Document {
	revision := did.Revision{Deactivate: true, Successor: next}
	if prover.Key != nil {
		return s.Publish(testenv.Must(old.Document.Revise(revision, prover)))
	}
	var members map[string]json.RawMessage
	testenv.Check(json.Unmarshal(testenv.Must(old.Document.Revise(revision, old.Binding)).JSON(), &members))
	delete(members, "proof")
	return s.Publish(testenv.Must(did.ParseDocument(testenv.Must(json.Marshal(members)))))
}

// Rotate publishes a successor of old, named by prover as in [Site.Supersede].
func (s *Site) Rotate(old *did.Identity, prover did.Credential) *did.Identity {
	next := testenv.Must(old.Document.Succeed())
	s.Supersede(old, s.Publish(next.Document).ID(), prover)
	return next
}
