package terminal

import (
	"io"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// ReplaceControl replaces a character that could move the cursor, start a line or reverse the
// direction of text. Use it with [strings.Map].
func ReplaceControl(r rune) rune {
	switch {
	case r == '\r' || r == '\n' || r == '\t':
		return ' '
	case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return unicode.ReplacementChar
	default:
		return r
	}
}

// inertWriter passes on text with its line feeds and tabs, and no other control character.
func inertWriter(terminal io.Writer) io.Writer {
	keepLayout := func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}

		return ReplaceControl(r)
	}

	return transform.NewWriter(terminal, runes.Map(keepLayout))
}

// ShellQuote makes text one word of a command that the user may paste into a shell.
func ShellQuote(text string) string {
	needsNoQuotes := regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	if needsNoQuotes.MatchString(text) {
		return text
	}

	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
