package override

import (
	"net/http"
	"strings"
)

// A parser takes a body in pieces, and holds a bounded part of it.
type parser interface {
	write(data []byte)
	end()
	found() Set
}

// A Scanner finds the _method fields of a body as it streams past.
type Scanner struct {
	parsers []parser
}

// NewScanner returns a scanner for the body that goes with these request headers, or nil if no
// framework takes fields from such a body. The caller must call [Scanner.End].
func NewScanner(header http.Header) *Scanner {
	parsers := parsersFor(header)
	if len(parsers) == 0 {
		return nil
	}

	// Express decompresses a body, and PHP reads the same bytes as they are.
	coding := strings.ToLower(strings.Join(header["Content-Encoding"], ","))
	if coding != "" && coding != "identity" {
		parsers = append(parsers, newDecompressor(coding, &Scanner{parsers: parsersFor(header)}))
	}

	return &Scanner{parsers: parsers}
}

// parsersFor returns a parser for each format that a framework could take the body for.
func parsersFor(header http.Header) []parser {
	contentType := strings.Join(header["Content-Type"], ",")
	lowerType := strings.ToLower(contentType)
	mediaType, _, _ := strings.Cut(lowerType, ";")

	// Rack reads a body with no type as a form, and a proxy drops a header that Connection names.
	connection := strings.ToLower(strings.Join(header["Connection"], ","))
	untyped := !strings.Contains(mediaType, "/") || strings.HasPrefix(mediaType, ",") ||
		strings.Contains(connection, "content-type")

	var parsers []parser

	if untyped || strings.Contains(lowerType, "x-www-form-urlencoded") {
		parsers = append(parsers, &formParser{})
	}

	// Laravel looks for these anywhere in the header.
	if strings.Contains(lowerType, "/json") || strings.Contains(lowerType, "+json") {
		parsers = append(parsers, &jsonParser{})
	}

	if strings.Contains(lowerType, "multipart/") {
		multipart, ok := newMultipartParser(contentType)
		if !ok {
			return []parser{unreadable{}}
		}

		parsers = append(parsers, multipart)
	}

	if len(parsers) > 0 && !spellsASCIIPlainly(lowerType) {
		return []parser{unreadable{}}
	}

	return parsers
}

var (
	charsetParameter = pattern(`charset\s*\*?=[\s"']*([^\s"';,]*)`)
	asciiSuperset    = pattern(`^(utf-?8|(us-)?ascii|iso-?8859.*|latin-?1|` +
		`(windows-|cp)125.|euc-..|gb.*|big5|shift_jis)?$`)
)

// spellsASCIIPlainly is false for character sets such as UTF-16 and EBCDIC, which hide a field's name.
func spellsASCIIPlainly(lowerType string) bool {
	if !strings.Contains(lowerType, "charset") {
		return true
	}

	for _, match := range charsetParameter().FindAllStringSubmatch(lowerType, -1) {
		if !asciiSuperset().MatchString(match[1]) {
			return false
		}
	}

	return true
}

// Scan takes the next piece of the body.
func (s *Scanner) Scan(data []byte) {
	for _, parser := range s.parsers {
		if parser.found() != All {
			parser.write(data)
		}
	}
}

// End says that no more of the body will come. It may be called again.
func (s *Scanner) End() {
	for _, parser := range s.parsers {
		parser.end()
	}
}

// Found returns the methods that the body has asked for so far.
func (s *Scanner) Found() Set {
	var found Set
	for _, parser := range s.parsers {
		found |= parser.found()
	}

	return found
}

// unreadable is the parser of a body that a framework may understand, and this package does not.
type unreadable struct{}

func (unreadable) write([]byte) {}
func (unreadable) end()         {}
func (unreadable) found() Set   { return All }
