package wire

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// An Auth is a challenge or a credential of RFC 9110, section 11.
type Auth struct {
	Scheme string            // empty for a bare list, such as Authentication-Info
	Params map[string]string // names in lower case
}

// Is reports whether a has the given scheme, in any letter case.
func (a Auth) Is(scheme string) bool { return strings.EqualFold(a.Scheme, scheme) }

// ParseAuth reads a list of schemes with their name=value parameters. Beside
// an error it returns what came before the fault.
func ParseAuth(header string) ([]Auth, error) {
	if len(header) > MaxHeaderSize {
		return nil, fmt.Errorf("the header is longer than %d bytes", MaxHeaderSize)
	}
	var list []Auth
	for rest := header; ; {
		if rest = strings.TrimLeft(rest, " \t,"); rest == "" {
			return list, nil
		}
		var name string
		if name, rest = cutAt(rest, " \t,=\""); name == "" {
			return list, errors.New("a parameter has no name")
		}
		after, isParam := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		if !isParam || list == nil {
			list = append(list, Auth{Params: map[string]string{}})
		}
		current := &list[len(list)-1]
		if !isParam {
			current.Scheme = name
			continue
		}
		name = strings.ToLower(name)
		if _, repeated := current.Params[name]; repeated {
			return list, fmt.Errorf("parameter %.40q appears twice", name)
		}
		var closed bool
		if current.Params[name], rest, closed = cutValue(strings.TrimLeft(after, " \t")); !closed {
			return list, fmt.Errorf("parameter %.40q has no closing quote", name)
		}
	}
}

// Challenges returns the readable challenges of a response.
func Challenges(h http.Header) []Auth {
	var all []Auth
	for _, line := range h[HeaderChallenge] {
		list, _ := ParseAuth(line) // another scheme's faults must not hide ours
		all = append(all, list...)
	}
	return all
}

// CutScheme returns what follows a scheme's name in an Authorization header.
func CutScheme(header, scheme string) (rest string, ok bool) {
	name, rest, _ := strings.Cut(strings.TrimSpace(header), " ")
	return strings.TrimSpace(rest), strings.EqualFold(name, scheme)
}

// FormatParamList writes pairs of name and value, leaving out empty values.
func FormatParamList(pairs ...string) string {
	out, separator := make([]byte, 0, 512), ""
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			out, separator = appendQuoted(appendAll(out, separator, pairs[i], "="), pairs[i+1]), ", "
		}
	}
	return string(out)
}

// Printable reports whether s survives quoting in a header unchanged.
func Printable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// appendQuoted makes any text a quoted string that cannot end the header.
func appendQuoted(out []byte, s string) []byte {
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r < ' ' || r > '~':
			out = append(out, '?')
		default:
			out = append(out, byte(r))
		}
	}
	return append(out, '"')
}

func cutAt(s, delimiters string) (before, rest string) {
	if i := strings.IndexAny(s, delimiters); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func cutValue(s string) (value, rest string, closed bool) {
	if !strings.HasPrefix(s, `"`) {
		value, rest = cutAt(s, " \t,")
		return value, rest, true
	}
	var out []byte
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return string(out), s[i+1:], true
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		out = append(out, s[i])
	}
	return "", "", false
}
