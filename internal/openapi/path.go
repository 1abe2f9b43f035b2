package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// A template is a path with placeholders, such as /pets/{id}.
type template struct {
	segments []segment
	// query is a fixed query, which some files write into the path.
	query string
}

// A segment is the part of a template between two slashes. Its texts and placeholders alternate, and it has one
// more text than placeholders: "v{major}.{minor}" has the texts "v", "." and "".
type segment struct {
	// texts are escaped as the file has them.
	texts []string
	// names are those of the placeholders.
	names []string
}

func parseTemplate(path string) (template, error) {
	if len(path) > maxURLLength {
		return template{}, fmt.Errorf("its path is longer than %d bytes", maxURLLength)
	}

	path, _, _ = strings.Cut(path, "#") // Files add a fragment in order to list one path twice.
	path, query, _ := strings.Cut(path, "?")

	parsed := template{query: query}
	if strings.ContainsAny(query, "{} ") || hasDotSegment(unescape(path)) {
		return parsed, errors.New("its path has a dot segment, or a query that is not plain")
	}

	for text := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		next, err := parseSegment(text)
		if err != nil {
			return template{}, err
		}
		parsed.segments = append(parsed.segments, next)
	}

	return parsed, nil
}

func parseSegment(rest string) (segment, error) {
	var parsed segment

	for {
		text, afterBrace, opened := strings.Cut(rest, "{")
		parsed.texts = append(parsed.texts, text)
		if !opened {
			return parsed, nil
		}

		name, afterPlaceholder, closed := strings.Cut(afterBrace, "}")
		if !closed || name == "" {
			return segment{}, errors.New("its path has a { with no name or no }")
		}
		parsed.names = append(parsed.names, name)
		rest = afterPlaceholder
	}
}

// isFixed reports whether the segment has no placeholder.
func (s segment) isFixed() bool {
	return len(s.names) == 0
}

// prefix returns the text before the first placeholder.
func (s segment) prefix() string {
	return s.texts[0]
}

// suffix returns the text after the last placeholder.
func (s segment) suffix() string {
	return s.texts[len(s.texts)-1]
}

// fixedLength returns the length of the segment without its placeholders.
func (s segment) fixedLength() int {
	length := 0
	for _, text := range s.texts {
		length += len(text)
	}

	return length
}

// matches reports whether a router would match one segment of a path to this one.
func (s segment) matches(text string) bool {
	if s.isFixed() {
		return text == s.prefix()
	}

	rest, ok := strings.CutPrefix(text, s.prefix())
	if !ok {
		return false
	}

	for _, between := range s.texts[1 : len(s.texts)-1] {
		_, rest, ok = strings.Cut(rest, between)
		if !ok {
			return false
		}
	}

	// The last placeholder must take at least one byte.
	return len(rest) > len(s.suffix()) && strings.HasSuffix(rest, s.suffix())
}

// names returns the names of the placeholders, each once.
func (t template) names() []string {
	var names []string

	for _, current := range t.segments {
		for _, name := range current.names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}

	return names
}

// fill returns the escaped path, given the escaped value of each placeholder.
func (t template) fill(values map[string]string) string {
	var path strings.Builder

	for _, current := range t.segments {
		path.WriteByte('/')
		path.WriteString(escapeFixedText(current.prefix()))

		for i, name := range current.names {
			path.WriteString(values[name])
			path.WriteString(escapeFixedText(current.texts[i+1]))
		}
	}

	return path.String()
}

// escapeFixedText escapes a template's own text for a path, and leaves the escapes that the file has as they are.
func escapeFixedText(text string) string {
	address := url.URL{Path: "/" + unescape(text), RawPath: "/" + text}

	return strings.TrimPrefix(address.EscapedPath(), "/")
}

// matches reports whether a router would match the unescaped segments of a path to the template.
func (t template) matches(segments []string) bool {
	return slices.EqualFunc(t.segments, segments, segment.matches)
}

// isMoreSpecific reports whether a router prefers t to other, for a path that matches both. The first segment in
// which one has more fixed text decides.
func (t template) isMoreSpecific(other template) bool {
	compare := func(a, b segment) int { return a.fixedLength() - b.fixedLength() }

	return slices.CompareFunc(t.segments, other.segments, compare) > 0
}

// otherOperationAt returns another operation of the file that a request for an escaped path could reach, or nil.
// For /pets/{id}, that may be /pets/mine, or a longer path on a server that decodes %2F before it routes.
func (o *Operation) otherOperationAt(path string) *Operation {
	if o.spec == nil || !strings.Contains(o.Path, "{") {
		return nil
	}

	splitFirst := strings.Split(path[1:], "/")
	for i, text := range splitFirst {
		splitFirst[i] = unescape(text)
	}

	decodedFirst := strings.Split(unescape(path)[1:], "/")
	hasEscapedSlash := len(decodedFirst) != len(splitFirst)

	for _, other := range o.spec.Operations {
		if other.Method != o.Method {
			continue
		}

		if other.template.matches(splitFirst) && other.template.isMoreSpecific(o.template) {
			return other
		}
		if hasEscapedSlash && other.template.matches(decodedFirst) {
			return other
		}
	}

	return nil
}

// hasDotSegment reports whether some server would find . or .. as a segment of an unescaped path.
// Windows also splits at a backslash, and servlet containers drop what follows a semicolon.
func hasDotSegment(path string) bool {
	isSeparator := func(r rune) bool { return r == '/' || r == '\\' }

	for text := range strings.FieldsFuncSeq(path, isSeparator) {
		name, _, _ := strings.Cut(text, ";")
		if name == "." || name == ".." {
			return true
		}
	}

	return false
}

// unescape decodes the percent escapes in text. If one is malformed, it returns text as it is.
func unescape(text string) string {
	decoded, err := url.PathUnescape(text)
	if err != nil {
		return text
	}

	return decoded
}

// escape escapes every character that has a meaning in any part of a URL.
func escape(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
