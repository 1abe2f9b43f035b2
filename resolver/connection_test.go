package resolver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver/doh"
)

func TestDNSOverHTTPS(t *testing.T) {
	// httptest's certificate names example.com, which only the table below resolves.
	mux := http.NewServeMux()
	server := httptest.NewTLSServer(mux)
	defer server.Close()
	doc := document(strings.Replace(server.URL, "https://127.0.0.1", "example.com", 1) + "/alice")
	mux.Handle("/alice/", text(doc.JSON()))
	mux.Handle("/dns-query", testenv.DNS{"example.com": {Addrs: []string{"127.0.0.1"}}})
	roots := server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	c := Config{RootCAs: roots, LookupIP: must(doh.New(server.URL+"/dns-query", roots)).LookupIP}

	err := wantError(t, New(c), must(did.FromURL("absent.test")), ErrUnreachable, "no such host")
	lookup, ok := errors.AsType[*net.DNSError](err)
	if !ok || !lookup.IsNotFound || "https://"+lookup.Server != server.URL {
		t.Fatalf("the lookup went elsewhere: %v", err)
	}
	_ = wantError(t, New(c), doc.ID(), ErrBlocked, "127.0.0.1")
	c.AllowPrivate = []string{"example.com"}
	if got, err := New(c).Resolve(t.Context(), doc.ID()); err != nil || !got.Equal(doc) {
		t.Errorf("an allowed host: %v", err)
	}
}

func TestNoConnectionOutlivesItsFetch(t *testing.T) {
	cert := must(loopback.NewCertificate())
	for name, tc := range map[string]struct{ protocol, answer string }{
		"silent before TLS": {},
		"silent HTTP/1.1":   {"http/1.1", ""},
		"kept alive":        {"http/1.1", "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			defer listener.Close()
			ended := make(chan error, 1)
			go func() {
				conn := must(listener.Accept())
				defer conn.Close()
				// Less than the transport's own limits on a handshake and on idling.
				testenv.Check(conn.SetDeadline(time.Now().Add(8 * time.Second)))
				if tc.protocol != "" {
					conn = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{cert.TLS}, NextProtos: []string{tc.protocol}})
				}
				_, _ = conn.Read(make([]byte, 1))
				fmt.Fprint(conn, tc.answer)
				_, err := io.Copy(io.Discard, conn)
				ended <- err
			}()
			r := New(Config{RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"}})
			r.timeout = time.Second
			_ = wantError(t, r, must(did.FromURL(fmt.Sprint("localhost:", listener.Addr().(*net.TCPAddr).Port))), ErrUnreachable, "")
			if err, timeout := <-ended, net.Error(nil); errors.As(err, &timeout) && timeout.Timeout() {
				t.Error("the connection was left open")
			}
		})
	}
}

// A closed HTTP/2 connection stays in memory for seconds, so a flood would pile them up.
func TestFetchesUseHTTP1(t *testing.T) {
	s := newSite(t)
	s.handler.Store(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 1 {
			t.Errorf("fetched by %s", r.Proto)
		}
		_, _ = w.Write(s.doc.JSON())
	}))
	must(s.Resolve(t.Context(), s.doc.ID()))
}

func TestSlowStrangersCannotStarveALargeRefetch(t *testing.T) {
	s := newSite(t)
	s.handler.Store(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text(padded(s.doc, 2*smallDocumentSize))(w, r)
		if strings.HasPrefix(r.URL.Path, "/stranger") {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}))
	s.timeout = time.Minute
	before := must(s.Resolve(t.Context(), s.doc.ID()))
	const maxLargeReads = 4
	reading := s.newDIDs.largeReads.countRunning
	for n := range 2 * maxLargeReads {
		go func() { _, _ = s.Resolve(t.Context(), must(did.FromURL(fmt.Sprint(s.server.Host, "/stranger", n)))) }()
	}
	for end := time.Now().Add(20 * time.Second); reading() < maxLargeReads; time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("the strangers took no places")
		}
	}
	s.elapsed.Add(int64(defaultLifetime))
	// A starved refetch would return the old copy, once the strangers had timed out.
	if after, err := s.Resolve(t.Context(), s.doc.ID()); err != nil || after == before || reading() != maxLargeReads {
		t.Errorf("%v; the old copy: %t; %d strangers reading", err, after == before, reading())
	}
}
