package htmlform

import (
	"bytes"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// utf8Name is the standard name of the only encoding in which forms are sent here.
const utf8Name = "utf-8"

// A pageEncoding is what is known about the character encoding of a page.
//
// For a page that declares none, the library can only guess, and a browser may guess otherwise or find a
// declaration past the first 1024 bytes. No byte of a submission may depend on such a guess.
type pageEncoding struct {
	// name is the standard name of the declared encoding, or "" if the encoding was guessed.
	name string
	// mayBeMisread is true if the encoding was guessed and the page has bytes outside ASCII.
	// Only the ASCII in the decoded text can then be trusted.
	mayBeMisread bool
}

// decode converts a page to UTF-8.
func decode(body []byte, contentType string) ([]byte, pageEncoding, error) {
	detected, name, certain := charset.DetermineEncoding(body, contentType)

	text, err := detected.NewDecoder().Bytes(body)
	if err != nil {
		return nil, pageEncoding{}, refuse(Unsupported, "the page is not %s text", name)
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff")) // The decoder keeps the byte order mark.

	// The library is certain of a byte order mark and of the header, but not of a meta element. A meta element
	// counts here, unless a header that the library could not parse may overrule it.
	declaredByMeta := !isGuess(detected) && !isMalformed(contentType)
	if certain || declaredByMeta {
		return text, pageEncoding{name: name}, nil
	}

	// ISO-2022-JP spells other characters with ASCII bytes, so not even the tags can be trusted.
	if bytes.Contains(body, []byte("\x1b$")) {
		return nil, pageEncoding{}, refuse(Unsupported, "the page names no encoding, and has ISO 2022 escapes")
	}

	return text, pageEncoding{mayBeMisread: !isASCII(string(body))}, nil
}

// isGuess reports whether [charset.DetermineEncoding] found no declaration. It returns its two guesses as these
// very values, and a declared encoding in a wrapper of its own, even if that is UTF-8 or Windows-1252.
func isGuess(detected encoding.Encoding) bool {
	return detected == encoding.Nop || detected == charmap.Windows1252
}

// isMalformed reports whether a Content-Type is present but cannot be parsed.
func isMalformed(contentType string) bool {
	_, _, err := mime.ParseMediaType(contentType)

	return contentType != "" && err != nil
}

// outputEncoding returns the standard name of the encoding in which a browser sends a form whose charset is label.
// It returns "" for an unknown label. A browser sends UTF-8 in place of UTF-16.
func outputEncoding(label string) string {
	_, name := charset.Lookup(label)
	if strings.HasPrefix(name, "utf-16") {
		return utf8Name
	}

	return name
}

// formEncoding returns the encoding in which a browser sends a form: the first known one in its accept-charset,
// or else the page's. It returns "" if neither names one.
func formEncoding(formElement *element, page pageEncoding) string {
	labels := strings.ReplaceAll(formElement.attr("accept-charset"), ",", " ")
	for _, label := range tokens(labels) {
		if name := outputEncoding(label); name != "" {
			return name
		}
	}

	return outputEncoding(page.name)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
