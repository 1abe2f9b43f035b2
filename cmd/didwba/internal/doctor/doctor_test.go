package doctor

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/testenv"
)

// The staged faults are in the command's tests, which see the exit status too.

func TestSilentDNSServer(t *testing.T) {
	silent := testenv.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	c := &checkup{Doctor: Doctor{DNSServer: netip.MustParseAddrPort(silent.LocalAddr().String())}}
	if v := c.explainDNS(ctx, "agents.test", &net.DNSError{Err: "timeout"}); v.status != Fail || !strings.Contains(v.seen, "does not answer") {
		t.Errorf("got %+v", v)
	}
}

func TestClockLimits(t *testing.T) {
	for seconds, want := range map[time.Duration]Status{30: OK, -30: OK, 31: Warn, 60: Warn, 61: Fail, -300: Warn, -301: Fail} {
		if got := (clockReading{host: "agents.test", lead: seconds * time.Second}).verdict(); got.status != want {
			t.Errorf("%d s ahead: got %+v, want %s", int(seconds), got, want)
		}
	}
	if got := readClock("agents.test", http.Header{"Date": {"soon"}}, time.Now()).verdict(); got.status != Skip {
		t.Errorf("an unreadable date: got %+v", got)
	}
}

// serveDomain serves agents.test on port 443, where a handle must be.
func serveDomain(t *testing.T, handler http.Handler) Doctor {
	address := fmt.Sprintf("127.44.%d.%d", os.Getpid()/250%250, os.Getpid()%250+1)
	listener, err := net.Listen("tcp", address+":443")
	if err != nil {
		t.Skipf("this account cannot serve a handle: %v", err)
	}
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{DNSNames: []string{"agents.test"}, NotAfter: time.Now().Add(time.Hour)}
	der := testenv.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	server := &httptest.Server{
		Listener: listener, Config: &http.Server{Handler: handler},
		TLS: &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}},
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return Doctor{
		Network:   guard.Config{RootCAs: roots, AllowPrivate: []string{"agents.test"}},
		DNSServer: netip.MustParseAddrPort(testenv.DNS{"agents.test": {Addrs: []string{address}}}.Listen(t, "udp")),
	}
}

func TestHandle(t *testing.T) {
	h, mux := testenv.Must(did.ParseHandle("alice.agents.test")), http.NewServeMux()
	claimant := func(path string) did.DID {
		made := testenv.Must(did.Create(did.Template{Location: "agents.test/" + path}))
		id := made.Document.ID()
		service := did.Service{ID: id.String() + "#handle", Types: []string{did.HandleService}, Endpoint: h.URL()}
		doc := testenv.Must(made.Document.Revise(did.Revision{Services: []did.Service{service}}, made.Binding))
		mux.HandleFunc(strings.TrimPrefix(id.URL(), "https://agents.test"), func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(doc.JSON()) })
		return id
	}
	alice, other := claimant("alice"), claimant("other")
	var gone atomic.Bool
	mux.HandleFunc("/.well-known/handle/alice", func(w http.ResponseWriter, r *http.Request) {
		if gone.Load() {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(did.HandleRecord{Handle: h, DID: alice, Status: did.HandleActive, Generation: "1"})
	})
	d := serveDomain(t, mux)
	expect := func(report Report, ok bool, want string) {
		t.Helper()
		if report.OK != ok || !regexp.MustCompile(want).MatchString(fmt.Sprint(report.Steps)) {
			t.Errorf("want %v and %#q, got %+v", ok, want, report)
		}
	}
	expect(d.Handle(t.Context(), h), true, `handle ok .*exact-handle.*proof ok`)
	expect(d.DID(t.Context(), alice), true, `handle ok .*exact-handle`)
	expect(d.DID(t.Context(), other), false, `handle fail alice.agents.test names another DID`)
	gone.Store(true)
	expect(d.DID(t.Context(), alice), false, `handle fail .*HTTP 404.*publish --handle`)
	d.Network.AllowPrivate = nil
	expect(d.Handle(t.Context(), h), false, `handle fail .*not public`)
}
