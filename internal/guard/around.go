package guard

import (
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/wire"
)

// Around returns a transport for a URL that the user typed. That origin may be
// private, and is reached through any proxy that the environment names. Every
// other origin came from a stranger, and is guarded. A response must start
// within patience.
func (c Config) Around(typed wire.Origin, patience time.Duration) http.RoundTripper {
	a := &around{typed: typed, guarded: c.Transport(), open: c.Open()}
	a.open.Proxy = http.ProxyFromEnvironment
	a.open.ResponseHeaderTimeout, a.guarded.ResponseHeaderTimeout = patience, patience
	return a
}

type around struct {
	typed         wire.Origin
	open, guarded *http.Transport
}

func (a *around) RoundTrip(r *http.Request) (*http.Response, error) {
	if wire.OriginOf(r.URL) == a.typed {
		return a.open.RoundTrip(r)
	}
	return a.guarded.RoundTrip(r)
}
