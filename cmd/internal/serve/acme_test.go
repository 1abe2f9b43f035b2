package serve

import (
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

func TestACME(t *testing.T) {
	t.Setenv("PEBBLE_VA_NOSLEEP", "1")
	t.Setenv("PEBBLE_VA_ALWAYS_VALID", "0")
	t.Setenv("PEBBLE_WFE_NONCEREJECT", "0")
	cert, mux := testenv.Must(loopback.NewCertificate()), http.NewServeMux()
	pebble := testenv.Serve(t, cert, mux)
	config := Config{ACME: ACME{
		Hosts:     []string{" Gateway.Test. ", "absent.test", "refused.test"},
		Directory: pebble.URL + wfe.DirectoryPath, Email: "ops@gateway.test", CacheDir: t.TempDir(), RootCAs: cert.Pool(),
	}}
	r := listen(t, config).start(proto)

	quiet, store := log.New(io.Discard, "", 0), db.NewMemoryStore()
	testenv.Check(store.AddBlockedDomain("refused.test"))
	authority := ca.New(quiet, store, "", "ecdsa", 0, 1, map[string]ca.Profile{"default": {}})
	names := testenv.DNS{"gateway.test": {Addrs: []string{"127.0.0.1"}}}.Listen(t, "tcp")
	port := r.Addr().(*net.TCPAddr).Port
	front := wfe.New(quiet, store, va.New(quiet, port, port, false, names, store), authority, []string{"ca.test"}, false, false, 0, 0)
	mux.Handle("/", front.Handler())
	roots := x509.NewCertPool()
	roots.AddCert(authority.GetRootCert(0).Cert)

	wantCertificate := func(r *rig) {
		t.Helper()
		r.roots = roots
		if got, err := r.post("gateway.test", nil); got != "HTTP/2.0" || strings.Contains(r.logs(), "ERROR") {
			t.Fatalf("%q, %v; log: %s", got, err, r.logs())
		}
	}
	wantFailure := func(r *rig, host, cause string) {
		t.Helper()
		r.roots = roots
		if _, err := r.post(host, nil); err == nil {
			t.Errorf("%s has a certificate", host)
		}
		eventually(t, "the log says "+cause, func() bool { return strings.Contains(r.logs(), cause) })
	}
	wantCertificate(r)
	wantFailure(r, "stranger.test", "not configured")
	if strings.Contains(r.logs(), "ERROR") {
		t.Errorf("a stranger's name is no error of ours: %s", r.logs())
	}
	wantFailure(r, "absent.test", "Could not resolve")
	wantFailure(r, "refused.test", "rejectedIdentifier")

	// With the CA untrusted, only the cache can supply a certificate.
	config.ACME.RootCAs = x509.NewCertPool()
	restarted := listen(t, config).start(proto)
	wantCertificate(restarted)
	wantFailure(restarted, "absent.test", "unknown authority")
}
