package signer_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

func TestSignsTheBytesItSends(t *testing.T) {
	s := newStage(t)
	url := s.serve(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s %s", r.RequestURI, must(io.ReadAll(r.Body)))
	})
	for _, tc := range []struct {
		path string
		body io.Reader
		want string
	}{
		{"", nil, "/ "},
		{"?", http.NoBody, "/? "},
		{"/a%2fb/..//c?q=a+b%20#top", strings.NewReader("\ufeffa\r\n"), "/a%2fb/..//c?q=a+b%20 \ufeffa\r\n"},
		{"/é b", iotest.OneByteReader(strings.NewReader("stream")), "/%C3%A9%20b stream"},
	} {
		r := must(http.NewRequest(http.MethodPut, strings.Replace(url, "localhost", "LocalHost", 1)+tc.path, tc.body))
		r.Header.Set("Signature", "stale")
		if got := s.do(r); got != "200 "+tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
		if len(r.Header) != 1 || r.Header.Get("Signature") != "stale" {
			t.Errorf("the caller's request was changed: %v", r.Header)
		}
		s.want("signature")
	}

	r := must(http.NewRequest(http.MethodGet, url, nil))
	r.URL.Host = strings.Replace(r.URL.Host, "localhost", "127.0.0.1", 1) // r.Host keeps the name
	s.do(r)
	s.want("signature")
}

func TestRefusals(t *testing.T) {
	long := "missing Authorization header" + strings.Repeat(".", 9000)
	for name, tc := range map[string]struct {
		mode          signer.Mode
		authorization string
		replies       []reply
		seen, result  string
	}{
		"nonce":              {replies: []reply{nonce1}, seen: "signature signature@1", result: "200 "},
		"nonce only once":    {replies: []reply{nonce1, nonce2 + "\nno"}, seen: "signature signature@1", result: "401 no"},
		"nonce among others": {replies: []reply{challenge + `Digest nonce="server-2", didwba error="invalid_nonce", nonce="server-1"`}, seen: "signature signature@1", result: "200 "},
		"unsignable nonce":   {replies: []reply{challenge + `DIDWba error="invalid_nonce", nonce="é"`}, seen: "signature", result: "401 "},
		"signatures off":     {replies: []reply{onlyLegacy}, seen: "signature legacy", result: "200 "},
		"first generation":   {replies: []reply{challenge + `Bearer error="invalid_nonce", nonce="server-1"`}, seen: "signature legacy@1", result: "200 "},
		"old Python":         {replies: []reply{"401\nMissing authorization header"}, seen: "signature legacy", result: "200 "},
		"legacy only once":   {replies: []reply{onlyLegacy, onlyLegacy}, seen: "signature legacy", result: "401 "},
		"legacy, then nonce": {replies: []reply{onlyLegacy, nonce1, nonce2}, seen: "signature legacy legacy@1", result: "401 "},
		"knows signatures":   {replies: []reply{onlyLegacy + "\nAccept-Signature: sig1=()"}, seen: "signature", result: "401 "},
		"found a fault":      {replies: []reply{challenge + `DIDWba error="invalid_signature"`}, seen: "signature", result: "401 "},
		"Basic":              {replies: []reply{challenge + "Basic\n" + reply(long)}, seen: "signature", result: "401 " + long},
		"OAuth":              {replies: []reply{challenge + `Bearer error="invalid_token"`}, seen: "signature", result: "401 "},
		"OAuth, no token":    {replies: []reply{challenge + `Bearer realm="api"` + "\nMissing Authorization header"}, seen: "signature", result: "401 Missing Authorization header"},
		"body kept whole":    {replies: []reply{"401\n" + reply(long[20:])}, seen: "signature", result: "401 " + long[20:]},
		"forbidden":          {replies: []reply{"403" + onlyLegacy[3:]}, seen: "signature", result: "403 "},
		"SignatureOnly":      {mode: signer.SignatureOnly, replies: []reply{onlyLegacy}, seen: "signature", result: "401 "},
		"LegacyOnly":         {mode: signer.LegacyOnly, replies: []reply{nonce1}, seen: "legacy legacy@1", result: "200 "},
		"own API key":        {authorization: "key", replies: []reply{onlyLegacy}, seen: "signature+key", result: "401 "},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			url, told, wantTold := s.serve(script(tc.replies...)), "", ""
			s.transport.Mode, s.transport.OnLegacy = tc.mode, func(origin string) { told += origin }
			if got := s.post(url, tc.authorization); got != tc.result {
				t.Errorf("got %.80q, want %.80q", got, tc.result)
			}
			s.want(tc.seen)
			if strings.HasPrefix(tc.seen, "signature legacy") {
				wantTold = url
			}
			if told != wantTold {
				t.Errorf("OnLegacy got %q, want %q", told, wantTold)
			}
		})
	}
}

func TestTokens(t *testing.T) {
	for name, tc := range map[string]struct {
		replies []reply
		seen    string // over three requests
	}{
		"kept":             {[]reply{issue}, "signature tok tok"},
		"first generation": {[]reply{"200\nAuthorization: bearer tok"}, "signature tok tok"},
		"dropped on 401":   {[]reply{issue, "401"}, "signature tok signature signature"},
		"401 with a nonce": {[]reply{issue, nonce1, issue}, "signature tok signature@1 tok"},
		"kept on 403":      {[]reply{issue, "403"}, "signature tok tok"},
		"expired":          {[]reply{"200\nAuthentication-Info: access_token=tok, expires_in=0"}, "signature signature signature"},
		"not a bearer":     {[]reply{"200\nAuthentication-Info: access_token=tok, token_type=DPoP"}, "signature signature signature"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			url := s.serve(script(tc.replies...))
			for range 3 {
				s.post(url, "")
			}
			s.want(tc.seen)
		})
	}
}

func TestRedirects(t *testing.T) {
	s := newStage(t)
	follow := func(w http.ResponseWriter, r *http.Request) {
		if to, ok := strings.CutPrefix(r.URL.RawQuery, "to="); ok {
			w.Header().Set("Location", to)
			w.WriteHeader(map[string]int{"/": 307, "/see": 303}[r.URL.Path])
			return
		}
		if r.URL.Path == "/login" {
			script(issue)(w, r)
		}
		fmt.Fprintf(w, "%s %s", r.Method, must(io.ReadAll(r.Body)))
	}
	home, away, demanding := s.serve(follow), s.serve(follow), s.serve(script(nonce1))
	for _, tc := range []struct{ url, authorization, seen, result string }{
		{home + "/?to=/?to=/end", "", "signature signature signature", "200 POST payload"},
		{home + "/see?to=/end", "", "signature signature", "200 GET "},
		{home + "/see?to=" + away + "/?to=/end", "key", "signature+key bare bare", "200 GET "},
		{home + "/see?to=" + away + "/?to=" + home + "/?to=/end", "", "signature bare bare bare", "200 GET "},
		{home + "/see?to=" + demanding, "", "signature bare", "401 "},
		// From here on home has issued a token.
		{home + "/login", "", "signature", "200 POST payload"},
		{home + "/see?to=" + away + "/?to=" + home, "", "tok bare bare", "200 GET "},
		{home, "key", "signature+key", "200 POST payload"},
		{away + "/see?to=" + home, "", "signature bare", "200 GET "},
	} {
		if got := s.post(tc.url, tc.authorization); got != tc.result {
			t.Errorf("%s: got %q, want %q", tc.url, got, tc.result)
		}
		s.want(tc.seen)
	}
}

// inProcess is a transport with no network, for hosts that are not loopback.
type inProcess http.HandlerFunc

func (f inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f(w, r)
	return w.Result(), nil
}

func TestNoTokenOverPlainHTTP(t *testing.T) {
	s := newStage(t)
	s.transport.Base = inProcess(func(w http.ResponseWriter, r *http.Request) {
		s.seen = append(s.seen, cmp.Or(r.Header.Get("Authorization"), "none"))
		script(issue)(w, r)
	})
	for _, url := range []string{"http://api.test", "http://api.test", "https://api.test", "http://api.test", "https://API.test:443"} {
		s.post(url, "")
	}
	s.want("none none none none Bearer tok")
}

func TestNoFallbackOverPlainHTTP(t *testing.T) {
	for url, want := range map[string]string{"http://api.test": "401 ", "http://localhost": "200 ", "https://api.test": "200 "} {
		s := newStage(t)
		s.transport.Base = inProcess(script(onlyLegacy))
		if got := s.post(url, ""); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

type lockedSigner struct{ err error }

func (l lockedSigner) Sign(context.Context, signer.Request) (signer.Signed, error) {
	return signer.Signed{}, l.err
}

func TestFailuresSendNothing(t *testing.T) {
	s, cause := newStage(t), errors.New("the cause")
	url := s.serve(script())
	if _, err := s.client.Post(url, "text/plain", iotest.ErrReader(cause)); !errors.Is(err, cause) {
		t.Errorf("an unreadable body: %v", err)
	}
	s.transport.Signer = lockedSigner{cause}
	if _, err := s.client.Get(url); !errors.Is(err, cause) {
		t.Errorf("a failing signer: %v", err)
	}
	s.transport.Signer, _ = newSigner(did.E1)
	s.transport.Mode = signer.LegacyOnly
	if got := s.post(url, "key"); !strings.Contains(got, "would replace its Authorization") {
		t.Errorf("legacy beside an API key: %s", got)
	}
	s.want("")
}

func TestSharedClient(t *testing.T) {
	s := newStage(t)
	var uses atomic.Int32
	url := s.serve(func(w http.ResponseWriter, r *http.Request) {
		if _, signed := verifier.CallerFrom(r.Context()); signed {
			script(issue)(w, r)
		} else if r.Header.Get("Authorization") != "Bearer tok" || uses.Add(1)%3 == 0 {
			w.WriteHeader(http.StatusUnauthorized) // keeps the token coming and going
		}
		must(w.Write(must(io.ReadAll(r.Body))))
	})
	var wg sync.WaitGroup
	for i := range 64 {
		wg.Go(func() {
			for j := range 4 {
				body := fmt.Sprint(i, j)
				if got := s.do(must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))); got != "200 "+body {
					t.Errorf("sent %q, got %q", body, got)
				}
			}
		})
	}
	wg.Wait()
}
