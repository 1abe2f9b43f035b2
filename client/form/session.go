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

// Browsers have the same limits on the cookies of a site.
const (
	maxCookies          = 180
	maxCookieSize       = 4096
	maxCookieAgeSeconds = 400 * 24 * 60 * 60
)

// A session is the stored format of one origin's cookies. It lists them itself, because a [cookiejar.Jar] cannot
// be saved.
type session struct {
	fileHeader
	// ID is random, so that an approval fits no other session.
	ID     string `json:"id"`
	Origin string `json:"origin"`
	// Generation counts the submissions. An approval is good for one generation.
	Generation int            `json:"generation"`
	Cookies    []storedCookie `json:"cookies"`
}

// A storedCookie is a cookie in a session. It has no Secure or SameSite, since those decide nothing within one
// origin that is HTTPS or loopback.
type storedCookie struct {
	Name    string    `json:"name"`
	Value   string    `json:"value"`
	Quoted  bool      `json:"quoted,omitempty"`
	Domain  string    `json:"domain,omitempty"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires,omitzero"`
}

func newSession(origin wire.Origin) *session {
	return &session{
		fileHeader: fileHeader{Kind: sessionKind, Version: fileVersion},
		ID:         rand.Text(),
		Origin:     origin.String(),
	}
}

// storeCookies records the cookies that a response from a URL has set, and drops those that have expired.
func (s *session) storeCookies(from weburl.URL, received []*http.Cookie) {
	now := time.Now()

	for _, cookie := range received {
		size := len(cookie.Name) + len(cookie.Value) + len(cookie.Domain) + len(cookie.Path)
		if size <= maxCookieSize {
			s.storeCookie(newStoredCookie(cookie, from, now))
		}
	}

	s.Cookies = slices.DeleteFunc(s.Cookies, func(stored storedCookie) bool {
		return !stored.Expires.IsZero() && stored.Expires.Before(now)
	})
}

// storeCookie replaces the cookie with the same name, domain and path, or adds one if there is room.
func (s *session) storeCookie(cookie storedCookie) {
	for i, old := range s.Cookies {
		if old.Name == cookie.Name && old.Domain == cookie.Domain && old.Path == cookie.Path {
			s.Cookies[i] = cookie
			return
		}
	}

	if len(s.Cookies) < maxCookies {
		s.Cookies = append(s.Cookies, cookie)
	}
}

// newStoredCookie fixes the path and the expiry of a cookie, which depend on where and when it was set.
func newStoredCookie(cookie *http.Cookie, from weburl.URL, now time.Time) storedCookie {
	stored := storedCookie{
		Name:    cookie.Name,
		Value:   cookie.Value,
		Quoted:  cookie.Quoted,
		Domain:  strings.ToLower(strings.TrimPrefix(cookie.Domain, ".")),
		Path:    cookie.Path,
		Expires: cookie.Expires,
	}

	// The default path is the folder of the URL, or "/".
	if !strings.HasPrefix(cookie.Path, "/") {
		lastSlash := strings.LastIndex(from.Path, "/")
		stored.Path = from.Path[:max(1, lastSlash)]
	}

	if cookie.MaxAge != 0 {
		age := time.Duration(min(cookie.MaxAge, maxCookieAgeSeconds)) * time.Second
		stored.Expires = now.Add(age).UTC()
	}

	return stored
}

// cookiesFor returns the cookies that a browser would send to a URL, in the browser's order.
func (s *session) cookiesFor(target weburl.URL) []*http.Cookie {
	address := target.Wire()

	// A fresh jar applies the rules for domains, paths and order. New never fails.
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	for _, stored := range s.Cookies {
		cookie := &http.Cookie{ //nolint:gosec // The site chose this cookie's attributes.
			Name:    stored.Name,
			Value:   stored.Value,
			Quoted:  stored.Quoted,
			Domain:  stored.Domain,
			Path:    stored.Path,
			Expires: stored.Expires,
		}
		jar.SetCookies(address, []*http.Cookie{cookie})
	}

	return jar.Cookies(address)
}

// cookieHeader returns the value of a Cookie header. It leaves each value as the site set it, whereas
// [http.Request.AddCookie] would put quotes around some.
func cookieHeader(cookies []*http.Cookie) string {
	pairs := make([]string, len(cookies))

	for i, cookie := range cookies {
		value := cookie.Value
		if cookie.Quoted {
			value = `"` + value + `"`
		}
		pairs[i] = cookie.Name + "=" + value
	}

	return strings.Join(pairs, "; ")
}
