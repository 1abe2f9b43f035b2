package form_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/internal/testenv"
)

const (
	order = `<label for=n>Note</label><form method=post action=/buy/SECRET?k=SECRET><p>One hat</p>
		<input type=hidden name=price value=SECRET5><input type=hidden name=csrf value=SECRET{n}><input type=hidden name=api_token value=fixed>
		<input id=n name=note><button>Buy</button></form>`
	note = `{"note":"SECRET"}`
)

func newShop(t *testing.T) *site {
	s := newSite(t, order)
	s.header.Set("Set-Cookie", "sid=SECRET; Path=/")
	return s
}

func TestFreshTokenIsSentAndNothingIsShown(t *testing.T) {
	s := newShop(t)
	s.header.Add("Set-Cookie", "XSRF-TOKEN=SECRET{n}; Path=/")
	s.answer = func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/SECRET")
		http.Redirect(w, r, "/SECRET", http.StatusTemporaryRedirect)
	}
	preview := testenv.Must(s.Prepare(t.Context(), s.submission(note)))
	if !slices.Equal(preview.NotBound, []string{"csrf"}) || !slices.Equal(preview.NotBoundCookies, []string{"XSRF-TOKEN"}) || len(s.received()) > 0 {
		t.Fatalf("got %+v", preview)
	}
	if text := string(testenv.Must(os.ReadFile(s.config.ApprovalFile))); strings.Contains(text, "SECRET") {
		t.Errorf("the approval holds a value: %s", text)
	}
	receipt := testenv.Must(s.Submit(t.Context(), s.submission(note), preview.ApprovalBindingDigest))
	want := []sent{{"POST", "/buy/SECRET?k=SECRET", "price=SECRET5&csrf=SECRET3&api_token=fixed&note=SECRET"}}
	if !slices.Equal(s.received(), want) || s.cookies[0] != "sid=SECRET; XSRF-TOKEN=SECRET3" {
		t.Errorf("sent %q with %q", s.received(), s.cookies)
	}
	if receipt.Dispatch != form.ResponseReceived || receipt.Outcome != "unverified" || receipt.Response.Status != 307 || receipt.RequestDigest != preview.RequestDigest {
		t.Errorf("got %+v", receipt)
	}
	wantNoSecret(t, []any{preview, receipt, testenv.Must(s.Inspect(t.Context(), s.url))})
}

func TestOtherChangingValuesStopPrepareUnlessNamed(t *testing.T) {
	for name, change := range map[string]func(*site){
		"price":      func(s *site) { s.page = strings.Replace(order, "SECRET5", "SECRET{n}", 1) },
		"auth_token": func(s *site) { s.header.Set("Set-Cookie", "auth_token=SECRET{n}; Path=/") },
	} {
		s := newShop(t)
		change(s)
		sub := s.submission(note)
		_, err := s.Prepare(t.Context(), sub)
		wantProblem(t, err, form.CodeDrifted, name)
		sub.PerFetch = []string{strings.ToUpper(name)}
		s.send(t, sub)
	}
}

func TestAnyChangeStopsTheSend(t *testing.T) {
	for _, c := range [][2]string{
		{"SECRET5", "SECRET9"}, {"value=fixed", "value=other"}, {">Note", ">Password"}, {"One hat", "Ten hats"}, {">Buy", ">Delete"},
		{"/buy/", "/sell/"}, {"k=SECRET", "k=other"}, {"method=post", "method=get"}, {"<form", "<form novalidate"}, {"name=csrf", "name=amount"},
		{"<button", "<input type=hidden name=tip value=1><button"}, {"<button", "<input name=more><button"}, {"<form", "<div"},
		{"sid=SECRET", "sid=other"}, {"sid=", "more="}, {`:"SECRET"`, `:"other"`},
	} {
		t.Run(c[1], func(t *testing.T) {
			s := newShop(t)
			digest, swap := s.approve(t, s.submission(note)), strings.NewReplacer(c[0], c[1])
			s.change(func() {
				s.page = swap.Replace(order)
				s.header.Set("Set-Cookie", swap.Replace(s.header.Get("Set-Cookie")))
			})
			_, err := s.Submit(t.Context(), s.submission(swap.Replace(note)), digest)
			wantProblem(t, err, form.CodeApprovalMismatch, "")
			if len(s.received()) > 0 {
				t.Errorf("sent %q", s.received())
			}
		})
	}
}

func TestApprovalIsSpentOnce(t *testing.T) {
	s := newShop(t)
	sub := s.submission(note)
	digest := s.approve(t, sub)
	copied := testenv.Must(os.ReadFile(s.config.ApprovalFile))
	_, err := s.Submit(t.Context(), sub, "hmac-sha256:00")
	wantProblem(t, err, form.CodeApprovalMismatch, "digest")

	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() { _, _ = testenv.Must(form.New(s.config)).Submit(t.Context(), sub, digest) })
	}
	racers.Wait()
	_, err = s.Submit(t.Context(), sub, digest)
	wantProblem(t, err, form.CodeApprovalRequired, "used")

	testenv.Check(os.WriteFile(s.config.ApprovalFile, copied, 0o600))
	_, err = s.Submit(t.Context(), sub, digest)
	wantProblem(t, err, form.CodeSessionConflict, "spent")

	testenv.Check(os.WriteFile(s.config.ApprovalFile, []byte(strings.Replace(string(copied), `"generation": 0`, `"generation": 1`, 1)), 0o600))
	_, err = s.Submit(t.Context(), sub, digest)
	wantProblem(t, err, form.CodeApprovalMismatch, "")

	testenv.Check(os.WriteFile(s.config.ApprovalFile, copied, 0o600))
	testenv.Check(os.Remove(s.config.SessionFile))
	_, err = s.Submit(t.Context(), sub, digest)
	wantProblem(t, err, form.CodeSessionConflict, "another")
	if len(s.received()) != 1 {
		t.Errorf("sent %q", s.received())
	}
}

func TestApprovalExpires(t *testing.T) {
	s := newShop(t)
	s.config.Lifetime = time.Nanosecond
	s.Bridge = testenv.Must(form.New(s.config))
	digest := s.approve(t, s.submission(note))
	_, err := s.Submit(t.Context(), s.submission(note), digest)
	wantProblem(t, err, form.CodeStale, "expired")

	later := regexp.MustCompile(`_at": "2`).ReplaceAll(testenv.Must(os.ReadFile(s.config.ApprovalFile)), []byte(`_at": "3`))
	testenv.Check(os.WriteFile(s.config.ApprovalFile, later, 0o600))
	_, err = s.Submit(t.Context(), s.submission(note), digest)
	wantProblem(t, err, form.CodeApprovalMismatch, "")
	if len(s.received()) > 0 {
		t.Errorf("sent %q", s.received())
	}
}

func TestDroppedConnectionIsNotRetried(t *testing.T) {
	for _, method := range []string{"get", "post"} {
		s := newSite(t, "<form action=/SECRET method="+method+"><button>Go</button></form>")
		s.answer = func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
		receipt, err := s.Submit(t.Context(), s.submission("{}"), s.approve(t, s.submission("{}")))
		wantProblem(t, err, form.CodeOutcomeUnknown, "may have")
		if receipt.Dispatch != form.TransportAmbiguous || receipt.Outcome != "unknown" || len(s.received()) != 1 {
			t.Errorf("got %+v after %q", receipt, s.received())
		}
	}
}

func TestCookiesAreKeptAsABrowserKeepsThem(t *testing.T) {
	s := newSite(t, "<form method=post action=/dir/x><button>Go</button></form>")
	s.answer = func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{
			"root=1; Path=/", `near="a b"`, "far=1; Path=/far", "foreign=1; Domain=other.test", "gone=1; Path=/", "gone=; Path=/; Max-Age=0",
			"old=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "root=2,3; Path=/; Secure; Max-Age=99999999999",
		}
	}
	s.send(t, s.submission("{}"))
	s.Bridge = testenv.Must(form.New(s.config))
	s.send(t, s.submission("{}"))
	if s.cookies[1] != `near="a b"; root=2,3` {
		t.Errorf("sent the cookies %q", s.cookies)
	}
}

func TestFilesArePrivateAndNothingElseIsReplaced(t *testing.T) {
	for detail, spoil := range map[string]func(path string){
		"chmod 600":      func(path string) { testenv.Check(os.Chmod(path, 0o644)) },
		"link":           func(path string) { _ = os.Rename(path, path+"2"); testenv.Check(os.Symlink(path+"2", path)) },
		"something else": func(path string) { testenv.Check(os.WriteFile(path, []byte("SECRET notes"), 0o600)) },
		"newer": func(path string) {
			testenv.Check(os.WriteFile(path, []byte(strings.Replace(string(testenv.Must(os.ReadFile(path))), `"version": 1`, `"version": 2`, 1)), 0o600))
		},
	} {
		for file := range 2 {
			s := newShop(t)
			s.approve(t, s.submission(note))
			path := []string{s.config.SessionFile, s.config.ApprovalFile}[file]
			if mode := testenv.Must(os.Stat(path)).Mode(); mode != 0o600 {
				t.Fatalf("the mode is %v", mode)
			}
			spoil(path)
			before := testenv.Must(os.ReadFile(path))
			_, err := s.Prepare(t.Context(), s.submission(note))
			wantProblem(t, err, form.CodeFile, detail)
			if !slices.Equal(testenv.Must(os.ReadFile(path)), before) {
				t.Errorf("%s: the file was changed", detail)
			}
		}
	}
}

type siteTransport struct{ *site }

func (s siteTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w.Result(), nil
}

// The approval in the fixture lasts a century.
func TestVersion1FilesOpen(t *testing.T) {
	s := newSite(t, order)
	s.url, s.config.HTTP = "https://shop.test/hat", &http.Client{Transport: siteTransport{s}}
	testenv.Check(os.WriteFile(s.config.SessionFile, testenv.Must(os.ReadFile("testdata/session-v1.json")), 0o600))
	testenv.Check(os.WriteFile(s.config.ApprovalFile, testenv.Must(os.ReadFile("testdata/approval-v1.json")), 0o600))
	approved := testenv.ReadJSON[struct {
		Digest string `json:"approval_binding_digest"`
	}](s.config.ApprovalFile)
	_, err := testenv.Must(form.New(s.config)).Submit(t.Context(), s.submission(note), approved.Digest)
	if err != nil || !slices.Equal(s.cookies, []string{"sid=SECRET"}) {
		t.Errorf("got %v, and sent the cookies %q", err, s.cookies)
	}
}
