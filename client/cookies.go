package client

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/internal/wire"
)

// maxCookieTargets is the number of targets whose cookies a client keeps.
const maxCookieTargets = 256

func newCookieCache() *otter.Cache[string, *originJars] {
	return otter.Must(&otter.Options[string, *originJars]{MaximumSize: maxCookieTargets})
}

// withCookies returns httpClient with the cookies of the target that has the named origin. Each
// target has its own, so that one site's link cannot plant a session that is then used at another.
func (c *Client) withCookies(httpClient *http.Client, named string) *http.Client {
	forTarget := *httpClient
	if c.cookies == nil {
		return &forTarget
	}

	forTarget.Jar, _ = c.cookies.ComputeIfAbsent(named, func() (jars *originJars, cancel bool) {
		return &originJars{jars: map[wire.Origin]http.CookieJar{}}, false
	})

	return &forTarget
}

// originJars is a cookie jar that keeps each origin's cookies apart. A plain jar would share a
// session among all the ports of a host, and with any sibling host that a cookie names.
type originJars struct {
	mu   sync.Mutex
	jars map[wire.Origin]http.CookieJar
}

func (o *originJars) SetCookies(address *url.URL, cookies []*http.Cookie) {
	o.mu.Lock()
	defer o.mu.Unlock()

	origin := wire.OriginOf(address)
	if o.jars[origin] == nil {
		o.jars[origin], _ = cookiejar.New(nil) // New never fails.
	}

	o.jars[origin].SetCookies(address, cookies)
}

func (o *originJars) Cookies(address *url.URL) []*http.Cookie {
	o.mu.Lock()
	defer o.mu.Unlock()

	jar := o.jars[wire.OriginOf(address)]
	if jar == nil {
		return nil
	}

	return jar.Cookies(address)
}
