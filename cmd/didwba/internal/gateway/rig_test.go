package gateway

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// The headers in which the service is told about its caller.
const (
	headerDID   = "X-Didwba-Did"
	headerKey   = "X-Didwba-Key"
	headerLevel = "X-Didwba-Level"
	headerVia   = "X-Didwba-Via"
	headerBody  = "X-Didwba-Body"
)

const (
	timeout    = 30 * time.Second
	testPolicy = `
levels:
  - {name: staff, dids: ["did:wba:staff.test:*"]}
  - {name: guest, dids: ["did:wba:guest.test:*"], quotas: {did: 1/hour}}
deny: {domains: [denied.test]}
routes:
  - {path: /open, open: true}
`
)

// A rig is a gateway and its service on loopback.
type rig struct {
	*testing.T
	gateway              *Gateway
	staff, guest, denied *verifiertest.Agent
	origin               string
	addr                 string // where requests go
	service              *httptest.Server
	routes               *http.ServeMux // of the service, for paths below /do/
	arrivals             chan arrival
	lines                logLines
}

// An arrival is a request as the service saw it.
type arrival struct {
	*http.Request
	body string
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func newRig(t *testing.T, edits ...func(*rig, *Config)) *rig {
	t.Parallel()
	r := &rig{
		T: t, origin: "https://api.test", routes: http.NewServeMux(), arrivals: make(chan arrival, 100), lines: make(logLines, 1000),
		staff: verifiertest.NewAgent("staff.test/a"), guest: verifiertest.NewAgent("guest.test/b"), denied: verifiertest.NewAgent("denied.test/c"),
	}
	r.service = httptest.NewServer(r)
	t.Cleanup(r.service.Close)
	dir := t.TempDir()
	c := Config{
		Verifier: verifier.Config{
			Resolver: verifiertest.Agents{r.staff, r.guest, r.denied}, TokenLifetime: time.Hour,
			Logger: slog.New(slog.NewTextHandler(r.lines, nil)),
		},
		Policy: PolicySource{File: filepath.Join(dir, "policy")}, SecretFile: filepath.Join(dir, "secrets"),
		Upstream:       testenv.Must(upstream.Parse(r.service.URL)),
		TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
	}
	save(c.Policy.File, testPolicy)
	save(c.SecretFile, strings.Repeat("a", 32))
	for _, edit := range edits {
		edit(r, &c)
	}
	c.Verifier.Origins = append(c.Verifier.Origins, r.origin)
	r.gateway = testenv.Must(New(t.Context(), c))
	server := httptest.NewServer(r.gateway)
	t.Cleanup(server.Close)
	r.addr = server.Listener.Addr().String()
	return r
}

func save(path, text string) { testenv.Check(os.WriteFile(path, []byte(text), 0o600)) }

// ServeHTTP is the service.
func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if strings.HasPrefix(req.RequestURI, "/do/") {
		r.routes.ServeHTTP(w, req)
		return
	}
	body, _ := io.ReadAll(req.Body) // a part of one counts as an arrival too
	r.arrivals <- arrival{req, string(body)}
}

// head returns a request's first lines, signed by agent unless that is nil.
func (r *rig) head(agent *verifiertest.Agent, method, target, body string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s HTTP/1.1\r\nHost: %s\r\n", method, target, r.host())
	if agent != nil {
		request := signer.Request{Method: method, URL: r.origin + target}
		if body != "" {
			request.BodyDigest = signer.Digest([]byte(body))
		}
		testenv.Check(testenv.Must(agent.Sign(r.Context(), request)).Header.Write(&text))
	}
	return text.String()
}

func (r *rig) get(agent *verifiertest.Agent, target string, headers ...string) string {
	return r.head(agent, "GET", target, "") + strings.Join(append(headers, "\r\n"), "\r\n")
}

func (r *rig) host() string { return r.origin[strings.Index(r.origin, "//")+2:] }

func sized(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

func chunked(body, trailers string) string {
	return fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n%s\r\n", len(body), body, trailers)
}

// open sends bytes as they are, and reads up to the final response's body.
func (r *rig) open(request string) (*http.Response, *bufio.ReadWriter) {
	conn := testenv.Must(net.Dial("tcp", r.addr))
	r.Cleanup(func() { conn.Close() })
	testenv.Check(conn.SetDeadline(time.Now().Add(timeout)))
	testenv.Must(io.WriteString(conn, request))
	stream := bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	for {
		resp, err := http.ReadResponse(stream.Reader, nil)
		if err != nil {
			r.Fatalf("%v, for\n%s", err, request)
		}
		if resp.StatusCode >= 200 || resp.StatusCode == http.StatusSwitchingProtocols {
			return resp, stream
		}
	}
}

// expect sends a request, which must reach the service if and only if status is 200.
func (r *rig) expect(status int, request string) (http.Header, arrival) {
	r.Helper()
	resp, _ := r.open(request)
	body, _ := io.ReadAll(resp.Body) // only for the message
	got, arrived := arrival{Request: &http.Request{}}, false
	select {
	case got = <-r.arrivals:
		arrived = true
	default:
	}
	if resp.StatusCode != status || arrived != (status == http.StatusOK) {
		r.Errorf("status %d, want %d; reached the service: %t\n%s\n%s", resp.StatusCode, status, arrived, request, body)
	}
	return resp.Header, got
}

func (r *rig) equal(what, got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("%s is %q, want %q", what, got, want)
	}
}

func (r *rig) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("no %q in %q", part, text)
		}
	}
}

// describes checks that the service heard of agent, or of nobody, and nothing forged.
func (r *rig) describes(got arrival, agent *verifiertest.Agent, via, body string) {
	r.Helper()
	ours := http.Header{}
	for name, values := range got.Header {
		if strings.Contains(strings.ToLower(name), "didwba") {
			ours[name] = values
		}
	}
	want := http.Header{}
	if agent != nil {
		key := agent.DID.String() + "#"
		if strings.HasPrefix(ours.Get(headerKey), key) {
			key = ours.Get(headerKey)
		}
		want = http.Header{headerDID: {agent.DID.String()}, headerKey: {key}, headerLevel: {"staff"}, headerVia: {via}, headerBody: {body}}
	}
	r.equal("the identity", fmt.Sprint(ours), fmt.Sprint(want))
}

func (r *rig) logLine() string {
	r.Helper()
	select {
	case line := <-r.lines:
		return line
	case <-time.After(timeout):
		r.Fatal("nothing was logged")
		return ""
	}
}

// bearer returns the header that spends a response's token.
func (r *rig) bearer(h http.Header) string {
	r.Helper()
	r.contains(h.Get("Authentication-Info"), `access_token="`)
	r.contains(strings.Join(h["Cache-Control"], ","), "no-store")
	_, rest, _ := strings.Cut(h.Get("Authentication-Info"), `"`)
	token, _, _ := strings.Cut(rest, `"`)
	return "Authorization: Bearer " + token
}

// checkStreams runs server-sent events and a WebSocket tunnel, each in lockstep.
func (r *rig) checkStreams() {
	heard := make(chan struct{})
	defer close(heard)
	r.routes.HandleFunc("/do/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: 1\n\n")
		w.(http.Flusher).Flush()
		<-heard
	})
	r.routes.HandleFunc("/do/socket", func(w http.ResponseWriter, req *http.Request) {
		conn, stream, err := http.NewResponseController(w).Hijack()
		testenv.Check(err)
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", req.Header.Get("Upgrade"))
		line, _ := stream.ReadString('\n') // a failure shows in the echo
		fmt.Fprint(conn, req.Header.Get(headerDID), " ", line)
	})
	resp, _ := r.open(r.get(r.staff, "/do/events"))
	r.equal("the first event", testenv.Must(bufio.NewReader(resp.Body).ReadString('\n')), "data: 1\n")

	resp, tunnel := r.open(r.get(r.staff, "/do/socket", "Connection: Upgrade, X-Didwba-Did", "Upgrade: websocket"))
	if resp.StatusCode != http.StatusSwitchingProtocols {
		r.Fatalf("the upgrade got %s", resp.Status)
	}
	testenv.Must(tunnel.WriteString("ping\n"))
	testenv.Check(tunnel.Flush())
	r.equal("the echo", testenv.Must(tunnel.ReadString('\n')), r.staff.DID.String()+" ping\n")
}
