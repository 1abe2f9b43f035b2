package override

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// A parser looks for _method fields in a body of one format. It takes the body in pieces, and
// holds only a bounded part of it in memory.
type parser interface {
	write(data []byte)
	end()
	found() Set
}

// A Scanner finds the _method fields of a body while the body streams past.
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

	// Express decompresses a body, but PHP reads the same bytes as they are. Both are scanned.
	coding := strings.ToLower(strings.Join(header["Content-Encoding"], ","))
	if coding != "" && coding != "identity" {
		decompressed := &Scanner{parsers: parsersFor(header)}
		parsers = append(parsers, newDecompressor(coding, decompressed))
	}

	return &Scanner{parsers: parsers}
}

// Scan takes the next piece of the body.
func (s *Scanner) Scan(data []byte) {
	for _, parser := range s.parsers {
		if parser.found() != All {
			parser.write(data)
		}
	}
}

// End tells the scanner that no more of the body will come. It may be called more than once.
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

// parsersFor returns a parser for each format that a framework could take the body for.
func parsersFor(header http.Header) []parser {
	contentType := strings.Join(header["Content-Type"], ",")
	lowerType := strings.ToLower(contentType)

	var parsers []parser

	// Rack reads a body with no type as a form.
	if mayArriveUntyped(header, lowerType) || strings.Contains(lowerType, "x-www-form-urlencoded") {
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

	if len(parsers) > 0 && !isASCIICompatible(lowerType) {
		return []parser{unreadable{}}
	}

	return parsers
}

// mayArriveUntyped reports whether a service could see the body with no media type.
func mayArriveUntyped(header http.Header, lowerType string) bool {
	mediaType, _, _ := strings.Cut(lowerType, ";")
	if !strings.Contains(mediaType, "/") || strings.HasPrefix(mediaType, ",") {
		return true
	}

	// A proxy drops a header that Connection names.
	connection := strings.ToLower(strings.Join(header["Connection"], ","))

	return strings.Contains(connection, "content-type")
}

var (
	charsetParameter = lazyRegexp(`charset\s*\*?=[\s"']*([^\s"';,]*)`)
	asciiSuperset    = lazyRegexp(`^(utf-?8|(us-)?ascii|iso-?8859.*|latin-?1|` +
		`(windows-|cp)125.|euc-..|gb.*|big5|shift_jis)?$`)
)

// isASCIICompatible reports whether every character set that a Content-Type names writes ASCII
// as ASCII. Others, such as UTF-16 and EBCDIC, would hide a field's name from the parsers here.
func isASCIICompatible(lowerType string) bool {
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

// lazyRegexp compiles an expression on first use, so that it does not slow down a program's start.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// unreadable is the parser for a body that a framework may understand and this package does not.
type unreadable struct{}

func (unreadable) write([]byte) {}
func (unreadable) end()         {}
func (unreadable) found() Set   { return All }
