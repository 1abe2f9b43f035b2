package signproxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// A rig is a proxy before a service that checks signatures.
type rig struct {
	*testing.T
	proxy           *Proxy
	front, upstream *httptest.Server
	served          atomic.Int64
	logFile         string
}

type oneDocument struct{ *did.Document }

func (d oneDocument) Resolve(context.Context, did.DID) (*did.Document, error) { return d.Document, nil }

func newRig(t *testing.T, service http.HandlerFunc, changes ...func(*Config)) *rig {
	t.Parallel()
	r := &rig{T: t, upstream: httptest.NewUnstartedServer(nil), logFile: filepath.Join(t.TempDir(), "log")}
	identity, origin := testenv.Must(did.Create(did.Template{Location: "agents.test/alice"})), "http://"+r.upstream.Listener.Addr().String()
	r.upstream.Config.Handler = testenv.Must(verifier.New(verifier.Config{
		Origins: []string{origin}, Authorize: verifier.AnyCaller, Resolver: oneDocument{identity.Document}, Logger: slog.New(slog.DiscardHandler),
	})).Middleware(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.served.Add(1)
		service(w, req)
	}))
	r.upstream.Start()
	log := testenv.Must(os.Create(r.logFile))
	c := Config{
		Origin: testenv.Must(wire.ParseOrigin(origin)), Signer: testenv.Must(signer.New(identity.Request)),
		Base: r.upstream.Client().Transport, MaxBody: 64, Logger: slog.New(slog.NewTextHandler(log, nil)),
	}
	for _, change := range changes {
		change(&c)
	}
	r.proxy = New(c)
	r.front = httptest.NewServer(r.proxy)
	t.Cleanup(func() {
		r.front.Close()
		r.upstream.Close()
		log.Close()
		r.lacks(string(testenv.Must(os.ReadFile(r.logFile))), r.proxy.secret, "private=")
	})
	return r
}

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "<%s %s> %v <%s>", r.Method, r.RequestURI, r.Header, testenv.Must(io.ReadAll(r.Body)))
}

// open sends raw text, in which SECRET stands for the secret.
func (r *rig) open(text string) net.Conn {
	conn := testenv.Must(net.Dial("tcp", r.front.Listener.Addr().String()))
	r.Cleanup(func() { conn.Close() })
	testenv.Check(conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprint(conn, strings.ReplaceAll(text, "SECRET", r.proxy.secret))
	return conn
}

// send returns every byte of the answer to a request.
func (r *rig) send(line, body string, headers ...string) string {
	head := strings.Join(append(headers, "Connection: close"), "\r\n")
	if !strings.Contains(head, "Host:") {
		head += "\r\nHost: localhost:1"
	}
	answer, _ := io.ReadAll(r.open(line + " HTTP/1.1\r\n" + head + "\r\n\r\n" + body)) // a refusal may end in a reset
	return string(answer)
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func (r *rig) lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if part != "" && strings.Contains(text, part) {
			r.Errorf("want no %q in:\n%s", part, text)
		}
	}
}

func (r *rig) nothingArrived() {
	r.Helper()
	if n := r.served.Load(); n != 0 {
		r.Errorf("the service saw %d requests", n)
	}
}

func TestTargetsArriveByteForByte(t *testing.T) {
	r := newRig(t, echo)
	for _, target := range []string{"/", "/a%2Fb/%7e?private=%7e+&q;x", "/a/../b//c/.", "//other.test/x%2f", "/x?", "/é|{}", "/@other.test"} {
		r.has(r.send("GET /SECRET"+target, ""), "200 OK", "<GET "+target+">")
	}
	r.has(r.send("GET /SECRET", ""), "<GET />")
	r.has(r.send("GET /SECRET?a", ""), "<GET /?a>")
	r.has(r.send("GET http://localhost:2/SECRET/x", ""), "<GET /x>")
	r.has(r.send("GET /SECRET/x#private=", ""), "400 Bad Request")
}

func TestStrangersAndBrowsers(t *testing.T) {
	r := newRig(t, echo)
	for _, target := range []string{"/", "/x/SECRET", "//SECRET/", "/SECRETx/", "/SECRET.other.test/", "/?SECRET", "/" + r.proxy.secret[1:], "/" + strings.Repeat("A", len(r.proxy.secret))} {
		r.has(r.send("GET "+target, ""), "403 Forbidden", "must start with the secret")
	}
	for _, header := range []string{"Host: rebound.test", "Host: localhost.rebound.test:1", "Origin: https://page.test", "Origin: null", "Origin: http://localhost:2", "Sec-Fetch-Site: none"} {
		r.has(r.send("GET /SECRET/", "", header), "403 Forbidden")
	}
	r.has(r.send("TRACE /SECRET/", ""), "501 Not Implemented")
	r.has(r.send("CONNECT /SECRET/", ""), "501 Not Implemented")
	r.nothingArrived()

	r.has(r.send("GET /SECRET/", "", "Host: [::1]:1", "Sec-Fetch-Mode: cors"), "200 OK")
	r.has(r.send("GET /SECRET/", "", "Origin: http://localhost:1"), "Origin:["+r.upstream.URL+"]")
}

func TestSecretStaysHere(t *testing.T) {
	r := newRig(t, echo)
	size := fmt.Sprint("Content-Length: ", len(r.proxy.secret))
	for _, answer := range []string{
		r.send("GET /SECRET/SECRET/", ""), r.send("GET /SECRET/?back=%2FSECRET%2F", ""), r.send("SECRET /SECRET/", ""),
		r.send("GET /SECRET/", "", "X-Callback: /SECRET/"), r.send("GET /SECRET/", "", "SECRET: 1"), r.send("PUT /SECRET/", "SECRET", size),
	} {
		r.has(answer, "400 Bad Request", "holds the secret")
	}
	r.nothingArrived()

	answer := r.send("PUT /SECRET/", "1\r\nx\r\n0\r\nX-Late: SECRET\r\n\r\n", "Referer: http://localhost:1/SECRET/", "Transfer-Encoding: chunked", "Trailer: X-Late")
	r.has(answer, "200 OK", "Content-Length:[1]")
	r.lacks(answer, r.proxy.secret, "Referer", "X-Forwarded")
}

func TestBodies(t *testing.T) {
	r := newRig(t, echo)
	full := strings.Repeat("a", 64)
	r.has(r.send("POST /SECRET/", "", "Content-Length: 65", "Expect: 100-continue"), "413 ", "--max-body")
	r.has(r.send("POST /SECRET/", "41\r\n"+full+"a\r\n0\r\n\r\n", "Transfer-Encoding: chunked"), "413 ")
	r.has(r.send("POST /SECRET/", "zz\r\n", "Transfer-Encoding: chunked"), "400 ")
	r.nothingArrived()
	r.has(r.send("POST /SECRET/", full, "Content-Length: 64", "Expect: 100-continue"), "200 OK", "<"+full+">")
}

func TestTokensAreRemoved(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		set := func(prefix, kept string) {
			w.Header().Set(prefix+"Authentication-Info", `other="t0ken"`)
			w.Header().Set(prefix+"Authorization", "Other t0ken")
			w.Header().Set(prefix+kept, "kept")
		}
		set("", "X-Early")
		w.WriteHeader(http.StatusEarlyHints)
		prefix := http.TrailerPrefix
		if req.URL.Path == "/announced" {
			w.Header().Set("Trailer", "Authentication-Info, X-Late")
			prefix = ""
		}
		testenv.Check(http.NewResponseController(w).Flush())
		set(prefix, "X-Late")
	})
	for _, path := range []string{"/announced", "/unannounced"} {
		answer := r.send("GET /SECRET"+path, "")
		r.has(answer, "103 Early Hints\r\nX-Early: kept", "200 OK", "X-Late: kept")
		r.lacks(answer, "t0ken", "Authentication-Info")
	}
}

func TestLocations(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Location", req.Header.Get("X-To"))
		w.WriteHeader(http.StatusFound)
	})
	base := r.proxy.BaseURL("localhost:1")
	for location, want := range map[string]string{
		"/x%2Fy?a=%7e#top":                     base + "/x%2Fy?a=%7e#top",
		"next":                                 base + "/a/next",
		"../../../up":                          base + "/up",
		"?page=2":                              base + "/a/b?page=2",
		r.upstream.URL:                         base + "/",
		r.upstream.URL[len("http:"):] + "/x":   base + "/x",
		r.upstream.URL + "@other.test/":        r.upstream.URL + "@other.test/",
		"https" + r.upstream.URL[len("http"):]: "https" + r.upstream.URL[len("http"):],
		"https://other.test/a/../b":            "https://other.test/a/../b",
		"//other.test/":                        "http://other.test/",
	} {
		r.has(r.send("GET /SECRET/a/b", "", "X-To: "+location), "302 Found", "Location: "+want+"\r\n", "Referrer-Policy: no-referrer")
	}
}

func TestOnSocket(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Location", "/next")
		echo(w, req)
	}, func(c *Config) { c.OnSocket = true })
	r.has(r.send("GET /x", "", "Host: any.test"), "<GET /x>", "Location: http://any.test/next\r\n")
}

func (r *rig) readUntil(from *bufio.Reader, last string) (text string) {
	r.Helper()
	for !strings.Contains(text, last) {
		line, err := from.ReadString('\n')
		text += line
		if err != nil {
			r.Fatalf("%v before %q, after:\n%s", err, last, text)
		}
	}
	return text
}

func TestEventsStream(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: first\n\n")
		testenv.Check(http.NewResponseController(w).Flush())
		<-req.Context().Done()
	})
	r.has(r.readUntil(bufio.NewReader(r.open("GET /SECRET/ HTTP/1.1\r\nHost: localhost\r\n\r\n")), "data: first"), "200 OK")
}

func TestWebSocket(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Upgrade") == "" {
			return
		}
		conn, from, err := http.NewResponseController(w).Hijack()
		testenv.Check(err)
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nAuthentication-Info: t0ken\r\n\r\n")
		_, _ = io.Copy(conn, from) // until the test hangs up
	})
	conn := r.open("GET /SECRET/ HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	from := bufio.NewReader(conn)
	head := r.readUntil(from, "\r\n\r\n")
	r.has(head, "101 Switching")
	r.lacks(head, "t0ken")
	fmt.Fprintln(conn, "ping")
	r.readUntil(from, "ping")
	r.has(r.send("GET /SECRET/", "", "Connection: Upgrade", "Upgrade: h2c"), "200 OK")
}

type failingSigner struct{ error }

func (s failingSigner) Sign(context.Context, signer.Request) (signer.Signed, error) {
	return signer.Signed{}, s.error
}

func TestDaemonFailures(t *testing.T) {
	t.Parallel()
	for err, status := range map[error]string{
		&agentd.Error{Code: agentd.CodeForbidden, Message: "outside"}:    "403 ",
		&agentd.Error{Code: agentd.CodeNotApproved, Message: "denied"}:   "403 ",
		&agentd.Error{Code: agentd.CodeLocked, Message: "locked"}:        "403 ",
		&agentd.Error{Code: agentd.CodeStoreLocked, Message: "no store"}: "503 ",
		agentd.ErrNotRunning:     "503 ",
		signer.ErrInvalidRequest: "400 ",
	} {
		t.Run(err.Error(), func(t *testing.T) {
			r := newRig(t, echo, func(c *Config) { c.Signer = failingSigner{err} })
			r.has(r.send("GET /SECRET/?private=1", ""), "HTTP/1.1 "+status, err.Error())
		})
	}
}

func TestOriginFailure(t *testing.T) {
	r := newRig(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	r.has(r.send("GET /SECRET/?private=1", ""), "502 Bad Gateway", r.upstream.URL+" did not answer")
}

func TestLoopbackAddress(t *testing.T) {
	for typed, want := range map[string]string{
		"0": "127.0.0.1:0", "LocalHost:80\r": "127.0.0.1:80", "[::1]:80": "[::1]:80", "127.0.0.2:80": "127.0.0.2:80",
		":80": "", "0.0.0.0:80": "", "[::]:80": "", "192.0.2.1:80": "", "a.localhost:80": "", "::1": "",
	} {
		if got, err := LoopbackAddress(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", typed, got, err, want)
		}
	}
}
