// Package loopback serves real TLS on this machine, for the demo and for tests. Call [NewCertificate],
// then [Certificate.Serve].
package loopback

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"
)

// A Certificate is self-signed for localhost and its subdomains. It is not a CA, so it cannot vouch
// for any other certificate.
type Certificate struct {
	TLS tls.Certificate
}

// NewCertificate makes a certificate that lasts a day.
func NewCertificate() (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}

	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost", "*.localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}

	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}

	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}

	return &Certificate{TLS: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}, nil
}

// Pool returns roots that trust c alone.
func (c *Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.TLS.Leaf)

	return pool
}

// PEM returns the certificate as the content of a CA file.
func (c *Certificate) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.TLS.Leaf.Raw})
}

// A Server listens on a free loopback port.
type Server struct {
	Host string // localhost:PORT
	URL  string // https://localhost:PORT

	http *http.Server
}

// Serve starts a server. newHandler is given the server's URL, because a verifier must know its origin.
func (c *Certificate) Serve(newHandler func(url string) (http.Handler, error)) (*Server, error) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{c.TLS},
		MinVersion:   tls.VersionTLS12,
		NextProtos:   []string{"h2", "http/1.1"},
	})
	if err != nil {
		return nil, err
	}

	port := listener.Addr().(*net.TCPAddr).Port
	host := "localhost:" + strconv.Itoa(port)
	url := "https://" + host

	handler, err := newHandler(url)
	if err != nil {
		listener.Close()
		return nil, err
	}

	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	go server.Serve(listener) //nolint:errcheck // it ends with Close

	return &Server{Host: host, URL: url, http: server}, nil
}

// Close stops the server and its connections.
func (s *Server) Close() {
	s.http.Close()
}
