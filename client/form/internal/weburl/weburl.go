// Package weburl reads URLs as a browser does, which net/url does not: it drops
// tabs and newlines, takes \ for /, and keeps a stray %. Call [Resolve].
package weburl

import (
	"errors"
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/didwba/didwba/internal/wire"
)

const maxLength = 64 << 10

// A URL has no fragment. Its path and query are the bytes of a request line.
type URL struct {
	Origin wire.Origin
	Path   string
	Query  string // with its ?, which may stand alone
	// UserInfo tells that a name or a password was dropped.
	UserInfo bool
}

// Resolve reads ref against base, or alone if base is zero. Its errors do not
// quote ref, which may hold a secret.
func Resolve(base URL, ref string) (URL, error) {
	if len(ref) > maxLength {
		return URL{}, errors.New("the URL is longer than 64 KiB")
	}
	var against string
	if base != (URL{}) {
		against = base.String()
	}
	parser := whatwg.NewParser(whatwg.WithPathPercentEncodeSet(whatwg.PathPercentEncodeSet.Set('^', '|'))) // as Chromium
	u, err := parser.ParseRef(against, ref)
	if err != nil {
		return URL{}, errors.New("the URL is not valid")
	}
	resolved := URL{Origin: wire.NewOrigin(u.Scheme(), u.Host()), Path: u.Pathname(), UserInfo: u.Username()+u.Password() != ""}
	if _, query, ok := strings.Cut(u.Href(true), "?"); ok {
		resolved.Query = "?" + query
	}
	return resolved, nil
}

func (u URL) String() string { return u.Origin.String() + u.Path + u.Query }

// Wire returns a URL that net/http sends with the same bytes.
func (u URL) Wire() *url.URL {
	w := &url.URL{Scheme: u.Origin.Scheme, Host: u.Origin.Host, RawPath: u.Path, RawQuery: strings.TrimPrefix(u.Query, "?"), ForceQuery: u.Query != ""}
	if w.Path, _ = url.PathUnescape(u.Path); w.EscapedPath() != u.Path {
		if w.Opaque = u.Path; strings.HasPrefix(u.Path, "//") { // which would be read as a host
			w.Opaque = "//" + w.Host + u.Path
		}
	}
	return w
}
