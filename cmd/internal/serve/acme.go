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

// maxACMEResponse limits a response from the CA, in bytes.
const maxACMEResponse = 1 << 20

// ACME gets each host's certificate at the host's first handshake, and renews it. The CA
// validates by TLS-ALPN-01, so its connections to port 443 must reach this server. To use
// ACME is to accept the CA's terms of service.
type ACME struct {
	// Hosts are the only names that get a certificate. If there are none, ACME is off.
	Hosts []string
	// Directory is the CA's https URL. It has no default.
	Directory string
	// Email is the contact address that the CA is given. It may be empty.
	Email string
	// CacheDir keeps keys and certificates. Without it, each start orders new certificates.
	CacheDir string
	// RootCAs, if set, replaces the system's roots for connections to the CA.
	RootCAs *x509.CertPool
}

func (a ACME) tlsConfig(log *slog.Logger) (*tls.Config, error) {
	client, err := a.client(log)
	if err != nil {
		return nil, err
	}

	hosts, err := a.checkedHosts()
	if err != nil {
		return nil, err
	}

	manager := &autocert.Manager{
		Prompt:     autocert.AcceptTOS,
		HostPolicy: autocert.HostWhitelist(hosts...),
		Email:      strings.TrimSpace(a.Email),
		Client:     client,
	}

	if a.CacheDir != "" {
		if err := checkWritable(a.CacheDir); err != nil {
			return nil, fmt.Errorf("the ACME cache: %w", err)
		}

		manager.Cache = autocert.DirCache(a.CacheDir)
	}

	config := manager.TLSConfig()
	config.MinVersion = tls.VersionTLS12
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := manager.GetCertificate(hello)

		// Anyone can ask for another name, so only the configured ones are worth a log line.
		host := strings.ToLower(hello.ServerName)
		if err != nil && slices.Contains(hosts, host) {
			log.Error("ACME: no certificate", "host", host, "cause", err)
		}

		return certificate, err
	}

	return config, nil
}

// client returns the client that talks to the CA.
func (a ACME) client(log *slog.Logger) (*acme.Client, error) {
	directory, err := url.Parse(strings.TrimSpace(a.Directory))
	if err != nil || directory.Scheme != "https" || directory.Hostname() == "" {
		return nil, fmt.Errorf("ACME needs the https URL of a directory, not %q", a.Directory)
	}

	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: a.RootCAs, MinVersion: tls.VersionTLS12},
		IdleConnTimeout: idleTimeout,
	}

	return &acme.Client{
		DirectoryURL: directory.String(),
		UserAgent:    "didwba",
		HTTPClient: &http.Client{
			Timeout:   time.Minute,
			Transport: loggingTransport{log: log, next: transport},
		},
	}, nil
}

// checkedHosts returns the host names in ASCII. It refuses a bad name, which autocert would
// silently drop.
func (a ACME) checkedHosts() ([]string, error) {
	var hosts []string

	for _, typed := range a.Hosts {
		name := strings.TrimSuffix(strings.TrimSpace(typed), ".")

		host, err := idna.Lookup.ToASCII(name)
		if err != nil || !strings.Contains(host, ".") || net.ParseIP(host) != nil {
			return nil, fmt.Errorf("ACME needs a full domain name with no port or wildcard, not %q", typed)
		}

		hosts = append(hosts, host)
	}

	return hosts, nil
}

// checkWritable creates a folder and tries a write in it. Otherwise autocert would find a
// fault only at the first handshake.
func checkWritable(dir string) error {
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

// A loggingTransport logs what goes wrong with the CA. autocert itself drops the reason why a
// challenge failed, and every error of a renewal.
type loggingTransport struct {
	log  *slog.Logger
	next http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t loggingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err != nil {
		t.log.Error("ACME: the CA could not be reached", "cause", err)
		return nil, err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxACMEResponse))
	if err != nil {
		t.log.Error("ACME: the CA's answer could not be read", "cause", err)
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))

	t.logProblems(response.StatusCode, body)

	return response, nil
}

// An acmeProblem is the error object of RFC 8555, section 6.7.
type acmeProblem struct {
	Type   string
	Detail string
}

// An acmeResponse has the members that report errors: those of a problem, and those of an
// authorization with its challenges.
type acmeResponse struct {
	acmeProblem
	Identifier struct{ Value string }
	Challenges []struct{ Error *acmeProblem }
}

func (t loggingTransport) logProblems(status int, body []byte) {
	var response acmeResponse
	_ = json.Unmarshal(body, &response) // Not every response is JSON.

	isRetried := strings.HasSuffix(response.Type, ":badNonce")
	if status >= http.StatusBadRequest && !isRetried {
		t.log.Error("ACME: the CA refused a request", "status", status, "type", response.Type, "cause", response.Detail)
	}

	for _, challenge := range response.Challenges {
		if challenge.Error != nil {
			t.log.Error("ACME: the CA could not validate a host",
				"host", response.Identifier.Value, "type", challenge.Error.Type, "cause", challenge.Error.Detail)
		}
	}
}
