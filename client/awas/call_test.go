package awas_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/awas"
)

func TestRequests(t *testing.T) {
	const located = `"parameters":[{"name":"q","location":"query"},{"name":"X-Shop","location":"header"},{"name":"n","type":"integer"}]`
	for _, c := range []struct {
		files       files
		words, want string
	}{
		{one(`"method":"GET","endpoint":"a?v=1&k=0"`), `k=a&b t:=[1,"x"] o:={"a":1} z:=null`, "GET /a?v=1&k=a%26b&o=%7B%22a%22%3A1%7D&t=1&t=x"},
		{one(`"method":"GET","endpoint":"/a/{id}?q={q}"`), "id=x/y?#% q=&", "GET /a/x%2Fy%3F%23%25?q=%26"},
		{one(`"method":"DELETE","endpoint":"/a/:id","inputs":[{"name":"id"}]`), "id=1 why=x", "DELETE /a/1?why=x"},
		{one(`"method":"POST","endpoint":"/a"`), "", "POST /a {}"},
		{one(`"method":"PUT","endpoint":"/a",` + located), "q=1 X-Shop=s n=12345678901234567890", `PUT /a?q=1 {"n":12345678901234567890}`},
		{files{wellKnown: `{"base_url":"/v1/","actions":[{"id":"a","method":"GET","endpoint":"/a"}]}`}, "", "GET /v1/a"},
		{files{"/": `<form data-awas-action="a" action="/f" method="post"><input type="hidden" name="h" value="1"><input name="x" data-awas-param="y"></form><input name="z" required>`}, "y=2", "POST /f h=1&y=2"},
		{files{"/": `<button data-ai-action="a" data-ai-method="POST" data-ai-endpoint="/b/{id}" data-awas-param-id="7">`}, "id=8", "POST /b/8 {}"},
		{files{"/": `<button data-ai-action="a" data-ai-method="POST" data-ai-endpoint="/b/{id}" data-awas-param-id="7">`}, "", "POST /b/7 {}"},
	} {
		s := serve(t, c.files, nil)
		if _, err := s.call(t, "a", approved, strings.Fields(c.words)...); err != nil || !slices.Equal(s.sent(), []string{c.want}) {
			t.Errorf("want %s: got %q, %v", c.want, s.sent(), err)
		} else if strings.Contains(c.words, "X-Shop") && s.header("X-Shop")[0] != "s" || s.header("AWAS-Version")[0] != "1.1" {
			t.Errorf("%s: headers %v", c.want, s.headers)
		}
	}
}

func TestRefusedBeforeSending(t *testing.T) {
	content := one(`"method":"GET","endpoint":"/a/{id}","parameters":[{"name":"Host","location":"header"},{"name":"X-A","location":"header"}]`)
	content["/robots.txt"] = "User-agent: *\nDisallow: /a/secret"
	s := serve(t, content, nil)
	for _, words := range [][]string{nil, {"id="}, {"id=."}, {"id=.."}, {"id=../b"}, {"id=1", "Host=b"}, {"id=1", "X-A=a\r\nB: c"}, {"id=secret"}} {
		if _, err := s.call(t, "a", approved, words...); !errors.Is(err, client.ErrArguments) && !errors.Is(err, client.ErrUnavailable) || s.sent() != nil {
			t.Errorf("%q: %v, %q", words, err, s.sent())
		}
	}
}

func TestRealPage(t *testing.T) {
	s := serve(t, files{"/": realFile(t, "awas/product-page.html")}, nil)
	if _, err := s.call(t, "add_to_wishlist", client.Call{}); !errors.Is(err, client.ErrNeedsConsent) {
		t.Errorf("a link that writes: %v", err)
	}
	for _, word := range []string{"quantity=11", "variant_id=red"} {
		if _, err := s.call(t, "add_to_cart", approved, word); !errors.Is(err, client.ErrArguments) {
			t.Errorf("%s: %v", word, err)
		}
	}
	_, search := s.call(t, "search_products", client.Call{}, "q=a b")
	_, add := s.call(t, "add_to_cart", approved, "quantity=2")
	if want := []string{"GET /api/search?q=a+b", `POST /api/cart/add {"product_id":"PROD-HEADPHONE-001","quantity":2}`}; !slices.Equal(s.sent(), want) {
		t.Errorf("%q, %v, %v", s.sent(), search, add)
	}
}

func TestRepeatedActionHasNoPreset(t *testing.T) {
	const form = `<form data-ai-action="a" action="/a"><input type="hidden" name="id" value="1"></form>`
	if _, err := serve(t, files{"/": form + form}, nil).call(t, "a", approved); err == nil || !strings.Contains(err.Error(), "missing id") {
		t.Error(err)
	}
	links := files{"/": `<a data-ai-action="a" href="/a?id=1">.</a><a data-ai-action="a" href="/a?id=2">.</a>`}
	if _, err := serve(t, links, nil).call(t, "a", approved); !errors.Is(err, client.ErrUnavailable) {
		t.Error(err)
	}
}

func TestPreview(t *testing.T) {
	var status atomic.Int32
	s := serve(t, one(`"method":"PUT","endpoint":"/a","previewUrl":"/try","idempotencyKeySupported":true`), func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/try" && status.Load() != 0 {
			w.WriteHeader(int(status.Load()))
		}
		write(w, r.URL.Path)
	})
	if _, err := s.call(t, "a", client.Call{}, "x=1"); !errors.Is(err, client.ErrNeedsConsent) || s.sent() != nil {
		t.Fatalf("with nobody to ask: %v, %q", err, s.sent())
	}
	var shown string
	no := errors.New("no")
	_, err := s.call(t, "a", client.Call{Approve: func(_ context.Context, c client.Consent) error { shown = c.Preview.Text; return no }}, "x=1")
	if !errors.Is(err, no) || shown != "/try" || !slices.Equal(s.sent(), []string{`POST /try {"x":"1"}`}) {
		t.Fatalf("declined: %v, %q, %q", err, shown, s.sent())
	}
	status.Store(http.StatusBadRequest)
	if _, err = s.call(t, "a", approved); err == nil || len(s.sent()) != 2 {
		t.Fatalf("a refused preview: %v, %q", err, s.sent())
	}
	status.Store(http.StatusNotFound)
	result, err := s.call(t, "a", approved)
	if keys := s.header("Idempotency-Key"); err != nil || result.Text != "/a" || keys[2] != "" || keys[3] == "" {
		t.Errorf("an absent preview: %+v, %v, keys %q", result, err, keys)
	}
}

func TestNoPreviewIsGuessed(t *testing.T) {
	other := serve(t, nil, nil)
	for _, members := range []string{`"dryRunSupported":true`, `"previewUrl":"/a"`, `"previewUrl":"` + other.url + `/try"`} {
		s := serve(t, one(`"method":"POST","endpoint":"/a",`+members), nil)
		if _, err := s.call(t, "a", approved); err != nil || len(s.sent()) != 1 || other.sent() != nil {
			t.Errorf("%s: %v, %q", members, err, s.sent())
		}
	}
}

func TestPreviewURLTakesRouterPlaceholders(t *testing.T) {
	const action = `"method":"POST","endpoint":"/a/:id","parameters":[{"name":"id","in":"path"}]`

	for previewURL, want := range map[string][]string{
		"/a/:id/try": {"POST /a/7/try {}", "POST /a/7 {}"},
		"/a/:id":     {"POST /a/7 {}"}, // The endpoint itself is no preview.
	} {
		s := serve(t, one(action+`,"previewUrl":"`+previewURL+`"`), nil)

		_, err := s.call(t, "a", approved, "id=7")
		if err != nil || !slices.Equal(s.sent(), want) {
			t.Errorf("%s: %v, sent %q, want %q", previewURL, err, s.sent(), want)
		}
	}
}

func TestOnlyAKeyedWriteIsSentAgain(t *testing.T) {
	for _, c := range []struct {
		members, header string
		failures, sent  int
	}{
		{`"method":"POST"`, "", 1, 1},
		{`"method":"GET","sideEffect":"destructive"`, "", 1, 1},
		{`"method":"POST","conformanceLevel":"L3"`, "Idempotency-Key", 1, 1},
		{`"method":"POST","idempotencyKeySupported":true,"idempotencyKeyHeader":"X-Once"`, "X-Once", 1, 2},
		{`"method":"POST","idempotencyKeySupported":true`, "Idempotency-Key", 9, 3},
	} {
		var calls atomic.Int32
		s := serve(t, one(`"endpoint":"/a",`+c.members), func(http.ResponseWriter, *http.Request) {
			if int(calls.Add(1)) <= c.failures {
				panic(http.ErrAbortHandler)
			}
		})
		_, err := s.call(t, "a", approved)
		if len(s.sent()) != c.sent || errors.Is(err, client.ErrUnclear) != (c.failures >= c.sent) {
			t.Errorf("%s: %v, %q", c.members, err, s.sent())
		}
		if keys := slices.Compact(s.header(c.header)); c.header != "" && (len(keys) != 1 || len(keys[0]) != 36) {
			t.Errorf("%s: keys %q", c.members, keys)
		}
	}
}

func TestCSRF(t *testing.T) {
	manifest := func(endpoint string) string {
		return `{"security":{"csrfRequired":true,"csrfTokenHeader":"X-T"},"actions":[{"id":"a","method":"POST","endpoint":"` + endpoint + `"}]}`
	}
	guard := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-T") != "t=" || len(r.Cookies()) == 0 {
			w.WriteHeader(http.StatusForbidden)
		}
	}
	const meta = `<meta name="csrf-token" content="t=">`
	for page, cookie := range map[string]string{meta: "s=1", `<input type="hidden" name="_csrf" value="t=">`: "s=1", "<p>": "XSRF-TOKEN=t%3D"} {
		if _, err := serve(t, files{wellKnown: manifest("/a"), "/": page, "cookie": cookie}, guard).call(t, "a", approved); err != nil {
			t.Errorf("%s: %v", page, err)
		}
	}
	other := serve(t, files{"/": meta}, guard)
	_, err := serve(t, files{wellKnown: manifest(other.url + "/a"), "/": meta}, nil).call(t, "a", approved)
	if err == nil || !strings.Contains(err.Error(), "CSRF token in the header X-T") || other.header("X-T")[0] != "" {
		t.Errorf("another origin: %v", err)
	}
}

func TestRateLimits(t *testing.T) {
	const get = `"method":"GET","endpoint":"/a"`
	for name, c := range map[string]struct {
		files files
		api   http.HandlerFunc
	}{
		"action":   {one(get + `,"rateLimitHint":{"requests":1,"window":"1h"}`), nil},
		"manifest": {files{wellKnown: `{"rate_limits":{"requests_per_hour":1},"actions":[{"id":"a",` + get + `}]}`}, nil},
		"robots":   {files{wellKnown: one(get + `,"rateLimitHint":"99/hour"`)[wellKnown], "/robots.txt": "AI-Rate-Limit: 1/hour"}, nil},
		"429": {one(get), func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusTooManyRequests)
			write(w, `{"error":"slow down","retry_after":3000}`)
		}},
		"headers": {one(get), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Unix()+3000, 10))
		}},
	} {
		s := serve(t, c.files, c.api)
		_, _ = s.call(t, "a", client.Call{}) // counted below
		if _, err := s.discover(t, "/").call(t, "a", client.Call{Wait: time.Minute}); !errors.Is(err, awas.ErrRateLimit) || len(s.sent()) != 1 {
			t.Errorf("%s: %v, %q", name, err, s.sent())
		}
	}
}

func TestWaitsForItsTurn(t *testing.T) {
	s, start := serve(t, one(`"method":"GET","endpoint":"/a","rateLimitHint":"1/second"`), nil), time.Now()
	for range 2 {
		if _, err := s.call(t, "a", client.Call{Wait: time.Minute}); err != nil {
			t.Fatal(err)
		}
	}
	if took := time.Since(start); took < time.Second {
		t.Errorf("two calls in %s", took)
	}
}

func TestConcurrentLimit(t *testing.T) {
	content, arrived, finish, done := one(`"method":"GET","endpoint":"/a"`), make(chan bool, 3), make(chan bool), make(chan error)
	content["/robots.txt"] = "# ai-concurrent-sessions: 1"
	s := serve(t, content, func(http.ResponseWriter, *http.Request) { arrived <- true; <-finish })
	go func() { _, err := s.call(t, "a", client.Call{}); done <- err }()
	<-arrived
	_, second := s.call(t, "a", client.Call{})
	close(finish)
	first := <-done
	if _, third := s.call(t, "a", client.Call{}); first != nil || !errors.Is(second, awas.ErrRateLimit) || third != nil {
		t.Error(first, second, third)
	}
}

func TestFailureInAHeader(t *testing.T) {
	s := serve(t, one(`"method":"GET","endpoint":"/a"`), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-AI-Action-Success", "false")
		write(w, "sold out")
	})
	if _, err := s.call(t, "a", client.Call{}); err == nil || !strings.Contains(err.Error(), "sold out") {
		t.Error(err)
	}
}
