package guard

import (
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
)

// Around returns a transport for a URL that the user typed. That origin may be
// private, and is reached through any proxy that the environment names. Every
// other request came from a stranger, and is guarded: also one that another
// origin has led back to the typed one. A response must start within timeout,
// unless that is zero.
func (c Config) Around(typed wire.Origin, timeout time.Duration) http.RoundTripper {
	open := c.Open()
	open.Proxy = http.ProxyFromEnvironment
	open.ResponseHeaderTimeout = timeout

	guarded := c.Transport()
	guarded.ResponseHeaderTimeout = timeout

	isTyped := func(origin wire.Origin) bool { return origin == typed }

	return &around{isTyped: isTyped, open: open, guarded: guarded}
}

// Default returns [http.DefaultTransport] for the URLs that a program chose, with
// a guard on those that another origin's link or redirect led to.
func Default() http.RoundTripper {
	isTyped := func(wire.Origin) bool { return true }

	return &around{isTyped: isTyped, open: http.DefaultTransport, guarded: Config{}.Transport()}
}

type around struct {
	isTyped       func(wire.Origin) bool
	open, guarded http.RoundTripper
}

func (a *around) RoundTrip(request *http.Request) (*http.Response, error) {
	if a.isTyped(wire.OriginOf(request.URL)) && !crossorigin.Crossed(request) {
		return a.open.RoundTrip(request)
	}

	return a.guarded.RoundTrip(request)
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach both transports.
func (a *around) CloseIdleConnections() {
	(&http.Client{Transport: a.open}).CloseIdleConnections()
	(&http.Client{Transport: a.guarded}).CloseIdleConnections()
}
