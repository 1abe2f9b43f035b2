package resolver

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
)

// A site is a TLS host for one document, with a resolver and its clock.
type site struct {
	*Resolver
	server  *loopback.Server
	doc     *did.Document
	handler atomic.Value // of http.HandlerFunc
	fetches atomic.Int32
	elapsed atomic.Int64
}

func newSite(t *testing.T) *site {
	s, cert, start := &site{}, must(loopback.NewCertificate()), time.Now()
	s.server = must(cert.Serve(func(string) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.fetches.Add(1)
			s.handler.Load().(http.HandlerFunc)(w, r)
		}), nil
	}))
	t.Cleanup(s.server.Close)
	s.doc = document(s.server.Host + "/alice")
	s.handler.Store(text(s.doc.JSON()))
	s.Resolver = New(Config{
		RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"},
		Now: func() time.Time { return start.Add(time.Duration(s.elapsed.Load())) },
	})
	return s
}

func document(location string) *did.Document {
	return must(did.Create(did.Template{Location: location})).Document
}

func text(body []byte, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, line := range header {
			name, value, _ := strings.Cut(line, ": ")
			w.Header().Add(name, value)
		}
		_, _ = w.Write(body)
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/moved")
		w.WriteHeader(code)
	}
}

func padded(doc *did.Document, size int) []byte {
	return append(doc.JSON(), bytes.Repeat([]byte(" "), size-len(doc.JSON()))...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantError resolves id, and checks the error's kind, URL and cause.
func wantError(t *testing.T, r *Resolver, id did.DID, kind error, cause string) error {
	t.Helper()
	doc, err := r.Resolve(t.Context(), id)
	var e *Error
	if doc != nil || !errors.As(err, &e) || !errors.Is(e.Kind, kind) || !errors.Is(err, kind) || e.URL != id.URL() {
		t.Fatalf("got %v, want %q at %s", err, kind, id.URL())
	}
	if !strings.HasPrefix(err.Error(), id.URL()+": ") || !strings.Contains(err.Error(), cause) {
		t.Errorf("%q lacks the URL or %q", err, cause)
	}
	return err
}

func TestBadAnswers(t *testing.T) {
	s := newSite(t)
	other := document(s.server.Host + "/bob")
	edited := func(member string) []byte { return append([]byte("{"+member+","), s.doc.JSON()[1:]...) }
	var packed bytes.Buffer
	zw := gzip.NewWriter(&packed)
	must(zw.Write(padded(s.doc, did.MaxDocumentSize+1)))
	zw.Close()

	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		kind    error
		cause   string
	}{
		"404":            {status(404), ErrNotFound, "HTTP 404"},
		"410":            {status(410), ErrNotFound, "HTTP 410"},
		"301":            {status(301), ErrRedirect, `"/moved"`},
		"307":            {status(307), ErrRedirect, "HTTP 307"},
		"204":            {status(204), ErrStatus, "HTTP 204"},
		"403":            {status(403), ErrStatus, "HTTP 403"},
		"429":            {status(429), ErrUnreachable, "HTTP 429"},
		"503":            {status(503), ErrUnreachable, "HTTP 503"},
		"cut short":      {text([]byte("{"), "Content-Length: 99"), ErrUnreachable, "unexpected EOF"},
		"empty":          {text(nil), ErrMalformed, "malformed"},
		"web page":       {text([]byte("<html>")), ErrMalformed, "malformed"},
		"deeply nested":  {text(edited(`"a":` + strings.Repeat("[", 32) + strings.Repeat("]", 32))), ErrMalformed, "32"},
		"another DID":    {text(other.JSON()), ErrWrongID, other.ID().String()},
		"edited":         {text(edited(`"a":1`)), ErrProof, did.ErrProof.Error()},
		"another's keys": {text(bytes.ReplaceAll(other.JSON(), []byte(other.ID().String()), []byte(s.doc.ID().String()))), ErrProof, did.ErrBinding.Error()},
		"declared large": {text(nil, "Content-Length: 1048577"), ErrTooLarge, "1 MiB"},
		"streamed large": {text(padded(s.doc, did.MaxDocumentSize+1)), ErrTooLarge, "1 MiB"},
		"unpacks large":  {text(packed.Bytes(), "Content-Encoding: gzip"), ErrTooLarge, "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			s.elapsed.Add(int64(time.Hour))
			s.handler.Store(tc.handler)
			_ = wantError(t, s.Resolver, s.doc.ID(), tc.kind, tc.cause)
			if n := s.fetches.Swap(0); n != 1 {
				t.Errorf("%d requests, want 1", n)
			}
		})
	}
}

func TestBadConnections(t *testing.T) {
	s := newSite(t)
	id := s.doc.ID()
	_ = wantError(t, New(Config{}), id, ErrBlocked, "prohibited")

	var untrusted *tls.CertificateVerificationError
	if err := wantError(t, New(Config{AllowPrivate: []string{"localhost"}}), id, ErrTLS, "certificate"); !errors.As(err, &untrusted) {
		t.Errorf("the cause is lost: %v", err)
	}

	plain := httptest.NewServer(text(s.doc.JSON()))
	defer plain.Close()
	_ = wantError(t, s.Resolver, must(did.FromURL(strings.Replace(plain.URL, "http://127.0.0.1", "localhost", 1))), ErrTLS, "tls")

	if n := s.fetches.Load(); n != 0 {
		t.Errorf("%d requests got through", n)
	}
	if _, err := s.Resolve(t.Context(), did.DID{}); !errors.Is(err, did.ErrSyntax) {
		t.Errorf("the zero DID: %v", err)
	}
}

func TestGoodAnswers(t *testing.T) {
	s := newSite(t)
	for _, body := range [][]byte{
		append([]byte("\ufeff"), bytes.ReplaceAll(s.doc.JSON(), []byte("\n"), []byte("\r\n"))...),
		padded(s.doc, smallDocumentSize-1), padded(s.doc, smallDocumentSize), padded(s.doc, did.MaxDocumentSize),
	} {
		s.elapsed.Add(int64(time.Hour))
		s.handler.Store(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := r.Method + " https://" + r.Host + r.RequestURI; got != "GET "+s.doc.ID().URL() {
				t.Errorf("asked for %s", got)
			}
			text(body, "Content-Type: text/plain")(w, r)
		}))
		if doc, err := s.Resolve(t.Context(), s.doc.ID()); err != nil || !doc.Equal(s.doc) {
			t.Errorf("%d bytes: %v", len(body), err)
		}
	}
}

func TestStalledHost(t *testing.T) {
	for _, startBody := range []bool{false, true} {
		s := newSite(t)
		s.timeout = 200 * time.Millisecond
		s.handler.Store(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if startBody {
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		}))
		if err := wantError(t, s.Resolver, s.doc.ID(), ErrUnreachable, ""); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the cause is not the deadline: %v", err)
		}
	}
}
