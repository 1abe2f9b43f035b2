package serve

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

// testTimeout ends a test that would otherwise hang.
const testTimeout = 20 * time.Second

// A rig is a server on loopback, with its log.
type rig struct {
	*Server
	t     *testing.T
	roots *x509.CertPool // nil for plain HTTP
	stop  context.CancelFunc
	wait  func() error // for Serve's result

	mu     sync.Mutex
	logged bytes.Buffer
}

func listen(t *testing.T, c Config) *rig {
	r := &rig{t: t}
	c.Listen, c.Logger = "0", slog.New(slog.NewTextHandler(r, nil))
	r.Server = testenv.Must(Listen(t.Context(), c))
	t.Cleanup(func() { testenv.Check(r.Close()) })
	return r
}

func listenTLS(t *testing.T, c Config) *rig {
	roots, cert, key := newPair()
	c.CertFile, c.KeyFile = save(t, cert), save(t, key)
	r := listen(t, c)
	r.roots = roots
	return r
}

func (r *rig) start(handler http.HandlerFunc) *rig {
	ctx, stop := context.WithCancel(r.t.Context())
	done := make(chan error, 1)
	go func() { done <- r.Serve(ctx, handler) }()
	r.stop, r.wait = stop, sync.OnceValue(func() error { return <-done })
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(p)
}

func (r *rig) logs() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.String()
}

// send opens a connection and writes text to it.
func (r *rig) send(text string) net.Conn {
	conn := testenv.Must(net.Dial("tcp", r.Addr().String()))
	if r.roots != nil {
		conn = tls.Client(conn, &tls.Config{RootCAs: r.roots, ServerName: "localhost"})
	}
	r.t.Cleanup(func() { conn.Close() })
	testenv.Check(conn.SetDeadline(time.Now().Add(testTimeout)))
	testenv.Must(io.WriteString(conn, text))
	return conn
}

// post asks the rig, by the name of host, and returns the answer's body.
func (r *rig) post(host string, body io.Reader) (string, error) {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: r.roots, ServerName: host}, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	url := "https://" + r.Addr().String()
	if r.roots == nil {
		url = "http://" + r.Addr().String()
	}
	resp, err := (&http.Client{Transport: transport, Timeout: testTimeout}).Post(url, "text/plain", body)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

// both runs test without TLS and with it, where post speaks HTTP/2.
func both(t *testing.T, c Config, test func(*testing.T, *rig)) {
	t.Run("plain", func(t *testing.T) { t.Parallel(); test(t, listen(t, c)) })
	t.Run("TLS", func(t *testing.T) { t.Parallel(); test(t, listenTLS(t, c)) })
}

func newPair() (roots *x509.CertPool, cert, key string) {
	c := testenv.Must(loopback.NewCertificate())
	block := &pem.Block{Type: "PRIVATE KEY", Bytes: testenv.Must(x509.MarshalPKCS8PrivateKey(c.TLS.PrivateKey))}
	return c.Pool(), string(c.PEM()), string(pem.EncodeToMemory(block))
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	testenv.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(testTimeout); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("never true: " + what)
		}
	}
}

func proto(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }

// echo hijacks the connection, as a WebSocket handler does.
func echo(w http.ResponseWriter, _ *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	testenv.Check(err)
	defer conn.Close()
	_, _ = io.Copy(conn, buffered.Reader)
}

func wantEcho(t *testing.T, conn net.Conn) {
	t.Helper()
	fmt.Fprintln(conn, "ping")
	if got, err := bufio.NewReader(conn).ReadString('\n'); got != "ping\n" {
		t.Fatalf("the echo is %q, %v", got, err)
	}
}

const get = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"

func TestListenAddress(t *testing.T) {
	for typed, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": ":8080", "[::1]:80": "[::1]:80", "a.test:0": "a.test:0",
		"": "", ":": "", "localhost": "", "65536": "", "-1": "", "::1": "", ":http": "", "http://a.test:80": "",
	} {
		if got, err := listenAddress(" " + typed + "\r"); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: %q, %v", typed, got, err)
		}
	}
}

func TestBadConfigs(t *testing.T) {
	_, certText, keyText := newPair()
	_, _, otherKey := newPair()
	cert, key := save(t, certText), save(t, keyText)
	acme := func(host, directory, cache string) ACME {
		return ACME{Hosts: []string{host}, Directory: directory, CacheDir: cache}
	}
	const ca = "https://localhost/dir"
	for want, c := range map[string]Config{
		"negative":             {DrainTime: -1},
		"both a certificate":   {CertFile: cert},
		"the TLS certificate":  {CertFile: cert + "x", KeyFile: key},
		"the TLS key":          {CertFile: cert, KeyFile: key + "x"},
		"switched":             {CertFile: key, KeyFile: cert},
		"does not match":       {CertFile: cert, KeyFile: save(t, otherKey)},
		"PEM data in key":      {CertFile: cert, KeyFile: save(t, keyText[:100])},
		"not their contents":   {CertFile: cert, KeyFile: keyText},
		"not both":             {CertFile: cert, KeyFile: key, ACME: acme("a.test", ca, "")},
		`directory, not ""`:    {ACME: acme("a.test", "", "")},
		`directory, not "http`: {ACME: acme("a.test", "http://localhost/dir", "")},
		`"*.a.test"`:           {ACME: acme("*.a.test", ca, "")},
		`"a.test:443"`:         {ACME: acme("a.test:443", ca, "")},
		`"127.0.0.1"`:          {ACME: acme("127.0.0.1", ca, "")},
		`"localhost"`:          {ACME: acme("localhost", ca, "")},
		"the ACME cache":       {ACME: acme("a.test", ca, cert)},
	} {
		c.Listen = "0"
		if _, err := Listen(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), keyText[30:90]) {
			t.Errorf("got %v, want %q and no key", err, want)
		}
	}
}

func TestCloseFreesTheAddress(t *testing.T) {
	unserved := listen(t, Config{})
	c := Config{Listen: unserved.Addr().String()}
	if _, err := Listen(t.Context(), c); err == nil {
		t.Fatal("bound twice")
	}
	testenv.Check(unserved.Close())
	r := (&rig{t: t, Server: testenv.Must(Listen(t.Context(), c))}).start(echo)
	conn := r.send(get)
	wantEcho(t, conn)
	testenv.Check(r.Close())
	if _, err := io.ReadAll(conn); err != nil || r.wait() != nil {
		t.Errorf("the connection: %v; Serve: %v", err, r.wait())
	}
}

func TestOnUnixSocket(t *testing.T) {
	path := filepath.Join(testenv.ShortDir(t), "s")
	r := (&rig{t: t, Server: On(testenv.Must(net.Listen("unix", path)), Config{})}).start(echo)
	conn := testenv.Must(net.Dial("unix", path))
	fmt.Fprint(conn, get)
	wantEcho(t, conn)
	conn.Close()
	r.stop()
	if err := r.wait(); err != nil || r.Reload() != nil {
		t.Errorf("Serve: %v; Reload: %v", err, r.Reload())
	}
}

func TestReload(t *testing.T) {
	r := listenTLS(t, Config{}).start(proto)
	works := func(when string) {
		t.Helper()
		if got, err := r.post("localhost", nil); got != "HTTP/2.0" {
			t.Errorf("%s: %q, %v", when, got, err)
		}
	}
	messy := strings.NewReplacer("\n", " \r\n  ")
	roots, cert, key := newPair()
	testenv.Check(os.WriteFile(r.keyPair.certFile, []byte("\ufeff"+messy.Replace(cert)), 0o600))
	if r.Reload() == nil {
		t.Error("half a new pair was accepted")
	}
	works("after a bad pair")
	testenv.Check(os.WriteFile(r.keyPair.keyFile, []byte("\ufeff"+messy.Replace(key)), 0o600))
	testenv.Check(r.Reload())
	r.roots = roots
	works("after a good pair")
}

func TestErrorLog(t *testing.T) {
	r := listenTLS(t, Config{}).start(proto)
	r.roots = nil
	r.send(get)
	eventually(t, "net/http's error is logged", func() bool { return strings.Contains(r.logs(), `level=WARN msg="http: TLS handshake error`) })
}

func TestDrainLetsRequestsFinish(t *testing.T) {
	both(t, Config{}, func(t *testing.T, r *rig) {
		entered, release, answer := make(chan bool), make(chan bool), make(chan string)
		r.start(func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodGet {
				echo(w, req)
				return
			}
			close(entered)
			<-release
			fmt.Fprint(w, req.Context().Err())
		})
		socket := r.send(get)
		wantEcho(t, socket)
		go func() { answer <- fmt.Sprint(r.post("localhost", nil)) }()
		<-entered
		r.stop()
		eventually(t, "new connections are refused", func() bool {
			conn, err := net.Dial("tcp", r.Addr().String())
			return err != nil || conn.Close() != nil
		})
		close(release)
		if got := <-answer; got != "<nil><nil>" {
			t.Errorf("the context's and the client's errors: %s", got)
		}
		time.Sleep(1200 * time.Millisecond) // lets net/http's own Shutdown return
		wantEcho(t, socket)
		socket.Close()
		if err := r.wait(); err != nil || strings.Contains(r.logs(), "drain time") {
			t.Errorf("%v; log: %s", err, r.logs())
		}
	})
}

func TestDrainEnds(t *testing.T) {
	both(t, Config{DrainTime: 50 * time.Millisecond}, func(t *testing.T, r *rig) {
		entered, ended := make(chan bool), make(chan bool)
		r.start(func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodGet {
				echo(w, req)
				return
			}
			close(entered)
			<-req.Context().Done()
			close(ended)
		})
		socket := r.send(get)
		wantEcho(t, socket)
		go func() { _, _ = r.post("localhost", nil) }()
		<-entered
		r.stop()
		if err := r.wait(); err != nil || !strings.Contains(r.logs(), "requests=2") {
			t.Errorf("%v; log: %s", err, r.logs())
		}
		<-ended
		if _, err := io.ReadAll(socket); os.IsTimeout(err) {
			t.Error("the hijacked connection is still open")
		}
	})
}
