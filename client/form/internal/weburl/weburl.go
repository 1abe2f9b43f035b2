// Package weburl reads URLs as a browser does. Unlike net/url, a browser drops tabs and newlines, takes \ for /,
// and keeps a stray %.
//
// Call [Parse] for a whole URL, and [Resolve] for a link on a page.
package weburl

import (
	"errors"
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/didwba/didwba/internal/wire"
)

const maxLength = 64 << 10

// A URL is an absolute URL without its fragment. Its path and query are the very bytes of a request line.
type URL struct {
	Origin wire.Origin
	Path   string
	// Query starts with "?", which may stand alone. It is empty if the URL has no query.
	Query string
	// UserInfo is true if the URL had a user name or a password. They are not kept.
	UserInfo bool
}

// Parse reads an absolute URL. Its errors do not quote the URL, which may hold a secret.
func Parse(text string) (URL, error) {
	return parse("", text)
}

// Resolve is like [Parse], but takes a reference that may be relative to base.
func Resolve(base URL, reference string) (URL, error) {
	return parse(base.String(), reference)
}

func parse(base, reference string) (URL, error) {
	if len(reference) > maxLength {
		return URL{}, errors.New("the URL is longer than 64 KiB")
	}

	// Chromium escapes these two characters in a path too.
	escapedInPath := whatwg.PathPercentEncodeSet.Set('^', '|')
	parser := whatwg.NewParser(whatwg.WithPathPercentEncodeSet(escapedInPath))

	parsed, err := parser.ParseRef(base, reference)
	if err != nil {
		return URL{}, errors.New("the URL is not valid")
	}

	resolved := URL{
		Origin:   wire.NewOrigin(parsed.Scheme(), parsed.Host()),
		Path:     parsed.Pathname(),
		UserInfo: parsed.Username() != "" || parsed.Password() != "",
	}

	// Only the whole URL shows whether there is a "?" with nothing after it.
	withoutFragment := parsed.Href(true)
	if _, query, ok := strings.Cut(withoutFragment, "?"); ok {
		resolved.Query = "?" + query
	}

	return resolved, nil
}

// String returns the whole URL.
func (u URL) String() string {
	return u.Origin.String() + u.Path + u.Query
}

// Wire returns a URL that net/http sends with exactly the bytes of u's path and query.
func (u URL) Wire() *url.URL {
	unescapedPath, _ := url.PathUnescape(u.Path) // A path with a stray % gives "", and is handled below.

	sent := &url.URL{
		Scheme:     u.Origin.Scheme,
		Host:       u.Origin.Host,
		Path:       unescapedPath,
		RawPath:    u.Path,
		RawQuery:   strings.TrimPrefix(u.Query, "?"),
		ForceQuery: u.Query != "",
	}
	if sent.EscapedPath() == u.Path {
		return sent
	}

	// net/url would spell this path in another way, but sends Opaque as it is.
	sent.Opaque = u.Path
	if strings.HasPrefix(u.Path, "//") {
		sent.Opaque = "//" + sent.Host + u.Path // Otherwise the first segment would be read as the host.
	}

	return sent
}
