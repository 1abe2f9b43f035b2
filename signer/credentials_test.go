package signer_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/signer"
)

// A relay redirects to the URL after "to=" with a status of its own, and notes what it was sent.
type relay struct {
	*httptest.Server
	requests []string
}

func newRelay(t *testing.T, status int) *relay {
	r := &relay{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var seen strings.Builder
		seen.WriteString(req.Method + " " + req.Host + "\n")
		_ = req.Header.Write(&seen)
		seen.Write(must(io.ReadAll(req.Body)))
		r.requests = append(r.requests, seen.String())

		if _, to, ok := strings.Cut(req.URL.RawQuery, "to="); ok {
			w.Header().Set("Location", to)
			w.WriteHeader(status)
		}
	}))
	t.Cleanup(r.Close)

	return r
}

// reachingLoopback returns a signing client with no address guard.
func reachingLoopback() *http.Client {
	s, _ := newSigner(did.E1)

	return &http.Client{Transport: &signer.Transport{Signer: s, Base: http.DefaultTransport}}
}

func TestDefaultClientFollowsNoRedirectToPrivateAddress(t *testing.T) {
	home := newRelay(t, http.StatusFound)
	private := newRelay(t, http.StatusFound)
	s, _ := newSigner(did.E1)

	_, err := signer.NewClient(s).Get(home.URL + "/?secret=1&to=" + private.URL)
	if !errors.Is(err, guard.ErrBlocked) || len(private.requests) > 0 {
		t.Errorf("got %v, and the private server saw %q", err, private.requests)
	}

	if _, err := signer.NewClient(s).Get(home.URL + "/?to=/next"); err != nil {
		t.Errorf("a redirect within the origin: %v", err)
	}
}

func TestAnotherOriginGetsNothingOfTheRequest(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		home := newRelay(t, status)
		away := newRelay(t, status)

		client := reachingLoopback()
		client.Jar = must(cookiejar.New(nil))
		client.Jar.SetCookies(must(url.Parse(home.URL)), []*http.Cookie{{Name: "session", Value: "s3cret"}})

		// With no scheme in the Location, net/http would keep a Host of the caller's.
		awayAndBack := strings.TrimPrefix(away.URL, "http:") + "/?to=" + home.URL
		req := must(http.NewRequest(http.MethodGet, home.URL+"/?key=s3cret&to="+awayAndBack, nil))
		req.Host = "s3cret.test"
		for _, name := range []string{"X-Api-Key", "Authorization", "Referer", "Accept", "User-Agent"} {
			req.Header.Set(name, "s3cret")
		}
		must(client.Do(req))

		for _, seen := range []string{away.requests[0], home.requests[1]} {
			if strings.Contains(seen, "s3cret") || strings.Contains(seen, "Signature") || strings.Contains(seen, "Referer") {
				t.Errorf("after a %d:\n%s", status, seen)
			}
		}
	}
}

func TestWriteIsNotRepeatedAtAnotherOrigin(t *testing.T) {
	for _, status := range []int{307, 308} {
		for method, body := range map[string]string{"POST": "card=1", "DELETE": "", "GET": "card=1"} {
			home := newRelay(t, status)
			away := newRelay(t, status)

			_, err := reachingLoopback().Do(must(http.NewRequest(method, home.URL+"/?to="+away.URL, strings.NewReader(body))))
			if err == nil || !strings.Contains(err.Error(), "not followed") || len(away.requests) > 0 {
				t.Errorf("%s and %d: got %v, and the other origin saw %q", method, status, err, away.requests)
			}
		}
	}
}

func TestRedirectWithinTheOriginKeepsTheRequest(t *testing.T) {
	home := newRelay(t, http.StatusTemporaryRedirect)

	req := must(http.NewRequest(http.MethodPost, home.URL+"/?to=/next", strings.NewReader("card=1")))
	req.Header.Set("X-Api-Key", "k3y")
	must(reachingLoopback().Do(req))

	for part, want := range map[string]bool{"X-Api-Key: k3y": true, "card=1": true, "Signature:": true, "Referer": false} {
		if strings.Contains(home.requests[1], part) != want {
			t.Errorf("%q in the second request is not %v:\n%s", part, want, home.requests[1])
		}
	}
}

func TestLegacyHeaderGoesOnlyToDIDServers(t *testing.T) {
	for refusal, want := range map[reply]string{
		challenge + `Bearer error="invalid_request"`:                        "signature",
		challenge + `Bearer realm="api", error="invalid_signature"`:         "signature",
		challenge + `Bearer error="invalid_timestamp"`:                      "signature",
		challenge + `Bearer error="invalid_nonce"`:                          "signature",
		challenge + `OAuth error="invalid_did"`:                             "signature",
		challenge + "\"\n" + `{"detail":"Missing authorization header"}`:    "signature",
		"401\n" + `{"detail":"Missing Authorization header"}`:               "signature",
		"401\n" + `{"error":"missing authorization header"}`:                "signature",
		"401\nThe authorization header is required; get a key at /settings": "signature",

		"401\n" + `{"detail":"Missing authorization header"}`: "signature legacy",
		challenge + "DIDWba": "signature legacy",
		challenge + `Bearer method="DIDWba", error="invalid_request"`:  "signature legacy",
		challenge + `Bearer error="invalid_did"`:                       "signature legacy",
		challenge + `Bearer error="invalid_request", nonce="server-1"`: "signature legacy@1",
	} {
		t.Run(string(refusal), func(t *testing.T) {
			s := newStage(t)
			s.post(s.serve(script(refusal)), "")
			s.want(want)
		})
	}
}

// A remoteSigner passes on only what a daemon's answer holds.
type remoteSigner struct {
	signer.Signer
	noToken bool
}

func (r remoteSigner) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	signed, err := r.Signer.Sign(ctx, request)

	return signer.Signed{Header: signed.Header, NoToken: r.noToken}, err
}

func TestTokenLastsOnlyWhileItsKeySigns(t *testing.T) {
	otherKey, _ := newSigner(did.E1)

	for name, changed := range map[string]func(signer.Signer) signer.Signer{
		"locked":  func(signer.Signer) signer.Signer { return lockedSigner{errors.New("locked")} },
		"rotated": func(signer.Signer) signer.Signer { return remoteSigner{Signer: otherKey} },
		"judging": func(s signer.Signer) signer.Signer { return remoteSigner{Signer: s, noToken: true} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			address := s.serve(script(issue))

			s.transport.Signer = remoteSigner{Signer: s.agent}
			s.post(address, "")
			s.post(address, "")
			s.want("signature tok")

			s.transport.Signer = changed(s.agent)
			s.post(address, "")

			// The token stays ended when the key is back.
			s.transport.Signer = remoteSigner{Signer: s.agent}
			s.post(address, "")

			if slices.Contains(s.seen, "tok") {
				t.Errorf("the server saw %q", s.seen)
			}
		})
	}
}
