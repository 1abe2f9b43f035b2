package scope

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxDecodings is more layers of percent-encoding than any chain of proxies undoes.
const maxDecodings = 4

var (
	percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	unicodeEscape = regexp.MustCompile(`%[uU][[:xdigit:]]{4}`)
)

// isSafePath reports whether no server could read any segment as "." or "..", or as several segments.
func isSafePath(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		if !isSafeSegment(segment) {
			return false
		}
	}

	return true
}

// isSafeSegment checks a segment as it was sent, and again after each layer of escapes is decoded.
func isSafeSegment(segment string) bool {
	// Servers differ on what %u002e or a stray % means.
	if _, err := url.PathUnescape(segment); err != nil {
		return false
	}

	for range maxDecodings {
		// Some servers fold look-alike characters. NFKC will not do here, because it would merge an
		// accent with the last digit of an escape.
		segment = norm.NFKD.String(segment)

		if isDotSegment(segment) || hasUnsafeCharacter(segment) {
			return false
		}
		if !percentEscape.MatchString(segment) {
			return !unicodeEscape.MatchString(segment)
		}

		segment = unescapeLeniently(segment)
	}

	return false
}

// isDotSegment reports whether only dots remain once a server has dropped ;parameters and trimmed blanks.
func isDotSegment(segment string) bool {
	name := segment

	end := strings.IndexAny(segment, ";?#")
	if end >= 0 {
		name = segment[:end]
	}

	return strings.Contains(name, ".") && strings.TrimFunc(name, isDotOrBlank) == ""
}

// isDotOrBlank reports whether a character is a dot, or one that a server may trim: a space, a plus
// (which may decode to a space), or an invisible format character.
func isDotOrBlank(char rune) bool {
	return char == '.' || char == '+' || unicode.IsSpace(char) || unicode.Is(unicode.Cf, char)
}

func hasUnsafeCharacter(segment string) bool {
	return strings.ContainsAny(segment, `/\`) ||
		!utf8.ValidString(segment) ||
		strings.ContainsFunc(segment, unicode.IsControl)
}

// unescapeLeniently decodes each valid escape and steps over a stray %, as a lenient server does.
func unescapeLeniently(segment string) string {
	return percentEscape.ReplaceAllStringFunc(segment, func(escape string) string {
		decoded, _ := url.PathUnescape(escape) // the pattern matches only valid escapes

		return decoded
	})
}
