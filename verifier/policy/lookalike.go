package policy

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lookalikeOf returns the punctuation that a server may take a character for, or "". These are
// Unicode's compatibility forms, and what Windows code pages and host name rules map to the same.
func lookalikeOf(r rune) string {
	switch r {
	case '\u2024', '\u3002', '\ufe12', '\ufe52', '\uff0e', '\uff61':
		return "."
	case '\u2025', '\ufe30':
		return ".."
	case '\u2026', '\ufe19':
		return "..."
	case '\u2044', '\u2215', '\u29f8', '\uff0f':
		return "/"
	case '\u00a5', '\u20a9', '\u2216', '\u29f5', '\u29f9', '\ufe68', '\uff3c':
		return `\`
	case '\u037e', '\ufe14', '\ufe54', '\uff1b':
		return ";"
	case '\ufe6a', '\uff05':
		return "%"
	case '\ufe16', '\ufe56', '\uff1f':
		return "?"
	case '\ufe5f', '\uff03':
		return "#"
	default:
		return ""
	}
}

// replaceLookalikes reads overlong UTF-8 as a lax decoder does, and puts plain punctuation for its
// lookalikes. After a dot it drops what some servers ignore: invisible characters and bad bytes.
func replaceLookalikes(path string) string {
	if isASCII(path) {
		return path
	}

	out := make([]byte, 0, len(path))

	for rest := path; rest != ""; {
		r, size := decodeLaxly(rest)
		afterDot := len(out) > 0 && out[len(out)-1] == '.'

		switch plain := lookalikeOf(r); {
		case plain != "":
			out = append(out, plain...)
		case afterDot && (r == utf8.RuneError || unicode.Is(unicode.Cf, r)):
		case r == utf8.RuneError:
			out = append(out, rest[:size]...)
		default:
			out = utf8.AppendRune(out, r)
		}

		rest = rest[size:]
	}

	if string(out) == path {
		return path
	}

	return string(out)
}

// decodeLaxly is [utf8.DecodeRuneInString], but takes a character that has more bytes than it needs.
func decodeLaxly(text string) (r rune, size int) {
	const longestForm = 6

	r, size = utf8.DecodeRuneInString(text)
	length := bits.LeadingZeros8(^text[0])

	if r != utf8.RuneError || size > 1 || length < 2 || length > longestForm || length > len(text) {
		return r, size
	}

	r = rune(text[0] & (0x7f >> length))

	for i := 1; i < length; i++ {
		// Some decoders never look at the top bits of the second byte, and read C0 2E as a dot.
		if utf8.RuneStart(text[i]) && text[0] > 0xc1 {
			return utf8.RuneError, 1
		}

		r = r<<6 | rune(text[i]&0x3f)
	}

	if !utf8.ValidRune(r) {
		return utf8.RuneError, 1
	}

	return r, length
}

// decodeWideEscapes replaces each %uXXXX, which IIS and older Jetty decode.
func decodeWideEscapes(path string) string {
	const width = len("%u0000")

	var out strings.Builder
	done := 0

	for i := 0; i+width <= len(path); i++ {
		if path[i] != '%' || path[i+1] != 'u' && path[i+1] != 'U' {
			continue
		}

		code, err := strconv.ParseUint(path[i+2:i+width], 16, 16)
		if err != nil {
			continue
		}

		out.WriteString(path[done:i])
		out.WriteRune(rune(code))
		done = i + width
	}

	if done == 0 {
		return path
	}

	out.WriteString(path[done:])

	return out.String()
}
