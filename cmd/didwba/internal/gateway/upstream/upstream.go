// Package upstream is the outgoing half of the gateway: it decides what the service is sent, and what the service is
// told about the caller. It imports nothing of the incoming half, so a request passes through each only once.
//
// Call [Parse] and [NewClient]. [Client.Rewrite] prepares a request that is proxied, and [ActionTransport] sends one
// that an action of the WebAgent has made.
package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/internal/wire"
)

const connectTimeout = 10 * time.Second

// A Service is the service behind the gateway. Make one with [Parse].
type Service struct {
	// Timeout bounds the wait for a response to start.
	Timeout time.Duration
	// OwnHost sends the service's own name as Host, in place of the public one.
	OwnHost bool

	origin wire.Origin
	socket string
}

// Parse reads an http or https origin, or unix:PATH.
func Parse(text string) (*Service, error) {
	text = strings.TrimSpace(text)

	if path, ok := strings.CutPrefix(text, "unix:"); ok {
		socket := strings.TrimPrefix(path, "//")
		if err := unixsock.CheckPath(socket); err != nil {
			return nil, err
		}

		return &Service{origin: wire.NewOrigin("http", "localhost"), socket: socket}, nil
	}

	target, err := wire.ParseTarget(text)
	if err != nil {
		return nil, err
	}
	if target.URI != "/" {
		return nil, errors.New("requests keep their own path, so name the origin alone: " + target.Origin.String())
	}

	return &Service{origin: target.Origin}, nil
}

// Origin returns the service's own origin. That of a Unix socket is http://localhost.
func (s *Service) Origin() wire.Origin {
	return s.origin
}

// newTransport has no address guard, since the operator chose the address. It uses no HTTP proxy, since a proxy
// would be told who is calling.
func (s *Service) newTransport(roots *x509.CertPool) *http.Transport {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: &tls.Config{
			RootCAs:    roots,
			MinVersion: tls.VersionTLS12,
			// Idle connections are closed early, so handshakes are frequent.
			ClientSessionCache: tls.NewLRUClientSessionCache(1),
		},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: s.Timeout,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       relay.IdleTimeout,
	}

	if s.socket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return unixsock.Dial(ctx, s.socket)
		}
	}

	return transport
}
