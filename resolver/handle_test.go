package resolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
)

const (
	recordURL = "https://localhost/.well-known/handle/alice"
	byDID     = "https://localhost/.well-known/handle/by-did?did=x"
)

var alice = must(did.ParseHandle("alice.localhost"))

// newProvider gives alice a handle. That has no port, so every dial is sent to
// the site's, and then goes through the guard as usual.
func newProvider(t *testing.T) *family {
	f := newFamily(t)
	transport := f.transport.(unpooled).transport
	guarded := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(address)
		if !strings.HasSuffix(host, "localhost") {
			return nil, fmt.Errorf("%s is not the test's", host)
		}
		return guarded(ctx, network, host+strings.TrimPrefix(f.Host, "localhost"))
	}
	f.pointTo(recordURL)
	f.Put(recordURL, f.recordJSON("active", "9"))
	return f
}

func (f *family) recordJSON(status, generation string) []byte {
	return fmt.Appendf(nil, `{"handle": "alice.localhost", "did": %q, "status": %q, "binding_generation": %q, "ttl": 300}`, f.id, status, generation)
}

func (f *family) pointTo(endpoint string) {
	f.id = f.alice.Document.ID()
	service := did.Service{ID: f.id.String() + "#handle", Types: []string{did.HandleService}, Endpoint: endpoint}
	f.Publish(must(f.alice.Document.Revise(did.Revision{Services: []did.Service{service}}, f.alice.Binding)))
}

func (f *family) wantHandle(assurance Assurance, kind error) {
	f.Helper()
	f.expire()
	b, err := f.ResolveHandle(f.Context(), alice)
	var got error
	if e, ok := errors.AsType[*Error](err); ok {
		got = e.Kind
	}
	if !errors.Is(cmp.Or(got, err), kind) || b.Assurance != assurance || b.Handle != alice || (b.Document == nil) != (kind != nil) {
		f.Fatalf("got %+v and %v, want %s and %v", b, err, assurance, kind)
	}
	if kind == nil && (b.DID != f.id || b.Document.ID() != f.id) {
		f.Errorf("got %s, want %s", b.DID, f.id)
	}
}

func TestHandles(t *testing.T) {
	edit := func(old, with string) func(*family) {
		return func(f *family) {
			f.Put(recordURL, []byte(strings.Replace(string(f.recordJSON("active", "9")), old, with, 1)))
		}
	}
	answer := func(handler http.HandlerFunc) func(*family) { return func(f *family) { f.Handle(recordURL, handler) } }
	redirect := func(code int, to string) func(*family) {
		return func(f *family) {
			f.Put("/moved", f.recordJSON("active", "9"))
			f.Handle(recordURL, http.RedirectHandler(to, code).ServeHTTP)
		}
	}
	confirm := func(format string) func(*family) {
		return func(f *family) {
			f.pointTo(byDID)
			f.Put(byDID, fmt.Appendf(nil, format, f.id.String()))
		}
	}
	point := func(endpoint string) func(*family) { return func(f *family) { f.pointTo(endpoint) } }
	web := func(endpoint string) func(*family) {
		return func(f *family) {
			f.alice = must(did.Create(did.Template{Location: f.Host + "/web", Profile: did.Web}))
			f.pointTo(endpoint)
			f.Put(recordURL, f.recordJSON("active", "9"))
		}
	}
	for title, c := range map[string]struct {
		stage     func(*family)
		assurance Assurance
		kind      error
	}{
		"exact":                 {func(*family) {}, ExactHandle, nil},
		"with a BOM":            {edit("{", "\ufeff{\r\n"), ExactHandle, nil},
		"confirmed":             {confirm(`{"did": %q, "confirmed": true}`), ProviderConfirmed, nil},
		"not confirmed":         {confirm(`{"did": %q}`), Unverified, ErrUnconfirmed},
		"another DID confirmed": {confirm(`{"did": "%s:x", "confirmed": true}`), Unverified, ErrUnconfirmed},
		"confirmed with a name": {confirm(`{"did": %q, "confirmed": true, "handle": "alice.localhost"}`), Unverified, ErrUnconfirmed},
		"a dead endpoint":       {point(byDID), Unverified, ErrUnconfirmed},
		"plain http":            {point("http://localhost/.well-known/handle/alice"), Unverified, ErrUnconfirmed},
		"another domain":        {point("https://a.localhost/.well-known/handle/alice"), Unverified, ErrUnconfirmed},
		"no service":            {func(f *family) { f.Publish(f.alice.Document) }, Unverified, ErrUnconfirmed},
		"a DID elsewhere":       {edit("did:wba:localhost", "did:wba:a.localhost"), Unverified, ErrUnconfirmed},
		"did:web":               {web("https://localhost/unfetched"), DomainOnly, nil},
		"did:web elsewhere":     {web("https://a.localhost/unfetched"), Unverified, ErrUnconfirmed},
		"a superseded DID":      {func(f *family) { f.Rotate(f.alice, f.alice.Binding) }, Unverified, ErrDeactivated},
		"suspended":             {edit("active", "suspended"), Unverified, ErrSuspended},
		"revoked":               {edit("active", "revoked"), Unverified, ErrRevoked},
		"an unknown status":     {edit("active", "fine"), Unverified, ErrRecord},
		"another handle":        {edit("alice.", "bob."), Unverified, ErrRecord},
		"no DID":                {edit(`"did"`, `"x"`), Unverified, ErrRecord},
		"a number":              {edit(`"9"`, `9`), Unverified, ErrRecord},
		"a leading zero":        {edit(`"9"`, `"09"`), Unverified, ErrRecord},
		"a fraction":            {edit(`"9"`, `"9.5"`), Unverified, ErrRecord},
		"too large":             {edit("}", "}"+strings.Repeat(" ", maxHandleAnswerSize)), Unverified, ErrRecord},
		"HTML":                  {answer(text([]byte("<html>"))), Unverified, ErrRecord},
		"404":                   {answer(status(404)), Unverified, ErrNotFound},
		"410":                   {answer(status(410)), Unverified, ErrRevoked},
		"429":                   {answer(status(429)), Unverified, ErrUnreachable},
		"301":                   {redirect(301, "/moved"), ExactHandle, nil},
		"308":                   {redirect(308, "/moved"), ExactHandle, nil},
		"302":                   {redirect(302, "/moved"), Unverified, ErrRedirect},
		"a redirect loop":       {redirect(301, recordURL), Unverified, ErrRedirect},
		"a redirect to http":    {redirect(301, "http://localhost/moved"), Unverified, ErrRedirect},
		"a redirect, guarded":   {redirect(301, "https://a.localhost/moved"), Unverified, ErrBlocked},
		"a redirect, checked": {func(f *family) {
			redirect(301, "/moved")(f)
			f.Publish(f.alice.Document)
		}, Unverified, ErrUnconfirmed},
		"silence": {func(f *family) {
			f.timeout = 50 * time.Millisecond
			f.Handle(recordURL, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		}, Unverified, ErrUnreachable},
	} {
		t.Run(title, func(t *testing.T) {
			f := newProvider(t)
			c.stage(f)
			f.wantHandle(c.assurance, c.kind)
			wantIdle(t, f.Resolver)
		})
	}
}

func TestHandleGenerations(t *testing.T) {
	f := newProvider(t)
	step := func(status, generation string, assurance Assurance, kind error) {
		t.Helper()
		f.Put(recordURL, f.recordJSON(status, generation))
		f.wantHandle(assurance, kind)
	}
	step("active", "9", ExactHandle, nil)
	step("active", "8", Unverified, ErrRollback)
	f.alice = f.Rotate(f.alice, f.alice.Binding)
	f.pointTo(recordURL)
	step("active", "9", Unverified, ErrRollback)
	step("active", "10", ExactHandle, nil)
	step("suspended", "11", Unverified, ErrSuspended)
	step("active", "11", Unverified, ErrRollback)
	huge := strings.Repeat("9", 40)
	step("active", huge, ExactHandle, nil)
	f.Handle(recordURL, status(http.StatusGone))
	f.wantHandle(Unverified, ErrRevoked)
	step("active", huge, Unverified, ErrRollback)
	step("active", huge+"0", Unverified, ErrRollback)
}

func TestHandleFetchesAreBounded(t *testing.T) {
	f := newProvider(t)
	f.newDIDs.fetches.limits = queueLimits{}
	f.wantHandle(Unverified, ErrBusy)
}
