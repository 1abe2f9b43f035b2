package policy

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lookalikeOf returns the ASCII punctuation that a server may take a character for, or "".
// The list has Unicode's compatibility forms, and the characters that Windows code pages
// or the rules for host names map to such punctuation.
func lookalikeOf(char rune) string {
	switch char {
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

// replaceLookalikes reads overlong UTF-8 as a lax decoder does, and replaces lookalikes with
// plain punctuation. After a dot it drops invisible characters and invalid bytes, which some
// servers ignore.
func replaceLookalikes(path string) string {
	if isASCII(path) {
		return path
	}

	out := make([]byte, 0, len(path))

	for rest := path; rest != ""; {
		char, size := decodeLaxly(rest)
		punctuation := lookalikeOf(char)
		afterDot := len(out) > 0 && out[len(out)-1] == '.'

		switch {
		case punctuation != "":
			out = append(out, punctuation...)
		case afterDot && (char == utf8.RuneError || unicode.Is(unicode.Cf, char)):
			// The character is dropped.
		case char == utf8.RuneError:
			out = append(out, rest[:size]...)
		default:
			out = utf8.AppendRune(out, char)
		}

		rest = rest[size:]
	}

	if string(out) == path { // This saves an allocation.
		return path
	}

	return string(out)
}

// decodeLaxly is like [utf8.DecodeRuneInString], but also accepts an overlong form: a
// character written with more bytes than it needs.
func decodeLaxly(text string) (char rune, size int) {
	const longestForm = 6

	char, size = utf8.DecodeRuneInString(text)
	if char != utf8.RuneError || size > 1 {
		return char, size
	}

	// The leading ones of the first byte give the length, and its other bits start the value.
	length := bits.LeadingZeros8(^text[0])
	if length < 2 || length > longestForm || length > len(text) {
		return utf8.RuneError, 1
	}
	char = rune(text[0] & (0x7f >> length))

	// After C0 or C1, some decoders never look at the top bits of the second byte, and so
	// read C0 2E as a dot.
	checksContinuation := text[0] > 0xc1

	for i := 1; i < length; i++ {
		if checksContinuation && utf8.RuneStart(text[i]) {
			return utf8.RuneError, 1
		}

		char = char<<6 | rune(text[i]&0x3f)
	}

	if !utf8.ValidRune(char) {
		return utf8.RuneError, 1
	}

	return char, length
}

// decodeWideEscapes replaces each %uXXXX, which IIS and older Jetty decode.
func decodeWideEscapes(path string) string {
	const width = len("%u0000")

	var out strings.Builder
	copied := 0 // how much of path has been written to out

	for i := 0; i+width <= len(path); i++ {
		startsEscape := path[i] == '%' && (path[i+1] == 'u' || path[i+1] == 'U')
		if !startsEscape {
			continue
		}

		code, err := strconv.ParseUint(path[i+2:i+width], 16, 16)
		if err != nil {
			continue
		}

		out.WriteString(path[copied:i])
		out.WriteRune(rune(code))
		copied = i + width
	}

	if copied == 0 {
		return path
	}

	out.WriteString(path[copied:])

	return out.String()
}
