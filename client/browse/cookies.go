package browse

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"

	"github.com/didwba/didwba/internal/wire"
)

// originJars keep each origin's cookies apart. One jar would share a session among
// all the ports of a host, and with any sibling host that a cookie names.
type originJars struct {
	mu   sync.Mutex
	jars map[wire.Origin]http.CookieJar
}

func newOriginJars() *originJars {
	return &originJars{jars: map[wire.Origin]http.CookieJar{}}
}

func (o *originJars) SetCookies(u *url.URL, cookies []*http.Cookie) {
	o.mu.Lock()
	defer o.mu.Unlock()

	origin := wire.OriginOf(u)
	if o.jars[origin] == nil {
		o.jars[origin], _ = cookiejar.New(nil) // it never fails
	}

	o.jars[origin].SetCookies(u, cookies)
}

func (o *originJars) Cookies(u *url.URL) []*http.Cookie {
	o.mu.Lock()
	defer o.mu.Unlock()

	jar := o.jars[wire.OriginOf(u)]
	if jar == nil {
		return nil
	}

	return jar.Cookies(u)
}
