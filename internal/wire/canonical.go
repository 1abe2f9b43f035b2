package wire

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// maxIntegerDigits is the limit that RFC 8941 sets for an integer.
const maxIntegerDigits = 15

// parseCanonical is the fast path for the headers that signers really send: a single signature with
// known parameters, in canonical form and with no escapes.
//
// It never refuses a request. Where it returns false, [parseStructured] decides. FuzzParseCanonical
// checks that the two agree on whatever this function accepts.
func parseCanonical(header http.Header) (Signature, bool) {
	input := newScanner(header[HeaderSignatureInput])
	label := input.readKey()

	// Serialising canonical text again would give the same text, so it is used as it was sent.
	signature := Signature{Params: input.rest}

	signature.scanComponents(&input)
	signature.scanParams(&input)
	if !input.done() {
		return Signature{}, false
	}

	value := newScanner(header[HeaderSignature])
	valueLabel := value.readKey()
	value.require(valueLabel == label)
	signature.Value = value.readBytes()

	return signature, value.done()
}

// scanComponents reads a list such as ("@method" "@target-uri").
func (s *Signature) scanComponents(input *scanner) {
	s.Components = make([]string, 0, 4)
	input.expect("(")

	for {
		component := input.readString()
		input.require(!s.Covers(component))
		input.require(len(s.Components) < maxComponents)
		s.Components = append(s.Components, component)

		if !input.skip(" ") {
			break
		}
	}

	input.expect(")")
}

// scanParams reads parameters such as ;created=1;keyid="a".
func (s *Signature) scanParams(input *scanner) {
	seen := make([]string, 0, 5)

	for input.skip(";") {
		name := input.readKey()
		switch name {
		case "created":
			s.Created = input.readInteger()
		case "expires":
			s.Expires = input.readInteger()
			s.HasExpires = true
		case "nonce":
			s.Nonce = input.readString()
		case "keyid":
			s.KeyID = input.readString()
		case "alg":
			s.Alg = input.readString()
		default:
			input.fail()
		}

		input.require(!slices.Contains(seen, name))
		seen = append(seen, name)
	}

	input.require(s.KeyID != "")
	input.require(slices.Contains(seen, "created"))
}

// A scanner consumes the text of a header. After its first failure it matches nothing more, so its user
// needs to check only once, with done.
type scanner struct {
	rest   string
	failed bool
}

// newScanner returns a scanner that has already failed, unless the header is one line within the limit.
func newScanner(lines []string) scanner {
	if len(lines) != 1 || len(lines[0]) > MaxHeaderSize {
		return scanner{failed: true}
	}

	return scanner{rest: lines[0]}
}

// done reports whether all the text was consumed without a failure.
func (s *scanner) done() bool {
	return s.rest == "" && !s.failed
}

func (s *scanner) fail() {
	*s = scanner{failed: true}
}

// require fails unless the condition holds.
func (s *scanner) require(condition bool) {
	if !condition {
		s.fail()
	}
}

// skip consumes prefix if it comes next, and reports whether it did.
func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)

	return found
}

// expect consumes prefix, or fails.
func (s *scanner) expect(prefix string) {
	s.require(s.skip(prefix))
}

// readWhile consumes bytes for as long as they match.
func (s *scanner) readWhile(matches func(byte) bool) string {
	length := 0
	for length < len(s.rest) && matches(s.rest[length]) {
		length++
	}

	text := s.rest[:length]
	s.rest = s.rest[length:]

	return text
}

// readKey reads a label or a parameter's name, and the = after it.
func (s *scanner) readKey() string {
	key := s.readWhile(func(c byte) bool { return isLower(c) || isDigit(c) || c == '-' })
	s.require(key != "" && isLower(key[0]))
	s.expect("=")

	return key
}

// readString reads a quoted string that has no escapes.
func (s *scanner) readString() string {
	s.expect(`"`)
	text := s.readWhile(func(c byte) bool { return ' ' <= c && c <= '~' && c != '"' && c != '\\' })
	s.expect(`"`)

	return text
}

// readInteger reads a positive integer with no leading zero.
func (s *scanner) readInteger() int64 {
	digits := s.readWhile(isDigit)

	number, err := strconv.ParseInt(digits, 10, 64)
	s.require(err == nil && len(digits) <= maxIntegerDigits && digits[0] != '0')

	return number
}

// readBytes reads base64 between colons.
func (s *scanner) readBytes() []byte {
	s.expect(":")
	// The base64 decoder ignores line breaks, so they are kept from it. It refuses every other stray byte.
	encoded := s.readWhile(func(c byte) bool { return c > ' ' && c != ':' })
	s.expect(":")

	decoded, err := base64.StdEncoding.DecodeString(encoded)
	s.require(err == nil)

	return decoded
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
