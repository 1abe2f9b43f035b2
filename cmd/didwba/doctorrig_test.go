package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/doctor"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

// A clinic is a published identity, alice, whose faults a test stages.
type clinic struct {
	*user
	roots *x509.CertPool
	site  string // the web root
	host  string
	dns   string
	id    did.DID
	serve atomic.Pointer[http.HandlerFunc] // replaces the site
}

func newClinic(t *testing.T) *clinic {
	c := &clinic{user: newUser(t), site: t.TempDir(), roots: x509.NewCertPool()}
	c.env = append(c.env, "DIDWBA_CA_FILE="+filepath.Join(t.TempDir(), "ca.pem"))
	c.dns = testenv.DNS{
		"agents.test": {Addrs: []string{"127.0.0.1"}}, "empty.test": {}, "broken.test": {Fail: true}, "alias.test": {CNAME: "gone.test"},
	}.Listen(t, "udp")
	c.host = c.listen(90*24*time.Hour, func(string) http.Handler { return http.HandlerFunc(c.serveSite) })
	c.id = testenv.Must(did.Parse(c.must("new", c.host+"/alice")))
	c.must("publish", "--dir", c.site)
	return c
}

func (c *clinic) serveSite(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "max-age=60")
	if replaced := c.serve.Load(); replaced != nil {
		(*replaced)(w, r)
		return
	}
	http.FileServer(http.Dir(c.site)).ServeHTTP(w, r)
}

func (c *clinic) hostDoes(f http.HandlerFunc) { c.serve.Store(&f) }

// hostSets has the host serve the document with pairs of header and value.
func (c *clinic) hostSets(pairs ...string) {
	c.hostDoes(func(w http.ResponseWriter, r *http.Request) {
		for pair := range slices.Chunk(pairs, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		http.FileServer(http.Dir(c.site)).ServeHTTP(w, r)
	})
}

func (c *clinic) setting(name string) (value string) {
	for _, pair := range c.env {
		if rest, ok := strings.CutPrefix(pair, name+"="); ok {
			value = rest
		}
	}
	return value
}

// listen starts a trusted server whose certificate ends after life, and returns localhost:PORT.
func (c *clinic) listen(life time.Duration, handler func(origin string) http.Handler) string {
	key := testenv.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"localhost", "agents.test"}, NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(life)}
	der := testenv.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	c.roots.AddCert(testenv.Must(x509.ParseCertificate(der)))
	file := testenv.Must(os.OpenFile(c.setting("DIDWBA_CA_FILE"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer file.Close()
	testenv.Check(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: der}))

	server := httptest.NewUnstartedServer(nil)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	server.Config.Handler, server.Config.ErrorLog = handler("https://localhost:"+port), log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.StartTLS()
	c.t.Cleanup(server.Close)
	return "localhost:" + port
}

// api starts a real verifier, and returns the arguments that ask about it.
func (c *clinic) api(adjust func(*verifier.Config)) []string {
	return []string{"https://" + c.listen(time.Hour, func(origin string) http.Handler {
		config := verifier.Config{
			Origins: []string{origin}, Authorize: verifier.AnyCaller, Logger: slog.New(slog.DiscardHandler),
			Resolver: cmdline.NewResolver(guard.Config{RootCAs: c.roots, AllowPrivate: []string{"localhost"}}), InsecureSkipRestartCheck: true,
		}
		adjust(&config)
		return testenv.Must(verifier.New(config)).Middleware(routes())
	})}
}

func (c *clinic) plainServer(handler http.Handler) string {
	return "https://" + c.listen(time.Hour, func(string) http.Handler { return handler })
}

func (c *clinic) file() string {
	return filepath.Join(c.site, filepath.Join(c.id.Segments()...), "did.json")
}

func (c *clinic) edit(old, with string) {
	testenv.Check(os.WriteFile(c.file(), bytes.Replace(testenv.Must(os.ReadFile(c.file())), []byte(old), []byte(with), 1), 0o600))
}

// undo runs a command, and puts the earlier document back on the site.
func (c *clinic) undo(args ...string) {
	earlier := testenv.Must(os.ReadFile(c.file()))
	c.must(args...)
	testenv.Check(os.WriteFile(c.file(), earlier, 0o600))
}

// loseKey deletes the stored key whose id has role in it.
func (c *clinic) loseKey(role string) {
	type state struct {
		Identities []struct{ Keys []struct{ ID, Entry string } }
	}
	for _, key := range testenv.ReadJSON[state](filepath.Join(c.home, "state.json")).Identities[0].Keys {
		if strings.Contains(key.ID, "#"+role) {
			testenv.Check(os.Remove(filepath.Join(c.home, "keys", key.Entry+".key.age")))
		}
	}
}

func (c *clinic) didwba(args ...string) (stdout, stderr string, status int) {
	var messages strings.Builder
	cmd := exec.Command("didwba", args...)
	cmd.Env, cmd.Stderr = c.env, &messages
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), messages.String(), exitStatus(err)
}

func (c *clinic) must(args ...string) string {
	stdout, stderr, status := c.didwba(args...)
	if status != 0 {
		c.t.Fatalf("%v: status %d: %s", args, status, stderr)
	}
	return stdout
}

// expect runs the doctor. A step must match want, as "STATUS STEP SEEN; FIX", and
// nothing may fail unless that is a failure.
func (c *clinic) expect(want string, args ...string) {
	c.t.Helper()
	stdout, stderr, status := c.didwba(append([]string{"doctor", "--json", "--dns-server", c.dns}, args...)...)
	var report doctor.Report
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		c.t.Fatalf("%v: %s", err, stderr)
	}
	found, wantStatus := false, 0
	for _, s := range report.Steps {
		if (s.Status == doctor.Fail || s.Status == doctor.Warn) && s.Fix == "" {
			c.t.Errorf("%s has no fix", s.Name)
		}
		found = found || regexp.MustCompile("^"+want).MatchString(string(s.Status)+" "+s.Name+" "+s.Seen+"; "+s.Fix)
	}
	if strings.HasPrefix(want, "fail") {
		wantStatus = terminal.ExitFailed
	}
	if !found || status != wantStatus || report.OK != (wantStatus == 0) {
		c.t.Errorf("want %#q and status %d, got status %d:\n%s", want, wantStatus, status, stdout)
	}
}
