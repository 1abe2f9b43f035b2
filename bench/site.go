package main

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

const (
	// publicHost is what callers sign for. It is never dialled.
	publicHost = "api.test"
	origin     = "https://" + publicHost
	orders     = "/orders?page=1"
)

// A site hosts callers' documents over real TLS.
type site struct {
	*lab
	cert      *loopback.Certificate
	host      string
	documents sync.Map // by URL
}

func (l *lab) newSite() *site {
	s := &site{lab: l, cert: must(loopback.NewCertificate())}
	server := must(s.cert.Serve(func(string) (http.Handler, error) { return s, nil }))
	l.cleanup(server.Close)
	s.host = server.Host
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	document, ok := s.documents.Load("https://" + r.Host + r.URL.Path)
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "max-age=300")
	_, _ = w.Write(document.([]byte)) //nolint:gosec // our own documents
}

func (s *site) resolver() *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: s.cert.Pool(), AllowPrivate: []string{"localhost"}})
}

// A caller is a published e1 identity, as "didwba new" makes them.
type caller struct {
	*lab
	id     did.DID
	signer signer.Signer
}

func (s *site) caller() caller {
	identity := must(did.Create(did.Template{Location: s.host + "/agents/" + strings.ToLower(rand.Text()[:8])}))
	id := identity.Document.ID()
	s.documents.Store(id.URL(), identity.Document.JSON())
	return caller{s.lab, id, must(signer.New(identity.Request))}
}

func (s *site) callers(n int) []caller {
	callers := make([]caller, n)
	share(runtime.NumCPU(), n, func(_, i int) { callers[i] = s.caller() })
	return callers
}

// resolveAll fills r's cache.
func resolveAll(r *resolver.Resolver, callers []caller) {
	share(8, len(callers), func(_, i int) { must(r.Resolve(callers[i].ctx, callers[i].id)) })
}

// sign returns the headers for a POST to [orders], with a new nonce.
func (c caller) sign(digest []byte) http.Header {
	return must(c.signer.Sign(c.ctx, signer.Request{Method: http.MethodPost, URL: origin + orders, BodyDigest: digest})).Header
}

// post returns a request as a server has read it.
func (c caller) post(h http.Header, body []byte) *http.Request {
	r := httptest.NewRequestWithContext(c.ctx, http.MethodPost, orders, bytes.NewReader(body))
	r.Host, r.Header = publicHost, h.Clone()
	return r
}

func (c caller) signed(body []byte) *http.Request { return c.post(c.sign(signer.Digest(body)), body) }

func kibibytes(n int) []byte { return bytes.Repeat([]byte("x"), n<<10) }
