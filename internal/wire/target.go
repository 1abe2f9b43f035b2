package wire

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// A Target is a URL, split as HTTP sends it.
type Target struct {
	Origin Origin
	// Host is the authority as it was written.
	Host string
	// URI is the path and query byte for byte, never cleaned or escaped.
	URI string
}

// String returns the URL as it is signed.
func (t Target) String() string {
	return t.Origin.String() + t.URI
}

// ParseTarget splits an absolute http or https URL and drops its fragment. Its errors do not quote the
// URL, whose query may hold a secret.
func ParseTarget(rawURL string) (Target, error) {
	rawURL, _, _ = strings.Cut(rawURL, "#")

	scheme, rest, _ := strings.Cut(rawURL, "://")
	if !strings.EqualFold(scheme, "https") && !strings.EqualFold(scheme, "http") {
		return Target{}, errors.New("the URL must start with https:// or http://")
	}
	if strings.ContainsFunc(rest, isSpaceOrControl) {
		return Target{}, errors.New("the URL holds a space or a control character: percent-encode it")
	}

	host, uri := cutAt(rest, "/?")
	if err := checkHost(host); err != nil {
		return Target{}, err
	}

	if !strings.HasPrefix(uri, "/") {
		uri = "/" + uri
	}

	return Target{Origin: NewOrigin(scheme, host), Host: host, URI: uri}, nil
}

func isSpaceOrControl(char rune) bool {
	return char <= ' ' || char == 0x7f
}

// checkHost checks the authority of a URL: a host with an optional port.
func checkHost(host string) error {
	switch {
	case strings.Contains(host, "@"):
		return errors.New("the URL must not hold a user name or password")
	case strings.ContainsFunc(host, func(char rune) bool { return char > '~' }):
		return errors.New("the URL's host is not ASCII: write it in its xn-- form")
	case strings.Contains(host, "*"):
		return errors.New("a URL's host takes no wildcard: name each host")
	}

	// Package url admits these characters. They come from a pasted list, or from an unexpanded variable.
	stray := strings.IndexAny(host, `,;$&+=!'"()<>~`)
	if stray >= 0 {
		return fmt.Errorf("the URL has no valid host: no host name holds %q", host[stray])
	}

	parsed, err := url.Parse("https://" + host)
	if err != nil || parsed.Host != host || parsed.Hostname() == "" || !validPort(parsed.Port()) {
		return errors.New("the URL has no valid host and port")
	}

	return nil
}

// validPort reports whether a port is absent, or from 1 to 65535.
func validPort(port string) bool {
	if port == "" {
		return true
	}

	number, err := strconv.ParseUint(port, 10, 16)

	return err == nil && number > 0
}

// RequestTarget returns a request's path and query as they arrived. r.URL will not do: it has been
// decoded, and a router may have rewritten it.
func RequestTarget(r *http.Request) string {
	if strings.HasPrefix(r.RequestURI, "/") {
		return r.RequestURI
	}

	// A request that is meant for a proxy names the whole URL.
	absolute, err := ParseTarget(r.RequestURI)
	if err == nil {
		return absolute.URI
	}

	// A request that was built in this process has only a URL.
	return r.URL.RequestURI()
}
