package guard

import (
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
)

// TransportExempting returns a transport for a URL that the user typed. The typed origin may be private, and is
// reached through any proxy that the environment names.
//
// Every other request came from a stranger, and is guarded. So is a request that another origin has led
// back to the typed one. A response must start within timeout, unless timeout is zero.
func (c Config) TransportExempting(typed wire.Origin, timeout time.Duration) http.RoundTripper {
	open := c.Unguarded()
	open.Proxy = http.ProxyFromEnvironment
	open.ResponseHeaderTimeout = timeout

	guarded := c.Transport()
	guarded.ResponseHeaderTimeout = timeout

	isTyped := func(origin wire.Origin) bool { return origin == typed }

	return &splitTransport{isChosen: isTyped, open: open, guarded: guarded}
}

// Default returns a transport that uses [http.DefaultTransport] for the URLs that a program chose, and
// guards those that another origin's link or redirect led to.
func Default() http.RoundTripper {
	anyOrigin := func(wire.Origin) bool { return true }

	return &splitTransport{isChosen: anyOrigin, open: http.DefaultTransport, guarded: Config{}.Transport()}
}

// A splitTransport sends the requests that the user chose through open, and all others through guarded.
type splitTransport struct {
	isChosen func(wire.Origin) bool
	open     http.RoundTripper
	guarded  http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t *splitTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.isChosen(wire.OriginOf(request.URL)) && !crossorigin.Crossed(request) {
		return t.open.RoundTrip(request)
	}

	return t.guarded.RoundTrip(request)
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach both transports.
func (t *splitTransport) CloseIdleConnections() {
	for _, transport := range []http.RoundTripper{t.open, t.guarded} {
		client := http.Client{Transport: transport}
		client.CloseIdleConnections()
	}
}
