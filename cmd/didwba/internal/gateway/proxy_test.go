package gateway

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/testenv"
)

func TestCallersCannotTouchTheIdentity(t *testing.T) {
	r := newRig(t)
	for _, header := range []string{
		"X-Didwba-Did: forged", "x-DIDWBA-level: forged", "X_Didwba_Did: forged", "X.Didwba.Key: forged", "x~didwba-via: forged",
		"X-Didwba-Other: forged", "X-Didwba-Did: forged\r\nX-Didwba-Did: forged",
		"Connection: X-Didwba-Did, x-didwba-key, X-Didwba-Level\r\nConnection: X-Didwba-Via, X-Didwba-Body",
		"X-HTTP-Method-Override: forged", "X_Original_URL: forged",
		"X-Forwarded-Host: forged", "X_Forwarded_Host: forged", "X_Forwarded_For: forged", "X.Forwarded.Proto: forged", "Forwarded: forged",
		"Trailer: X-Didwba-Did",
	} {
		body := header + "\r\n" + chunked("body", "X-Didwba-Did: forged\r\n")
		_, signed := r.expect(200, r.head(r.staff, "POST", "/x", "body")+body)
		r.describes(signed, r.staff, "signature", "checked")
		_, open := r.expect(200, r.head(nil, "POST", "/open", "")+body)
		r.describes(open, nil, "", "")
		if seen := fmt.Sprint(signed.Header, signed.Trailer, open.Header, open.Trailer); strings.Contains(seen, "forged") {
			t.Errorf("%q got through: %s", header, seen)
		}
	}
}

func TestTargetsArriveByteForByte(t *testing.T) {
	r := newRig(t)
	for _, target := range []string{
		"/", "/a%2Fb%2fc%7E%41", "/a/../b/./c/%2e%2e", "//a//b", "///", "//a/%2f?b", "/a?", "/a??", "/a;b=1?c=1;d=2", "/a?%zz&b=+&a",
		"/é?ü", `/a|b{c}"^`, "/a/http://b",
	} {
		_, got := r.expect(200, r.get(r.staff, target))
		r.equal("the target", got.RequestURI, target)
		_, got = r.expect(200, strings.Replace(r.get(r.staff, target), "GET ", "GET "+r.origin, 1))
		r.equal("the absolute target", got.RequestURI, target)
	}
	r.expect(400, r.get(r.staff, "//é")) // net/http could only send it escaped
	r.expect(400, r.head(nil, "CONNECT", r.service.Listener.Addr().String(), "")+"\r\n")
	r.expect(401, r.get(nil, "/open/../x"))
	r.expect(401, r.get(nil, "/open/%2e%2e/x"))
}

// HTTP/2 can carry a space, which would end the target in the service's request line.
func TestSpaceInATarget(t *testing.T) {
	r := newRig(t)
	server := httptest.NewUnstartedServer(r.gateway)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	request := testenv.Must(http.NewRequest(http.MethodGet, server.URL, nil))
	request.URL.Opaque = "/open/a b"
	testenv.Must(server.Client().Do(request)).Body.Close()
	r.contains(r.logLine(), "decision=refused status=400")
}

func TestStreams(t *testing.T) {
	r := newRig(t)
	r.checkStreams()
	for _, upgrade := range []string{"h2c", "websocket, h2c", "h2c\r\nUpgrade: websocket", "é"} {
		_, got := r.expect(200, r.get(r.staff, "/x", "Connection: Upgrade, HTTP2-Settings", "HTTP2-Settings: AAMAAABk", "Upgrade: "+upgrade))
		r.equal("the upgrade", got.Header.Get("Upgrade")+got.Header.Get("Connection")+got.Header.Get("HTTP2-Settings"), "")
	}
}

func TestBodies(t *testing.T) {
	r := newRig(t, func(_ *rig, c *Config) { c.Verifier.MaxBodySize = 8 })
	for _, frame := range []func(string) string{sized, func(body string) string { return chunked(body, "") }} {
		_, got := r.expect(200, r.head(r.staff, "POST", "/x", "body")+"Expect: 100-continue\r\n"+frame("body"))
		r.equal("the body", got.body, "body")
		r.expect(401, r.head(r.staff, "POST", "/x", "body")+frame("evil"))
		r.expect(401, r.head(r.staff, "GET", "/x", "")+frame("evil"))
		r.expect(413, r.head(r.staff, "POST", "/x", "far too long")+frame("far too long"))
	}
	r.expect(401, r.head(r.staff, "POST", "/x", "body")+sized(""))
}

func TestBehindATLSProxy(t *testing.T) {
	r := newRig(t, func(_ *rig, c *Config) { c.Verifier.Origins = []string{"https://first.test"} })
	via := func(host string) string {
		return strings.Replace(r.get(r.staff, "/x", "X-Forwarded-For: 192.0.2.1"), "Host: "+r.host(), "Host: "+host, 1)
	}
	for _, host := range []string{"api.test", "gateway.internal:8400\r\nX-Forwarded-Host: api.test"} {
		_, got := r.expect(200, via(host))
		r.equal("what the service is told", fmt.Sprint(got.Host, got.Header[upstream.HeaderForwardedProto], got.Header[upstream.HeaderForwardedFor]), "api.test[https] [192.0.2.1, 127.0.0.1]")
	}
	r.expect(401, via("other.test"))
	r.expect(401, via("first.test"))
	r.expect(401, via(r.addr))
	r.origin = "https://first.test"
	r.expect(200, via(r.addr))
}

func TestStrangersCannotForgeTheirAddress(t *testing.T) {
	r := newRig(t, func(_ *rig, c *Config) { c.TrustedProxies = nil })
	_, got := r.expect(200, r.get(nil, "/open", "X-Forwarded-For: 192.0.2.1"))
	r.equal("the address", got.Header.Get(upstream.HeaderForwardedFor), "127.0.0.1")
}

func TestTokens(t *testing.T) {
	r := newRig(t)
	h, got := r.expect(200, r.get(r.staff, "/x", "Authorization: Bearer the-services-own"))
	r.equal("Authorization", got.Header.Get("Authorization"), "Bearer the-services-own")
	bearer := r.bearer(h)
	for _, request := range []string{r.get(nil, "/open", bearer), r.get(r.staff, "/x", bearer)} {
		_, got = r.expect(200, request)
		r.equal("an unused token", got.Header.Get("Authorization"), "")
	}
	const foreign = "Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJkaWQ6d2JhOmEudGVzdCJ9.AAAA" // only a DID as subject
	_, got = r.expect(200, r.get(nil, "/open", "Authorization: "+foreign))
	r.equal("the service's own JWT", got.Header.Get("Authorization"), foreign)
	h, got = r.expect(200, r.get(nil, "/x", bearer))
	r.describes(got, r.staff, "token", "unchecked")
	r.equal("a token", got.Header.Get("Authorization")+h.Get("Authentication-Info"), "")
}

func TestContentTypeIsNotGuessed(t *testing.T) {
	r := newRig(t)
	r.routes.HandleFunc("/do/hint", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusEarlyHints)
		w.Header()["Content-Type"] = nil
		fmt.Fprint(w, "<html>")
	})
	resp, _ := r.open(r.get(r.staff, "/do/hint"))
	r.equal("the status and type", resp.Status+resp.Header.Get("Content-Type"), "200 OK")
}

func TestServiceFailures(t *testing.T) {
	t.Parallel()
	t.Run("gone", func(t *testing.T) {
		r := newRig(t, func(_ *rig, c *Config) {
			c.Upstream = testenv.Must(upstream.Parse("unix:" + filepath.Join(testenv.ShortDir(t), "absent")))
		})
		r.expect(502, r.get(r.staff, "/x"))
		r.contains(r.logLine(), "level=ERROR", "decision=allowed status=502", "code=bad_gateway", "cause=")
	})
	t.Run("slow", func(t *testing.T) {
		r := newRig(t, func(_ *rig, c *Config) { c.Upstream.Timeout = 50 * time.Millisecond })
		r.routes.HandleFunc("/do/hang", func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
		r.expect(504, r.get(r.staff, "/do/hang"))
	})
	t.Run("cut short", func(t *testing.T) {
		r := newRig(t)
		r.routes.HandleFunc("/do/cut", func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		})
		conn := testenv.Must(net.Dial("tcp", r.addr))
		defer conn.Close()
		fmt.Fprint(conn, r.get(r.staff, "/do/cut"))
		r.contains(r.logLine(), "decision=allowed status=200", "code=bad_gateway", "unexpected EOF")
	})
}

func TestKindsOfUpstream(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*rig, *httptest.Server, *Config) string{
		"unix": func(r *rig, s *httptest.Server, _ *Config) string {
			path := filepath.Join(testenv.ShortDir(r), "s")
			s.Listener.Close()
			s.Listener = testenv.Must(net.Listen("unix", path))
			s.Start()
			return "unix:" + path
		},
		"https": func(_ *rig, s *httptest.Server, c *Config) string {
			s.EnableHTTP2 = true
			s.StartTLS()
			c.RootCAs = x509.NewCertPool()
			c.RootCAs.AddCert(s.Certificate())
			return s.URL
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(r *rig, c *Config) {
				s := httptest.NewUnstartedServer(r)
				t.Cleanup(s.Close)
				c.Upstream = testenv.Must(upstream.Parse(start(r, s, c)))
				c.Upstream.OwnHost = true
			})
			for _, target := range []string{"/a/../%2f?", "//a"} {
				_, got := r.expect(200, r.get(r.staff, target))
				r.describes(got, r.staff, "signature", "checked")
				r.equal("the request", got.Host+got.RequestURI, r.gateway.config.Upstream.Origin().Host+target)
			}
			r.checkStreams()
		})
	}
}
