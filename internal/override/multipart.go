package override

import (
	"bytes"
	"net/url"
	"strings"
)

// maxPartHeaders limits the headers of one part, in bytes.
const maxPartHeaders = 16 << 10

var (
	boundaryParameter = lazyRegexp(`(?i)boundary\s*[=*]`)
	plainBoundary     = lazyRegexp(`^boundary="?([^\s";,\\]+)`)
	plainHeaders      = lazyRegexp(`^(\r\n[\w-]+:[^\r\n\x00]*)+$`)
	transferEncoding  = lazyRegexp(`(?i)base64|quoted-printable`)

	// overridePart matches the headers of a part that may be named _method. Rack names a part by
	// its Content-ID if it has no other name. A name in the encoding of RFC 2047 or RFC 2231
	// could be anything.
	overridePart = lazyRegexp(`(?i)(\bname\s*=|content-id\s*:)[\s="'\[\]]*([_.]method\b|=\?)|\bname\s*\*`)
)

type multipartState int

const (
	inContent       multipartState = iota // in the preamble, or in a part that does not matter
	atDelimiter                           // at a delimiter, which a part's headers follow
	inOverrideValue                       // in the content of a _method part
	afterLastPart
)

// A multipartParser reads a multipart body. Parsers disagree about where a part starts in a body
// that bends the rules, so mime/multipart would miss parts that others find. This parser looks at
// the delimiter wherever it occurs, and reports [All] unless well-formed headers follow.
type multipartParser struct {
	delimiter []byte
	state     multipartState
	pending   []byte // input that could not be used yet
	values    valueReader
}

// newMultipartParser returns false if parsers could disagree about the boundary.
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
	needsInput := false
	for !needsInput && m.found() != All {
		rest, needsInput = m.step(rest)
	}

	m.pending = append(m.pending[:0], rest...)
}

// step reads as far as the current state goes. Like the methods that it calls, it returns the
// data that it has not used, and whether it needs more input to go on.
func (m *multipartParser) step(data []byte) (rest []byte, needsInput bool) {
	switch m.state {
	case inContent:
		return m.skipContent(data)
	case atDelimiter:
		return m.readHeaders(data)
	case inOverrideValue:
		return m.readValue(data)
	default:
		return m.readEpilogue(data)
	}
}

func (m *multipartParser) skipContent(data []byte) (rest []byte, needsInput bool) {
	start := bytes.Index(data, m.delimiter)
	if start < 0 {
		// The last bytes may be the start of a delimiter.
		tail := max(len(data)-len(m.delimiter), 0)

		return data[tail:], true
	}

	m.state = atDelimiter

	return data[start:], false
}

func (m *multipartParser) readHeaders(data []byte) (rest []byte, needsInput bool) {
	afterDelimiter := data[len(m.delimiter):]

	if epilogue, ok := bytes.CutPrefix(afterDelimiter, []byte("--")); ok {
		m.state = afterLastPart

		return epilogue, false
	}

	headers, content, complete := bytes.Cut(afterDelimiter, []byte("\r\n\r\n"))

	switch {
	case len(headers) > maxPartHeaders, hasBareLineFeed(headers):
		m.values.found = All
	case !complete:
		return data, true
	case !plainHeaders().Match(headers), bytes.Contains(headers, m.delimiter):
		m.values.found = All
	case !namesOverride(string(headers)):
		m.state = inContent
	case transferEncoding().Match(headers):
		m.values.found = All
	default:
		m.state = inOverrideValue
	}

	return content, false
}

// hasBareLineFeed looks for a line feed with no carriage return. PHP lets headers end that way.
func hasBareLineFeed(headers []byte) bool {
	return bytes.Count(headers, []byte("\n")) != bytes.Count(headers, []byte("\r\n"))
}

// namesOverride reports whether some framework could read a part's name as _method.
func namesOverride(headers string) bool {
	headers = strings.ReplaceAll(headers, `\`, "")
	decoded, _ := url.PathUnescape(headers) // The result is empty if an escape is broken.

	return overridePart().MatchString(headers) || overridePart().MatchString(decoded)
}

// readValue stops at a hyphen, which starts the delimiter and is in no known method.
func (m *multipartParser) readValue(data []byte) (rest []byte, needsInput bool) {
	for i, char := range data {
		if char == '-' {
			m.values.end()
			m.state = inContent

			return data[i:], false
		}

		m.values.add(char)
	}

	return nil, true
}

// readEpilogue allows only white space, since PHP and Rack can find parts after the closing delimiter.
func (m *multipartParser) readEpilogue(data []byte) (rest []byte, needsInput bool) {
	if len(bytes.Trim(data, " \t\r\n")) > 0 {
		m.values.found = All
	}

	return nil, true
}

func (m *multipartParser) end() { m.values.end() }

func (m *multipartParser) found() Set { return m.values.found }
