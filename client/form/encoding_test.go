package form_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/internal/testenv"
)

const (
	metaUTF8    = "<meta charset=utf-8>"
	acceptsUTF8 = "accept-charset=utf-8"
)

// padding puts what follows it past the bytes in which an encoding is looked for.
var padding = "<!--" + strings.Repeat(" ", 1024) + "-->"

// formWith returns a form with some attributes, a hidden value and a text field.
func formWith(attributes, hidden string) string {
	return "<form method=post " + attributes + "><input type=hidden name=h value='" + hidden + "'>" +
		"<input name=t><button>Go</button></form>"
}

func TestKnownBytesAreSent(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	const accented = "h=%C3%A9&t=%C3%BC"

	for name, tc := range map[string]struct{ contentType, page, typed, want string }{
		"header":               {"text/html; charset=utf-8", "<meta charset=latin1>" + formWith("", "é"), "ü", accented},
		"meta":                 {"text/html", metaUTF8 + formWith("", "é"), "ü", accented},
		"meta with http-equiv": {"text/html", `<meta http-equiv=Content-Type content="text/html; charset=UTF-8">` + formWith("", "é"), "ü", accented},
		"byte order mark":      {"text/html; charset=latin1", "\ufeff" + formWith("", "é"), "ü", accented},
		"UTF-16":               {"text/html", testenv.Must(utf16.String(formWith("", "é"))), "ü", accented},
		"Latin-1 to UTF-8":     {"text/html", "<meta charset=latin1>" + formWith(acceptsUTF8, "\xe9"), "ü", accented},
		"undeclared ASCII":     {"text/html", "<p>é" + formWith("", "e"), "u", "h=e&t=u"},
		"undeclared, typed":    {"text/html", "<p>é" + formWith(acceptsUTF8, "e"), "ü", "h=e&t=%C3%BC"},
		"undeclared reference": {"text/html", formWith(acceptsUTF8, "&eacute;"), "ü", accented},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, tc.page)
			s.header.Set("Content-Type", tc.contentType)

			s.send(t, s.submission(`{"t":"`+tc.typed+`"}`))
			if !slices.Equal(s.received(), []sent{{"POST", pagePath, tc.want}}) {
				t.Errorf("sent %q", s.received())
			}
		})
	}
}

func TestNothingRestsOnAGuessedEncoding(t *testing.T) {
	const noEncoding = "names no encoding"

	for name, tc := range map[string]struct{ contentType, page, typed, detail string }{
		"guessed as Windows-1252": {"text/html", formWith("", "e"), "ü", noEncoding},
		"guessed as UTF-8":        {"text/html", "<p>é" + formWith("", "e"), "ü", noEncoding},
		"late meta":               {"text/html", padding + metaUTF8 + formWith("", "é"), "u", noEncoding},
		"late meta, accept":       {"text/html", padding + metaUTF8 + formWith(acceptsUTF8, "é"), "u", noEncoding},
		"late meta, action":       {"text/html", padding + metaUTF8 + formWith("action=/é", "e"), "u", "not ASCII"},
		"late meta, base":         {"text/html", padding + metaUTF8 + "<base href=/é/>" + formWith("action=x", "e"), "u", "not ASCII"},
		"late ISO-2022-JP":        {"text/html", padding + "<meta charset=iso-2022-jp>" + formWith("", "\x1b$B$'\x1b(B"), "u", noEncoding},
		"malformed header":        {"text/html; charset=latin1; x", metaUTF8 + formWith("", "é"), "u", noEncoding},
		"declared Windows-1252":   {"text/html", "<meta charset=windows-1252>" + formWith("", "e"), "u", "only UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, tc.page)
			s.header.Set("Content-Type", tc.contentType)

			_, err := s.Prepare(t.Context(), s.submission(`{"t":"`+tc.typed+`"}`))
			wantProblem(t, err, form.CodeUnsupported, tc.detail)
		})
	}
}
