package override

import (
	"bytes"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

const maxPartHeaders = 16 << 10 // bytes

// The patterns are compiled on first use, since most programs never see a multipart body.
var (
	boundaryParameter = pattern(`(?i)boundary\s*[=*]`)
	plainBoundary     = pattern(`^boundary="?([^\s";,\\]+)`)
	plainHeaders      = pattern(`^(\r\n[\w-]+:[^\r\n\x00]*)+$`)
	transferEncoding  = pattern(`(?i)base64|quoted-printable`)

	// Rack names a part by its Content-ID if it has no other name. A name that is encoded by
	// RFC 2047 or RFC 2231 could be anything.
	overridePart = pattern(`(?i)(\bname\s*=|content-id\s*:)[\s="'\[\]]*([_.]method\b|=\?)|\bname\s*\*`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

type multipartState int

const (
	inContent multipartState = iota
	atDelimiter
	inOverrideValue
	afterLastPart
)

// A multipartParser reads a multipart body. Parsers disagree about where a part starts in a body
// that bends the rules, so mime/multipart would miss parts that others find. This one looks at
// the delimiter wherever it occurs, and reports [All] unless plain headers follow.
type multipartParser struct {
	delimiter []byte
	state     multipartState
	pending   []byte
	values    valueReader
}

// newMultipartParser fails if parsers could disagree about the boundary.
func newMultipartParser(contentType string) (parser *multipartParser, ok bool) {
	if len(boundaryParameter().FindAllStringIndex(contentType, 2)) != 1 {
		return nil, false
	}

	// PHP takes the first place where the word occurs.
	start := strings.Index(contentType, "boundary")
	if start < 0 {
		return nil, false
	}

	match := plainBoundary().FindStringSubmatch(contentType[start:])
	if match == nil {
		return nil, false
	}

	return &multipartParser{delimiter: []byte("--" + match[1])}, true
}

func (m *multipartParser) write(data []byte) {
	m.pending = append(m.pending, data...)
	rest := m.pending

	for progressed := true; progressed && m.found() != All; {
		switch m.state {
		case inContent:
			rest, progressed = m.skipContent(rest)
		case atDelimiter:
			rest, progressed = m.readHeaders(rest)
		case inOverrideValue:
			rest, progressed = m.readValue(rest)
		case afterLastPart:
			m.readEpilogue(rest)
			rest = nil
			progressed = false
		}
	}

	m.pending = append(m.pending[:0], rest...)
}

// skipContent and the other steps return what they have not used, and whether they have finished.
func (m *multipartParser) skipContent(data []byte) (rest []byte, finished bool) {
	start := bytes.Index(data, m.delimiter)
	if start < 0 {
		return data[max(len(data)-len(m.delimiter), 0):], false
	}

	m.state = atDelimiter

	return data[start:], true
}

func (m *multipartParser) readHeaders(data []byte) (rest []byte, finished bool) {
	afterDelimiter := data[len(m.delimiter):]

	if epilogue, closed := bytes.CutPrefix(afterDelimiter, []byte("--")); closed {
		m.state = afterLastPart

		return epilogue, true
	}

	headers, content, complete := bytes.Cut(afterDelimiter, []byte("\r\n\r\n"))

	switch {
	case len(headers) > maxPartHeaders, endsLineBarely(headers):
		m.values.found = All
	case !complete:
		return data, false
	case !plainHeaders().Match(headers), bytes.Contains(headers, m.delimiter):
		m.values.found = All
	case !namesOverride(string(headers)):
		m.state = inContent
	case transferEncoding().Match(headers):
		m.values.found = All
	default:
		m.state = inOverrideValue
	}

	return content, true
}

// endsLineBarely reports a line feed with no carriage return. For PHP, headers can end that way.
func endsLineBarely(headers []byte) bool {
	return bytes.Count(headers, []byte("\n")) != bytes.Count(headers, []byte("\r\n"))
}

func namesOverride(headers string) bool {
	headers = strings.ReplaceAll(headers, `\`, "")
	decoded, _ := url.PathUnescape(headers) // empty if an escape is broken

	return overridePart().MatchString(headers) || overridePart().MatchString(decoded)
}

// readValue stops at a hyphen, which starts the delimiter and is in no known method.
func (m *multipartParser) readValue(data []byte) (rest []byte, finished bool) {
	for i, b := range data {
		if b == '-' {
			m.values.end()
			m.state = inContent

			return data[i:], true
		}

		m.values.add(b)
	}

	return nil, false
}

// readEpilogue allows only white space, since PHP and Rack can find parts after the closing delimiter.
func (m *multipartParser) readEpilogue(data []byte) {
	if len(bytes.Trim(data, " \t\r\n")) > 0 {
		m.values.found = All
	}
}

func (m *multipartParser) end() { m.values.end() }

func (m *multipartParser) found() Set { return m.values.found }
