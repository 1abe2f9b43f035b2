package form_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/internal/testenv"
)

type sent struct{ Method, URL, Body string }

const pagePath = "/dir/sub/page?keep=1"

// A site serves one page, in which {n} is the number of the fetch.
type site struct {
	*form.Bridge
	config form.Config
	url    string

	mu      sync.Mutex
	page    string
	header  http.Header
	answer  http.HandlerFunc // to a submission
	fetches int
	sent    []sent
	cookies []string
}

func newSite(t *testing.T, page string) *site {
	s := &site{page: page, header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	s.url, s.config = server.URL+pagePath, form.Config{HTTP: server.Client(), SessionFile: filepath.Join(dir, "s"), ApprovalFile: filepath.Join(dir, "a")}
	s.Bridge = testenv.Must(form.New(s.config))
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Referer() != "" {
		s.sent = append(s.sent, sent{r.Method, r.RequestURI, string(testenv.Must(io.ReadAll(r.Body)))})
		s.cookies = append(s.cookies, r.Header.Get("Cookie"))
		if s.answer != nil {
			s.answer(w, r)
		}
		return
	}
	s.fetches++
	counted := strings.NewReplacer("{n}", fmt.Sprint(s.fetches))
	for name, values := range s.header {
		for _, value := range values {
			w.Header().Add(name, counted.Replace(value))
		}
	}
	if s.header.Get("Location") != "" {
		w.WriteHeader(http.StatusFound)
	}
	fmt.Fprint(w, counted.Replace(s.page))
}

func (s *site) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *site) received() (all []sent) {
	s.change(func() { all = s.sent })
	return all
}

func (s *site) submission(input string) form.Submission {
	return form.Submission{URL: s.url, OperationID: "action_1_1", Input: []byte(input)}
}

func (s *site) approve(t *testing.T, sub form.Submission) string {
	t.Helper()
	preview, err := s.Prepare(t.Context(), sub)
	if err != nil {
		t.Fatal(err)
	}
	return preview.ApprovalBindingDigest
}

func (s *site) send(t *testing.T, sub form.Submission) *form.Receipt {
	t.Helper()
	receipt, err := s.Submit(t.Context(), sub, s.approve(t, sub))
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

// wantProblem also holds that no secret of a test is shown.
func wantProblem(t *testing.T, err error, code form.Code, detail string) {
	t.Helper()
	p, ok := errors.AsType[*form.Problem](err)
	if !ok || p.Code != code || !strings.Contains(p.Detail, detail) {
		t.Fatalf("got %#v, want %s with %q", err, code, detail)
	}
	wantNoSecret(t, p)
}

func wantNoSecret(t *testing.T, result any) {
	t.Helper()
	if text := string(testenv.Must(json.Marshal(result))); strings.Contains(text, "SECRET") || strings.Contains(text, "keep") {
		t.Fatalf("a secret is shown in %s", text)
	}
}
