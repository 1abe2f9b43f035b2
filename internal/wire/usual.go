package wire

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// readUsual is a short cut for the headers that signers really send: a single
// signature with known parameters, in canonical form and with no escapes. It
// refuses nothing. All else is left to [parseAny], and FuzzReadUsual holds both to
// the same result.
func readUsual(h http.Header) (s Signature, ok bool) {
	input, value := scan(h[HeaderSignatureInput]), scan(h[HeaderSignature])
	label := input.name()
	s.Params = input.rest // being canonical, it is its own serialisation

	s.Components = make([]string, 0, 4)
	input.expect("(")
	for more := true; more; more = input.skip(" ") {
		component := input.quoted()
		input.require(!s.Covers(component) && len(s.Components) < maxComponents)
		s.Components = append(s.Components, component)
	}
	input.expect(")")

	seen := make([]string, 0, 5)
	for input.skip(";") {
		name := input.name()
		switch name {
		case "created":
			s.Created = input.integer()
		case "expires":
			s.Expires, s.HasExpires = input.integer(), true
		case "nonce":
			s.Nonce = input.quoted()
		case "keyid":
			s.KeyID = input.quoted()
		case "alg":
			s.Alg = input.quoted()
		default:
			input.require(false)
		}
		input.require(!slices.Contains(seen, name))
		seen = append(seen, name)
	}
	if !input.done() || s.KeyID == "" || !slices.Contains(seen, "created") {
		return Signature{}, false
	}

	value.require(value.name() == label)
	s.Value = value.bytes()
	return s, value.done()
}

// A scanner consumes a header's text. After its first surprise it matches nothing.
type scanner struct {
	rest      string
	surprised bool
}

func scan(lines []string) scanner {
	if len(lines) != 1 || len(lines[0]) > MaxHeaderSize {
		return scanner{surprised: true}
	}
	return scanner{rest: lines[0]}
}

func (s *scanner) done() bool { return s.rest == "" && !s.surprised }

func (s *scanner) require(ok bool) {
	if !ok {
		*s = scanner{surprised: true}
	}
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) expect(prefix string) { s.require(s.skip(prefix)) }

// while consumes the bytes that fit.
func (s *scanner) while(fits func(byte) bool) (text string) {
	n := 0
	for n < len(s.rest) && fits(s.rest[n]) {
		n++
	}
	text, s.rest = s.rest[:n], s.rest[n:]
	return text
}

// name reads a key and the = after it.
func (s *scanner) name() string {
	name := s.while(func(c byte) bool { return isLower(c) || isDigit(c) || c == '-' })
	s.require(name != "" && isLower(name[0]))
	s.expect("=")
	return name
}

func (s *scanner) quoted() string {
	s.expect(`"`)
	text := s.while(func(c byte) bool { return ' ' <= c && c <= '~' && c != '"' && c != '\\' })
	s.expect(`"`)
	return text
}

func (s *scanner) integer() int64 {
	digits := s.while(isDigit)
	n, err := strconv.ParseInt(digits, 10, 64)
	s.require(err == nil && len(digits) <= 15 && digits[0] != '0')
	return n
}

func (s *scanner) bytes() []byte {
	s.expect(":")
	// The decoder refuses every other stray byte, but would skip a line break.
	decoded, err := base64.StdEncoding.DecodeString(s.while(func(c byte) bool { return c > ' ' && c != ':' }))
	s.require(err == nil)
	s.expect(":")
	return decoded
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
