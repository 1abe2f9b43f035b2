package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// publicHost is what callers sign for, whichever gateway they reach. It is never dialled.
const publicHost = "api.test"

// A site is a service, a host of callers' documents, and gateway processes.
type site struct {
	*user
	cert      *loopback.Certificate
	host      string   // of the documents, which may be cached for 5 seconds
	documents sync.Map // by URL path
	service   string
	served    atomic.Int64
	client    *http.Client
}

func newSite(t *testing.T) *site {
	s := &site{user: newUser(t), cert: testenv.Must(loopback.NewCertificate())}
	s.host = testenv.Serve(t, s.cert, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=5")
		document, _ := s.documents.Load(r.URL.Path)
		fmt.Fprint(w, document)
	})).Host
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.served.Add(1)
		fmt.Fprint(w, r.Header.Get("X-Didwba-Key"), " by ", r.Header.Get("X-Didwba-Via"))
	}))
	t.Cleanup(service.Close)
	s.service, s.client = service.URL, &http.Client{Transport: &http.Transport{}}
	return s
}

func (s *site) gateway(flags ...string) *process {
	s.t.Helper()
	dir := s.t.TempDir()
	return startProcess(s.t, dir, s.env, filepath.Join(dir, "log"), append([]string{
		"gateway", "--origin", "https://" + publicHost, "--listen", "0", "--upstream", s.service,
		"--allow", "*", "--allow-private", "localhost", "--ca-file", s.save(s.cert.PEM()),
	}, flags...)...)
}

// newKey makes a key of the plain DID at location.
func newKey(location, name string) did.Credential {
	return did.Credential{ID: testenv.Must(did.FromURL(location)).String() + "#" + name, Key: testenv.Must(did.GenerateKey(did.Ed25519))}
}

// publish replaces the document of the keys' DID with one that lists just them.
func (s *site) publish(keys ...did.Credential) {
	id, _, _ := strings.Cut(keys[0].ID, "#")
	var methods []string
	for _, key := range keys {
		public := ed25519.NewKeyFromSeed(key.Key.Secret()).Public().(ed25519.PublicKey)
		methods = append(methods, fmt.Sprintf(`{"id":%q,"type":"JsonWebKey2020","controller":%q,"publicKeyJwk":{"kty":"OKP","crv":"Ed25519","x":%q}}`,
			key.ID, id, base64.RawURLEncoding.EncodeToString(public)))
	}
	address := testenv.Must(url.Parse(testenv.Must(did.Parse(id)).URL()))
	s.documents.Store(address.Path, fmt.Sprintf(`{"@context":["https://www.w3.org/ns/did/v1"],"id":%q,"authentication":[%s]}`, id, strings.Join(methods, ",")))
}

// caller publishes a new DID, and returns its key.
func (s *site) caller(name string) did.Credential {
	key := newKey(s.host+"/"+name, "first")
	s.publish(key)
	return key
}

func (s *site) sign(key did.Credential) http.Header {
	request := signer.Request{Method: http.MethodGet, URL: "https://" + publicHost + "/"}
	return testenv.Must(testenv.Must(signer.New(key)).Sign(s.t.Context(), request)).Header
}

// An answer is a response, or with the status 0 the reason for none.
type answer struct {
	status int
	header http.Header
	body   string
}

// send makes one request, and answers no challenge.
func (s *site) send(to *process, credentials http.Header) answer {
	req := testenv.Must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://127.0.0.1:"+to.port+"/", nil))
	req.Host, req.Header = publicHost, credentials.Clone()
	resp, err := s.client.Do(req)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer resp.Body.Close()
	return answer{resp.StatusCode, resp.Header, string(testenv.Must(io.ReadAll(resp.Body)))}
}

// expect sends a request, whose answer must have this status and contain text.
func (s *site) expect(to *process, credentials http.Header, status int, text string) answer {
	s.t.Helper()
	a := s.send(to, credentials)
	if a.status != status || !strings.Contains(a.body, text) {
		log := to.log()
		s.t.Fatalf("got %d %s\nwant %d with %q; the log ends:\n%s", a.status, a.body, status, text, log[max(0, len(log)-2000):])
	}
	return a
}

// token signs a request, and returns the header for the token that it earns.
func (s *site) token(from *process, key did.Credential) http.Header {
	s.t.Helper()
	info := s.expect(from, s.sign(key), http.StatusOK, key.ID+" by signature").header.Get(wire.HeaderAuthInfo)
	match := regexp.MustCompile(`access_token="([^"]+)"`).FindStringSubmatch(info)
	if match == nil {
		s.t.Fatalf("no token in %q", info)
	}
	return http.Header{"Authorization": {"Bearer " + match[1]}}
}

// A tally counts answers by status.
type tally map[int]int

// burst sends n requests at once, to each gateway in turn.
func (s *site) burst(n int, credentials func(i int) http.Header, to ...*process) tally {
	statuses := make(chan int)
	for i := range n {
		go func() { statuses <- s.send(to[i%len(to)], credentials(i)).status }()
	}
	got := tally{}
	for range n {
		got[<-statuses]++
	}
	return got
}

func (got tally) mustBe(t *testing.T, what string, want tally) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s: statuses %v, want %v", what, got, want)
	}
}
