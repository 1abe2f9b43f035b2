package form

import (
	"crypto/rand"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/didwba/didwba/client/form/internal/weburl"
	"github.com/didwba/didwba/internal/wire"
)

// The limits of browsers.
const (
	maxCookies    = 180
	maxCookieSize = 4096
	maxCookieAge  = 400 * 24 * time.Hour
)

// A session is the stored format of one origin's cookies.
type session struct {
	fileHeader
	ID     string `json:"id"`
	Origin string `json:"origin"`
	// Generation counts submissions. An approval is good for one of them.
	Generation int      `json:"generation"`
	Cookies    []cookie `json:"cookies"`
}

type cookie struct {
	Name    string    `json:"name"`
	Value   string    `json:"value"`
	Quoted  bool      `json:"quoted,omitempty"`
	Domain  string    `json:"domain,omitempty"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires,omitzero"`
}

func newSession(origin wire.Origin) *session {
	return &session{fileHeader: fileHeader{"session", fileVersion}, ID: rand.Text(), Origin: origin.String()}
}

// keep records a response's cookies, since a cookiejar.Jar cannot be saved. Secure
// and SameSite decide nothing within one origin that is HTTPS or loopback.
func (s *session) keep(at weburl.URL, set []*http.Cookie) {
	now := time.Now()
	for _, c := range set {
		next := cookie{c.Name, c.Value, c.Quoted, strings.ToLower(strings.TrimPrefix(c.Domain, ".")), c.Path, c.Expires}
		if len(c.Name)+len(c.Value)+len(c.Domain)+len(c.Path) > maxCookieSize {
			continue
		}
		if !strings.HasPrefix(c.Path, "/") {
			next.Path = at.Path[:max(1, strings.LastIndex(at.Path, "/"))]
		}
		if c.MaxAge != 0 {
			next.Expires = now.Add(time.Duration(min(c.MaxAge, int(maxCookieAge.Seconds()))) * time.Second).UTC()
		}
		if i := slices.IndexFunc(s.Cookies, func(old cookie) bool {
			return old.Name == next.Name && old.Domain == next.Domain && old.Path == next.Path
		}); i >= 0 {
			s.Cookies[i] = next
		} else if len(s.Cookies) < maxCookies {
			s.Cookies = append(s.Cookies, next)
		}
	}
	s.Cookies = slices.DeleteFunc(s.Cookies, func(c cookie) bool { return !c.Expires.IsZero() && c.Expires.Before(now) })
}

// cookiesFor returns those that a browser would send, in its order.
func (s *session) cookiesFor(at weburl.URL) []*http.Cookie {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	for _, c := range s.Cookies {
		//nolint:gosec // a site's cookie, not one that we set
		jar.SetCookies(at.Wire(), []*http.Cookie{{Name: c.Name, Value: c.Value, Quoted: c.Quoted, Domain: c.Domain, Path: c.Path, Expires: c.Expires}})
	}
	return jar.Cookies(at.Wire())
}

// cookieHeader leaves values as they came, where AddCookie would add quotes.
func cookieHeader(cookies []*http.Cookie) string {
	pairs := make([]string, len(cookies))
	for i, c := range cookies {
		if pairs[i] = c.Name + "=" + c.Value; c.Quoted {
			pairs[i] = c.Name + `="` + c.Value + `"`
		}
	}
	return strings.Join(pairs, "; ")
}
