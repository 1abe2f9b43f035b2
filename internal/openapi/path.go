package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// A template is a path with {placeholders}.
type template struct {
	// A segment alternates text and names, and starts and ends with text.
	segments [][]string
	query    string // some files fix one in the path
}

func parseTemplate(path string) (t template, _ error) {
	if len(path) > maxURL {
		return t, fmt.Errorf("its path is longer than %d bytes", maxURL)
	}
	path, _, _ = strings.Cut(path, "#") // a way to list one path twice
	path, t.query, _ = strings.Cut(path, "?")
	if strings.ContainsAny(t.query, "{} ") || hasDotSegment(unescape(path)) {
		return t, errors.New("its path has a dot segment, or a query that is not plain")
	}
	for rest := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		var segment []string
		for {
			text, tail, opened := strings.Cut(rest, "{")
			if segment = append(segment, text); !opened {
				break
			}
			name, after, closed := strings.Cut(tail, "}")
			if !closed || name == "" {
				return template{}, errors.New("its path has a { with no name or no }")
			}
			segment, rest = append(segment, name), after
		}
		t.segments = append(t.segments, segment)
	}
	return t, nil
}

func (t template) names() (names []string) {
	for _, segment := range t.segments {
		for i := 1; i < len(segment); i += 2 {
			if !slices.Contains(names, segment[i]) {
				names = append(names, segment[i])
			}
		}
	}
	return names
}

// fill returns the escaped path, given escaped values.
func (t template) fill(values map[string]string) string {
	var path strings.Builder
	for _, segment := range t.segments {
		path.WriteByte('/')
		for i, part := range segment {
			if i%2 == 1 {
				path.WriteString(values[part])
			} else { // the file's own escapes stay as they are
				path.WriteString((&url.URL{Path: "/" + unescape(part), RawPath: "/" + part}).EscapedPath()[1:])
			}
		}
	}
	return path.String()
}

func (t template) matches(segments []string) bool {
	return slices.EqualFunc(t.segments, segments, func(pattern []string, segment string) bool {
		if len(pattern) == 1 {
			return pattern[0] == segment
		}
		rest, ok := strings.CutPrefix(segment, pattern[0])
		for i := 2; ok && i < len(pattern)-1; i += 2 {
			_, rest, ok = strings.Cut(rest, pattern[i])
		}
		last := pattern[len(pattern)-1]
		return ok && len(rest) > len(last) && strings.HasSuffix(rest, last)
	})
}

// beats reports whether a router prefers t, for a path that both match.
func (t template) beats(other template) bool {
	fixed := func(segment []string) (n int) {
		for i := 0; i < len(segment); i += 2 {
			n += len(segment[i])
		}
		return n
	}
	return slices.CompareFunc(t.segments, other.segments, func(a, b []string) int { return fixed(a) - fixed(b) }) > 0
}

// rival returns another operation that a filled path could reach: /pets/mine for
// /pets/{id}, or a longer path on a server that decodes %2F before it routes.
func (o *Operation) rival(path string) *Operation {
	if o.spec == nil || !strings.Contains(o.Path, "{") {
		return nil
	}
	sent, decoded := strings.Split(path[1:], "/"), strings.Split(unescape(path)[1:], "/")
	for i := range sent {
		sent[i] = unescape(sent[i])
	}
	for _, other := range o.spec.Operations {
		if other.Method == o.Method && (other.template.matches(sent) && other.template.beats(o.template) ||
			len(decoded) != len(sent) && other.template.matches(decoded)) {
			return other
		}
	}
	return nil
}

// hasDotSegment also knows the separators of Windows and of servlet containers.
func hasDotSegment(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// escape leaves only what is plain in every part of a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
