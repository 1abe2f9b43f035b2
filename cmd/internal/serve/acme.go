package serve

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
	"golang.org/x/net/idna"
)

// ACME gets each host's certificate at its first handshake, and renews it. The
// CA validates by TLS-ALPN-01, so its connections to port 443 must reach this
// listener. Using it accepts the CA's terms of service.
type ACME struct {
	// Hosts are the only names that get a certificate. With none, ACME is off.
	Hosts []string
	// Directory is the CA's https URL. It has no default.
	Directory string
	// CacheDir keeps keys and certificates. Without it each start orders anew.
	Email, CacheDir string
	// RootCAs replaces the system's roots for Directory.
	RootCAs *x509.CertPool
}

func (a ACME) tlsConfig(log *slog.Logger) (*tls.Config, error) {
	directory, err := url.Parse(strings.TrimSpace(a.Directory))
	if err != nil || directory.Scheme != "https" || directory.Hostname() == "" {
		return nil, fmt.Errorf("ACME needs the https URL of a directory, not %q", a.Directory)
	}
	// autocert drops a bad name in silence.
	hosts := make([]string, len(a.Hosts))
	for i, typed := range a.Hosts {
		hosts[i], err = idna.Lookup.ToASCII(strings.TrimSuffix(strings.TrimSpace(typed), "."))
		if err != nil || !strings.Contains(hosts[i], ".") || net.ParseIP(hosts[i]) != nil {
			return nil, fmt.Errorf("ACME needs a full domain name with no port or wildcard, not %q", typed)
		}
	}
	manager := &autocert.Manager{
		Prompt:     autocert.AcceptTOS,
		HostPolicy: autocert.HostWhitelist(hosts...),
		Email:      strings.TrimSpace(a.Email),
		Client: &acme.Client{DirectoryURL: directory.String(), UserAgent: "didwba", HTTPClient: &http.Client{
			Timeout: time.Minute,
			Transport: witness{log, &http.Transport{
				Proxy:           http.ProxyFromEnvironment,
				TLSClientConfig: &tls.Config{RootCAs: a.RootCAs, MinVersion: tls.VersionTLS12},
				IdleConnTimeout: idleTimeout,
			}},
		}},
	}
	if a.CacheDir != "" {
		if err := writable(a.CacheDir); err != nil {
			return nil, fmt.Errorf("the ACME cache: %w", err)
		}
		manager.Cache = autocert.DirCache(a.CacheDir)
	}
	config := manager.TLSConfig()
	config.MinVersion = tls.VersionTLS12
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		cert, err := manager.GetCertificate(hello)
		if host := strings.ToLower(hello.ServerName); err != nil && slices.Contains(hosts, host) {
			log.Error("ACME: no certificate", "host", host, "cause", err)
		}
		return cert, err
	}
	return config, nil
}

// writable finds at the start what autocert would find at the first handshake.
func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return err
	}
	probe.Close()
	return os.Remove(probe.Name())
}

// A witness logs what goes wrong with the CA. autocert drops the reason why a
// challenge failed, and every error of a renewal.
type witness struct {
	log  *slog.Logger
	next http.RoundTripper
}

// A problem is the error object of RFC 8555, section 6.7.
type problem struct{ Type, Detail string }

func (w witness) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := w.next.RoundTrip(r)
	if err != nil {
		w.log.Error("ACME: the CA could not be reached", "cause", err)
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, 1<<20))
	if err != nil {
		w.log.Error("ACME: the CA's answer could not be read", "cause", err)
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))

	var answer struct {
		problem
		Identifier struct{ Value string }
		Challenges []struct{ Error *problem }
	}
	_ = json.Unmarshal(body, &answer) // not every answer is JSON
	// A bad nonce is routine, and is retried.
	if resp.StatusCode >= 400 && !strings.HasSuffix(answer.Type, ":badNonce") {
		w.log.Error("ACME: the CA refused a request", "status", resp.StatusCode, "type", answer.Type, "cause", answer.Detail)
	}
	for _, challenge := range answer.Challenges {
		if p := challenge.Error; p != nil {
			w.log.Error("ACME: the CA could not validate a host", "host", answer.Identifier.Value, "type", p.Type, "cause", p.Detail)
		}
	}
	return resp, nil
}
