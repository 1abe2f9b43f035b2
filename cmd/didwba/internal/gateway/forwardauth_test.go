package gateway

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/testenv"
)

func forwardAuth(_ *rig, c *Config) { c.Upstream = nil }

func TestQuestions(t *testing.T) {
	r := newRig(t, forwardAuth)
	const question = "GET / HTTP/1.1\r\nHost: gateway\r\nX-Forwarded-Proto: https\r\nX-Forwarded-Host: api.test\r\nX-Forwarded-Method: GET\r\n"
	for headers, want := range map[string]int{
		"":                                   400,
		"X-Forwarded-Uri: /open\r\n":         200,
		"X-Forwarded-Uri: /open/../x\r\n":    401,
		"X-Forwarded-Uri: /open/a b\r\n":     403,
		"X-Forwarded-Uri: /open/%zz\r\n":     403,
		"X-Forwarded-Uri: http://a/open\r\n": 403,
		"X-Forwarded-Uri: /open\r\nX-Forwarded-Uri: /x\r\n":                  400,
		"X-Forwarded-Uri: /open\r\nX_Didwba_Did: forged\r\n":                 403,
		"X-Forwarded-Uri: /open\r\nUpgrade: websocket\r\nUpgrade: h2c\r\n":   403,
		"X-Forwarded-Uri: /x\r\nX-Forwarded-Body: 0\r\n":                     401,
		"X-Forwarded-Uri: /x\r\nX-Forwarded-Body: 10\r\n":                    403,
		"X-Forwarded-Uri: /x\r\nContent-Digest: sha-256=:AAAA:\r\n":          403,
		"X-Forwarded-Uri: /x\r\nContent-Digest: " + digestOfNothing + "\r\n": 401,
	} {
		if resp, _ := r.open(question + headers + "\r\n"); resp.StatusCode != want {
			t.Errorf("%q got %d, want %d", headers, resp.StatusCode, want)
		}
	}
}

const digestOfNothing = "sha-256=:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=:"

func TestQuestionFromAStranger(t *testing.T) {
	r := newRig(t, forwardAuth, func(_ *rig, c *Config) { c.TrustedProxies = nil })
	r.expect(403, r.get(nil, "/", "X-Forwarded-Proto: https", "X-Forwarded-Host: api.test", "X-Forwarded-Method: GET", "X-Forwarded-Uri: /open"))
	r.contains(r.logLine(), "--trusted-proxy")
}

// A frontProxy is one of the manual's examples.
type frontProxy struct {
	language string // of its code block
	command  func(dir, addr, example string) *exec.Cmd
	tokens   bool
}

func TestNginx(t *testing.T) {
	program := testenv.Program(t, "nginx")
	frontProxy{"nginx", func(dir, _, example string) *exec.Cmd {
		const config = `daemon off; master_process off; pid pid; error_log stderr; events {}
			http { access_log off; client_body_temp_path body; proxy_temp_path proxy;
			fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;`
		save(filepath.Join(dir, "nginx.conf"), config+example+"}")
		return exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	}, true}.test(t)
}

// start runs the example with only its addresses changed, and sends the rig's requests to it.
func (p frontProxy) start(t *testing.T, allowBody bool) *rig {
	var reserved net.Listener
	var port string
	r := newRig(t, forwardAuth, func(r *rig, c *Config) {
		reserved = testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
		_, port, _ = net.SplitHostPort(reserved.Addr().String())
		r.origin, c.AllowUncheckedBody = "http://localhost:"+port, allowBody
	})
	_, example, _ := strings.Cut(string(testenv.Must(os.ReadFile("../../../../docs/forward-auth.md"))), "```"+p.language+"\n")
	example, _, _ = strings.Cut(example, "```")
	example = strings.NewReplacer(":8000", ":"+port, "127.0.0.1:8400", r.addr, "127.0.0.1:8080", r.service.Listener.Addr().String()).Replace(example)
	r.addr = reserved.Addr().String()

	dir := t.TempDir()
	output := testenv.Must(os.Create(filepath.Join(dir, "output")))
	cmd := p.command(dir, r.addr, example)
	cmd.Stdout, cmd.Stderr = output, output
	reserved.Close()
	testenv.Check(cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // "killed"
		output.Close()
		if t.Failed() {
			t.Logf("the proxy said:\n%s", testenv.Must(os.ReadFile(output.Name())))
		}
	})
	probe := testenv.Must(http.NewRequest(http.MethodGet, "http://"+r.addr, nil))
	probe.Host, probe.Close = r.host(), true
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if resp, err := r.service.Client().Do(probe); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusUnauthorized {
				return r
			}
		}
	}
	t.Fatal("the proxy never passed on a challenge")
	return nil
}

func (p frontProxy) test(t *testing.T) {
	t.Parallel()
	t.Run("default", func(t *testing.T) {
		r := p.start(t, false)
		p.checkCallers(r)
		checkSpoofing(r)
		r.expect(403, r.head(r.staff, "POST", "/x", "body")+sized("body"))
		for _, method := range []string{"GET", "DELETE"} {
			r.expect(200, r.head(r.staff, method, "/x", "")+"\r\n")
			for _, body := range []string{sized("body"), chunked("body", "")} {
				r.expect(403, r.head(r.staff, method, "/x", "")+body)
				r.expect(403, r.head(r.staff, method, "/x", "")+"X-Forwarded-Body: 0\r\nConnection: X-Forwarded-Body\r\n"+body)
			}
		}
		r.expect(200, r.head(nil, "POST", "/open", "")+sized("body"))
		r.checkStreams()
	})
	t.Run("unchecked bodies", func(t *testing.T) {
		r := p.start(t, true)
		for _, body := range []string{sized("other"), chunked("other", "")} {
			_, got := r.expect(200, r.head(r.staff, "POST", "/x", "body")+"X-Didwba-Body: checked\r\n"+body)
			r.describes(got, r.staff, "signature", "unchecked")
			r.equal("the body", got.body, "other")
		}
	})
}

func (p frontProxy) checkCallers(r *rig) {
	for _, target := range []string{"/x", "/a%2Fb/%C3%A9?q=%7e+&q", "/a/../b//c"} {
		request := r.get(r.staff, target)
		h, got := r.expect(200, request)
		r.describes(got, r.staff, "signature", "unchecked")
		r.equal("the target", got.RequestURI, target)
		r.equal("the token that the service saw", got.Header.Get("Authentication-Info"), "")
		if p.tokens {
			h, got = r.expect(200, r.get(nil, target, r.bearer(h)))
			r.describes(got, r.staff, "token", "unchecked")
		}
		r.equal("a token that was not earned", h.Get("Authentication-Info"), "")
		h, _ = r.expect(401, request)
		r.contains(h.Get("WWW-Authenticate"), "invalid_nonce")
	}
	h, _ := r.expect(401, r.get(nil, "/x"))
	r.contains(h.Get("WWW-Authenticate"), "DIDWba ", "not signed")
	r.contains(h.Get("Accept-Signature"), "@target-uri")
	r.expect(403, r.get(r.denied, "/x"))
	r.expect(200, r.get(r.guest, "/x"))
	if h, _ = r.expect(429, r.get(r.guest, "/x")); h.Get("Retry-After") == "" {
		r.Error("a 429 has no Retry-After")
	}
}

func checkSpoofing(r *rig) {
	for _, headers := range [][]string{
		{"X-Didwba-Did: forged", "x-didwba-key: forged", "X-DIDWBA-LEVEL: forged", "X-Didwba-Via: forged", "X-Didwba-Body: checked"},
		{"Connection: X-Didwba-Did, X-Didwba-Key, X-Didwba-Level, X-Didwba-Via, X-Didwba-Body"},
		{"Connection: X-Forwarded-Uri, X-Forwarded-Method, X-Forwarded-Host, X-Forwarded-Proto"},
		{"X-Forwarded-Uri: /open", "X-Forwarded-Method: PUT", "X-Forwarded-Host: other.test", "X-Forwarded-Proto: https", "X-Original-Uri: /open"},
	} {
		_, got := r.expect(200, r.get(r.staff, "/x", headers...))
		r.describes(got, r.staff, "signature", "unchecked")
		r.equal("the forwarded host", got.Header.Get(upstream.HeaderForwardedHost), r.host())
		_, got = r.expect(200, r.get(nil, "/open", headers...))
		r.describes(got, nil, "", "")
		r.expect(401, r.get(nil, "/x", headers...))
	}
	if resp, _ := r.open(r.get(r.staff, "/x", "Connection: Upgrade", "Upgrade: h2c")); resp.StatusCode == http.StatusOK {
		r.equal("the upgrade", (<-r.arrivals).Header.Get("Upgrade"), "")
	}
	r.expect(403, r.get(r.staff, "/x", "X-HTTP-Method-Override: DELETE"))
	// Either the proxy drops these, or the gateway refuses them.
	for _, header := range []string{"X_Didwba_Did: forged", "X.Didwba.Did: forged", "X-Didwba-Other: forged"} {
		if resp, _ := r.open(r.get(nil, "/open", header)); resp.StatusCode != http.StatusForbidden {
			r.equal("the status", resp.Status, "200 OK")
			if resp.StatusCode == http.StatusOK {
				r.describes(<-r.arrivals, nil, "", "")
			}
		}
	}
}
