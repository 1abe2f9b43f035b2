package wire

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// An Auth is a challenge or a credential of RFC 9110, section 11.
type Auth struct {
	Scheme string            // empty for a bare list of parameters, such as Authentication-Info
	Params map[string]string // by their names in lower case
}

// Is reports whether a has the given scheme, in any letter case.
func (a Auth) Is(scheme string) bool {
	return strings.EqualFold(a.Scheme, scheme)
}

// ParseAuth reads a list of schemes with their name=value parameters. With an error, it also returns
// what came before the fault.
func ParseAuth(header string) ([]Auth, error) {
	if len(header) > MaxHeaderSize {
		return nil, fmt.Errorf("the header is longer than %d bytes", MaxHeaderSize)
	}

	var list []Auth
	rest := header

	for {
		rest = strings.TrimLeft(rest, " \t,")
		if rest == "" {
			return list, nil
		}

		name, afterName := cutAt(rest, " \t,=\"")
		if name == "" {
			return list, errors.New("a parameter has no name")
		}

		// A name with no = after it starts a new scheme.
		afterEquals, isParam := strings.CutPrefix(strings.TrimLeft(afterName, " \t"), "=")
		if !isParam {
			list = append(list, Auth{Scheme: name, Params: map[string]string{}})
			rest = afterName

			continue
		}

		// Parameters with no scheme before them form a bare list.
		if list == nil {
			list = append(list, Auth{Params: map[string]string{}})
		}
		current := list[len(list)-1]

		afterValue, err := current.readParam(strings.ToLower(name), afterEquals)
		if err != nil {
			return list, err
		}
		rest = afterValue
	}
}

// readParam stores the value at the start of text under name, and returns the text after that value.
func (a Auth) readParam(name, text string) (rest string, err error) {
	if _, repeated := a.Params[name]; repeated {
		return "", fmt.Errorf("parameter %.40q appears twice", name)
	}

	value, rest, closed := cutValue(strings.TrimLeft(text, " \t"))
	a.Params[name] = value

	if !closed {
		return "", fmt.Errorf("parameter %.40q has no closing quote", name)
	}

	return rest, nil
}

// cutValue splits text after a token or a quoted string, and undoes the string's escapes.
func cutValue(text string) (value, rest string, closed bool) {
	if !strings.HasPrefix(text, `"`) {
		value, rest = cutAt(text, " \t,")
		return value, rest, true
	}

	var unescaped []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unescaped), text[i+1:], true
		}

		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unescaped = append(unescaped, text[i])
	}

	return "", "", false
}

// cutAt splits text before the first of the delimiters. The delimiter stays in rest.
func cutAt(text, delimiters string) (before, rest string) {
	i := strings.IndexAny(text, delimiters)
	if i < 0 {
		return text, ""
	}

	return text[:i], text[i:]
}

// Challenges returns the readable challenges of a response.
func Challenges(header http.Header) []Auth {
	var challenges []Auth

	for _, line := range header[HeaderChallenge] {
		readable, _ := ParseAuth(line) // a fault in another scheme's challenge must not hide ours
		challenges = append(challenges, readable...)
	}

	return challenges
}

// CutScheme returns what follows the scheme in an Authorization header, and reports whether that scheme
// is the given one.
func CutScheme(header, scheme string) (rest string, ok bool) {
	name, rest, _ := strings.Cut(strings.TrimSpace(header), " ")

	return strings.TrimSpace(rest), strings.EqualFold(name, scheme)
}

// FormatAuthParams writes alternating names and values as name="value", and leaves out empty values.
func FormatAuthParams(pairs ...string) string {
	out := make([]byte, 0, 512)

	for i := 0; i+1 < len(pairs); i += 2 {
		name := pairs[i]
		value := pairs[i+1]
		if value == "" {
			continue
		}

		if len(out) > 0 {
			out = append(out, ", "...)
		}
		out = appendAll(out, name, "=")
		out = appendQuoted(out, value)
	}

	return string(out)
}

// Printable reports whether text is printable ASCII, and so survives quoting in a header unchanged.
func Printable(text string) bool {
	return !strings.ContainsFunc(text, isUnprintable)
}

func isUnprintable(char rune) bool {
	return char < ' ' || char > '~'
}

// appendQuoted appends text as a quoted string. It replaces unprintable characters, so that no text can
// end the header.
func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')

	for _, char := range text {
		switch {
		case char == '"' || char == '\\':
			out = append(out, '\\', byte(char))
		case isUnprintable(char):
			out = append(out, '?')
		default:
			out = append(out, byte(char)) //nolint:gosec // it is ASCII
		}
	}

	return append(out, '"')
}
