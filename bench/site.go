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

// Callers sign their requests for this URL. Its host is never dialled.
const (
	publicHost   = "api.test"
	publicOrigin = "https://" + publicHost
	ordersTarget = "/orders?page=1"
)

// A site hosts callers' documents over real TLS.
type site struct {
	*lab
	certificate *loopback.Certificate
	host        string
	// documents maps a URL to the bytes that are served there.
	documents sync.Map
}

func (l *lab) newSite() *site {
	site := &site{lab: l, certificate: must(loopback.NewCertificate())}

	server := must(site.certificate.Serve(func(string) (http.Handler, error) { return site, nil }))
	l.cleanup(server.Close)
	site.host = server.Host

	return site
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

// newResolver returns a resolver that trusts the site, with an empty cache.
func (s *site) newResolver() *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: s.certificate.Pool(), AllowPrivate: []string{"localhost"}})
}

// A caller is an identity that signs requests.
type caller struct {
	*lab
	id     did.DID
	signer signer.Signer
}

// newCaller publishes an e1 identity, which is the kind that "didwba new" makes.
func (s *site) newCaller() caller {
	name := strings.ToLower(rand.Text()[:8])
	identity := must(did.Create(did.Template{Location: s.host + "/agents/" + name}))

	id := identity.Document.ID()
	s.documents.Store(id.URL(), identity.Document.JSON())

	return caller{lab: s.lab, id: id, signer: must(signer.New(identity.Request))}
}

func (s *site) newCallers(n int) []caller {
	callers := make([]caller, n)
	inParallel(runtime.NumCPU(), n, func(_, i int) { callers[i] = s.newCaller() })

	return callers
}

// resolveAll fills a resolver's cache with the callers' documents.
func resolveAll(source *resolver.Resolver, callers []caller) {
	const workers = 8

	inParallel(workers, len(callers), func(_, i int) {
		must(source.Resolve(callers[i].ctx, callers[i].id))
	})
}

// sign returns the headers for a POST to [ordersTarget], with a new nonce.
func (c caller) sign(bodyDigest []byte) http.Header {
	request := signer.Request{Method: http.MethodPost, URL: publicOrigin + ordersTarget, BodyDigest: bodyDigest}

	return must(c.signer.Sign(c.ctx, request)).Header
}

// newRequest returns a POST to [ordersTarget] as a server has read it.
func (c caller) newRequest(header http.Header, body []byte) *http.Request {
	request := httptest.NewRequestWithContext(c.ctx, http.MethodPost, ordersTarget, bytes.NewReader(body))
	request.Host = publicHost
	request.Header = header.Clone()

	return request
}

func (c caller) signedRequest(body []byte) *http.Request {
	return c.newRequest(c.sign(signer.Digest(body)), body)
}

// kibibytes returns a body of that size.
func kibibytes(n int) []byte { return bytes.Repeat([]byte("x"), n<<10) }
