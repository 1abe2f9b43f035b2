package gateway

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

// An Upstream is the service behind the gateway. Make one with [ParseUpstream].
type Upstream struct {
	origin wire.Origin
	socket string
	// Timeout bounds the wait for a response to start.
	Timeout time.Duration
	// OwnHost sends the upstream's own name as Host, in place of the public one.
	OwnHost bool
}

// ParseUpstream reads an http or https origin, or unix:PATH.
func ParseUpstream(text string) (*Upstream, error) {
	text = strings.TrimSpace(text)
	if path, ok := strings.CutPrefix(text, "unix:"); ok {
		path = strings.TrimPrefix(path, "//")
		return &Upstream{origin: wire.NewOrigin("http", "localhost"), socket: path}, unixsock.CheckPath(path)
	}
	target, err := wire.ParseTarget(text)
	if err != nil {
		return nil, err
	}
	if target.URI != "/" {
		return nil, errors.New("requests keep their own path, so name the origin alone: " + target.Origin.String())
	}
	return &Upstream{origin: target.Origin}, nil
}

// Origin returns the upstream's origin.
func (u *Upstream) Origin() wire.Origin { return u.origin }

// transport is unguarded, since the operator chose the address, and uses no
// proxy, which would be told who is calling.
func (u *Upstream) transport(roots *x509.CertPool) *http.Transport {
	const connectTimeout = 10 * time.Second

	t := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: &tls.Config{
			RootCAs:            roots,
			MinVersion:         tls.VersionTLS12,
			ClientSessionCache: tls.NewLRUClientSessionCache(1), // connections are retired early
		},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: u.Timeout,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       relay.IdleTimeout,
	}

	if u.socket != "" {
		t.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return unixsock.Dial(ctx, u.socket)
		}
	}

	return t
}
