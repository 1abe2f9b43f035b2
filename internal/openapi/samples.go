package openapi

import (
	"encoding/json"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// ordinaryValue stands for all the values of a placeholder that nobody has named.
const ordinaryValue = "~any~"

// A Sample is one of the paths that an operation's template can make.
type Sample struct {
	// Target is the escaped path below the server, with the query that the file fixes.
	Target string

	operation *Operation
	// segments are unescaped.
	segments []string
}

// Samples returns a path for each way in which rules about path prefixes can treat the
// operation. named is given the unescaped start of a path, and returns the segments that
// the rules name next. Some samples may not be [Sample.Possible].
func (o *Operation) Samples(named func(parent string) []string) iter.Seq[Sample] {
	choices := make([][]string, len(o.template.segments))
	for i, segment := range o.template.segments {
		choices[i] = o.choices(segment)
	}

	var extend func(segments []string, parent, escaped string, yield func(Sample) bool) bool
	extend = func(segments []string, parent, escaped string, yield func(Sample) bool) bool {
		i := len(segments)
		if i == len(choices) {
			return yield(o.sample(escaped, segments))
		}

		for _, next := range candidates(o.template.segments[i], choices[i], named(parent)) {
			if !extend(append(segments, next), parent+"/"+next, escaped+"/"+escapeSegment(next), yield) {
				return false
			}
		}
		return true
	}

	return func(yield func(Sample) bool) { extend(make([]string, 0, len(choices)), "", "", yield) }
}

// escapeSegment leaves the likes of : and @ as they are, as a client does with a file's own text.
func escapeSegment(text string) string { return (&url.URL{Path: "/" + text}).EscapedPath()[1:] }

func (o *Operation) sample(path string, segments []string) Sample {
	if o.template.query != "" {
		path += "?" + o.template.query
	}

	return Sample{Target: path, operation: o, segments: slices.Clone(segments)}
}

// choices returns all that a segment can be, or nil if its placeholder takes other values too.
func (o *Operation) choices(segment []string) []string {
	if len(segment) == 1 {
		return []string{unescape(segment[0])}
	}
	if len(segment) > 3 {
		return nil
	}

	schema := document.Lenient[struct {
		Enum  []json.RawMessage
		Const json.RawMessage
	}](o.pathSchema(segment[1]))
	if schema.Const != nil {
		schema.Enum = []json.RawMessage{schema.Const}
	}

	var choices []string
	for _, value := range schema.Enum {
		choices = append(choices, withValue(segment, plain(value)))
	}
	return choices
}

// candidates returns the texts of a segment that rules which name some could tell apart.
func candidates(segment, choices, named []string) []string {
	if choices != nil && named == nil {
		return choices[:1]
	}
	if choices != nil {
		return choices
	}

	texts := []string{withValue(segment, ordinaryValue)}
	for _, name := range named {
		texts = append(texts, withValue(segment, valueIn(segment, name)))
	}
	return texts
}

// withValue puts a value between the fixed start and end of a segment that has a placeholder.
func withValue(segment []string, value string) string {
	return unescape(segment[0]) + value + unescape(segment[len(segment)-1])
}

// valueIn undoes [withValue], as far as the text has that start and end.
func valueIn(segment []string, text string) string {
	text = strings.TrimPrefix(text, unescape(segment[0]))
	return strings.TrimSuffix(text, unescape(segment[len(segment)-1]))
}

func (o *Operation) pathSchema(name string) json.RawMessage {
	for _, p := range o.parameters {
		if p.In == inPath && p.Name == name {
			return document.Lenient[inputJSON](o.Input).Properties.Get(p.argument)
		}
	}

	return nil
}

// Possible reports whether arguments can make the sample: its values fit their schemas,
// and its path is not that of another operation.
func (s Sample) Possible() bool {
	ordinary := true
	for i, segment := range s.operation.template.segments {
		if len(segment) == 1 {
			continue
		}

		value := valueIn(segment, s.segments[i])
		if value == ordinaryValue {
			continue
		}
		if len(segment) == 3 && !fits(s.operation.pathSchema(segment[1]), value) {
			return false
		}
		ordinary = false
	}

	path, _, _ := strings.Cut(s.Target, "?")
	return ordinary || s.operation.rival(path) == nil
}

// fits tries a path's text as a string, and as the number or the like that it spells.
func fits(schema json.RawMessage, text string) bool {
	if schema == nil {
		return true
	}

	in := inputJSON{Type: "object", Others: json.RawMessage("false")}
	in.add("value", schema, true)
	whole, _ := json.Marshal(in) // its parts are JSON

	validator, err := document.CompileSchema(whole)
	if err != nil {
		return true // A schema that does not compile rules out no value, so the sample must be considered.
	}

	return validator.Check(map[string]json.RawMessage{"value": document.Quote(text)}) == nil ||
		validator.Check(map[string]json.RawMessage{"value": json.RawMessage(text)}) == nil
}

// NamesItem reports whether the first count segments of the path end in a placeholder for
// one item of a collection, as those of /pets/{id} do. A placeholder at the start is none.
func (o *Operation) NamesItem(count int) bool {
	return count > 1 && count <= len(o.template.segments) && len(o.template.segments[count-1]) > 1
}

// Matches reports whether the operation's template can make an unescaped path.
func (o *Operation) Matches(path string) bool {
	return o.template.matches(strings.Split(strings.TrimPrefix(path, "/"), "/"))
}
