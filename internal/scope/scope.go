// Package scope matches URLs against a grant's prefixes. Call [Parse].
package scope

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/didwba/didwba/internal/wire"
)

// A Prefix is an origin and the start of a path.
type Prefix struct {
	origin wire.Origin
	path   string
}

// Parse reads a prefix as a person types it.
func Parse(text string) (Prefix, error) {
	text = strings.TrimSpace(text)
	target, err := wire.ParseTarget(text)
	switch {
	case err != nil:
		return Prefix{}, err
	case strings.ContainsAny(text, "?#"):
		return Prefix{}, errors.New("a prefix has no query or fragment")
	case strings.Contains(text, "*"):
		return Prefix{}, errors.New("a prefix has no wildcard: it covers every path below it, on exactly one origin")
	case !staysPut(target.URI):
		return Prefix{}, errors.New("a prefix has no dot segment or escaped separator")
	}
	return Prefix{target.Origin, target.URI}, nil
}

func (p Prefix) String() string { return p.origin.String() + p.path }

// Covers reports whether t is at or below p, however a server reads its path.
func (p Prefix) Covers(t wire.Target) bool {
	path, _, _ := strings.Cut(t.URI, "?")
	rest, below := strings.CutPrefix(path, p.path)
	if t.Origin != p.origin || !below {
		return false
	}
	wholeSegments := rest == "" || rest[0] == '/' || strings.HasSuffix(p.path, "/")
	return p.path == "/" || wholeSegments && staysPut(rest)
}

// staysPut reports whether no server could read a segment as a step up, or as
// several segments.
func staysPut(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		if !plain(segment) {
			return false
		}
	}
	return true
}

// maxDecodings is more than any chain of proxies undoes.
const maxDecodings = 4

var (
	escape     = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	wideEscape = regexp.MustCompile(`%[uU][[:xdigit:]]{4}`)
)

func plain(segment string) bool {
	if _, err := url.PathUnescape(segment); err != nil {
		return false // servers differ on what %u002e or a stray % means
	}
	for range maxDecodings {
		// Some servers fold look-alike characters, drop ;parameters, or trim spaces.
		// Not NFKC, in which an accent would swallow the last digit of an escape.
		segment = norm.NFKD.String(segment)
		name := segment[:strings.IndexAny(segment+";", ";?#")]
		dots := strings.Contains(name, ".") && strings.TrimFunc(name, dotOrBlank) == ""
		if dots || strings.ContainsAny(segment, `/\`) || !utf8.ValidString(segment) || strings.ContainsFunc(segment, unicode.IsControl) {
			return false
		}
		if !escape.MatchString(segment) {
			return !wideEscape.MatchString(segment)
		}
		// As a lenient server does, which steps over a stray %.
		segment = escape.ReplaceAllStringFunc(segment, func(one string) string {
			decoded, _ := url.PathUnescape(one)
			return decoded
		})
	}
	return false
}

func dotOrBlank(r rune) bool {
	return r == '.' || r == '+' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
}
