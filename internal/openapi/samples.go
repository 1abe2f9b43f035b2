package openapi

import (
	"encoding/json"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// ordinaryValue stands for all the values of a placeholder that no rule names.
const ordinaryValue = "~any~"

// A Sample is one of the paths that an operation's template can make.
type Sample struct {
	// Target is the escaped path below the server, with the query that the file fixes.
	Target string

	operation *Operation
	// segments are unescaped.
	segments []string
}

// Samples returns a path for each way in which rules about path prefixes can treat the operation.
//
// nextSegments describes the rules: given the unescaped start of a path, it returns the segments that the rules
// name next. Some samples may not be [Sample.Possible].
func (o *Operation) Samples(nextSegments func(parent string) []string) iter.Seq[Sample] {
	allowed := make([][]string, len(o.template.segments))
	for i, current := range o.template.segments {
		allowed[i] = o.allowedTexts(current)
	}

	return func(yield func(Sample) bool) {
		search := sampler{operation: o, allowed: allowed, nextSegments: nextSegments, yield: yield}
		search.extend(make([]string, 0, len(allowed)), "", "")
	}
}

// A sampler walks through the samples of an operation, one segment at a time.
type sampler struct {
	operation *Operation
	// allowed has the result of [Operation.allowedTexts] for each segment of the template.
	allowed      [][]string
	nextSegments func(parent string) []string
	yield        func(Sample) bool
}

// extend yields each sample that starts with segments. parent is their path, and escapedParent the same escaped.
// It returns false once the caller wants no more.
func (s *sampler) extend(segments []string, parent, escapedParent string) bool {
	depth := len(segments)
	if depth == len(s.allowed) {
		return s.yield(s.operation.newSample(escapedParent, segments))
	}

	texts := distinctTexts(s.operation.template.segments[depth], s.allowed[depth], s.nextSegments(parent))
	for _, text := range texts {
		wantsMore := s.extend(append(segments, text), parent+"/"+text, escapedParent+"/"+escapeSegment(text))
		if !wantsMore {
			return false
		}
	}

	return true
}

// escapeSegment escapes text for a path. It leaves characters such as : and @ alone, as clients do in a fixed path.
func escapeSegment(text string) string {
	address := url.URL{Path: "/" + text}

	return strings.TrimPrefix(address.EscapedPath(), "/")
}

func (o *Operation) newSample(escapedPath string, segments []string) Sample {
	target := escapedPath
	if o.template.query != "" {
		target += "?" + o.template.query
	}

	return Sample{Target: target, operation: o, segments: slices.Clone(segments)}
}

// enumJSON has the keywords by which a schema lists all its values.
type enumJSON struct {
	Enum  []json.RawMessage
	Const json.RawMessage
}

// allowedTexts returns every unescaped text that a segment can have, or nil if the file does not list them.
func (o *Operation) allowedTexts(current segment) []string {
	if current.isFixed() {
		return []string{unescape(current.prefix())}
	}
	if len(current.names) > 1 {
		return nil
	}

	schema := document.Lenient[enumJSON](o.pathSchema(current.names[0]))
	values := schema.Enum
	if schema.Const != nil {
		values = []json.RawMessage{schema.Const}
	}

	var texts []string
	for _, value := range values {
		texts = append(texts, current.withValue(plainText(value)))
	}

	return texts
}

// distinctTexts returns the texts of a segment that rules could tell apart, given the texts that the rules name.
func distinctTexts(current segment, allowed, named []string) []string {
	if allowed != nil && named == nil {
		return allowed[:1] // No rule tells them apart, so one stands for all.
	}
	if allowed != nil {
		return allowed
	}

	texts := []string{current.withValue(ordinaryValue)}
	for _, name := range named {
		texts = append(texts, current.withValue(current.valueIn(name)))
	}

	return texts
}

// withValue returns the unescaped text of a segment that has a value between its prefix and its suffix.
func (s segment) withValue(value string) string {
	return unescape(s.prefix()) + value + unescape(s.suffix())
}

// valueIn undoes [segment.withValue], as far as text has the segment's prefix and suffix.
func (s segment) valueIn(text string) string {
	text = strings.TrimPrefix(text, unescape(s.prefix()))

	return strings.TrimSuffix(text, unescape(s.suffix()))
}

// pathSchema returns the schema of the placeholder with the given name, or nil.
func (o *Operation) pathSchema(name string) json.RawMessage {
	for _, declared := range o.parameters {
		if declared.In == inPath && declared.Name == name {
			return document.Lenient[inputSchema](o.Input).Properties.Get(declared.argument)
		}
	}

	return nil
}

// Possible reports whether arguments can make the sample: its values fit their schemas, and its path is not
// that of another operation.
func (s Sample) Possible() bool {
	hasNamedValue := false

	for i, current := range s.operation.template.segments {
		if current.isFixed() {
			continue
		}

		value := current.valueIn(s.segments[i])
		if value == ordinaryValue {
			continue
		}
		hasNamedValue = true

		if len(current.names) == 1 && !fitsSchema(s.operation.pathSchema(current.names[0]), value) {
			return false
		}
	}

	if !hasNamedValue {
		return true
	}

	path, _, _ := strings.Cut(s.Target, "?")

	return s.operation.otherOperationAt(path) == nil
}

// fitsSchema reports whether a path's text fits a schema, as a string or as the number or the like that it spells.
func fitsSchema(schema json.RawMessage, text string) bool {
	const name = "value"

	if schema == nil {
		return true
	}

	input := newInputSchema()
	input.add(name, schema, true)

	validator, err := document.CompileSchema(marshal(input))
	if err != nil {
		return true // A schema that does not compile rules out no value, so the sample must be considered.
	}

	asString := map[string]json.RawMessage{name: document.Quote(text)}
	asJSON := map[string]json.RawMessage{name: json.RawMessage(text)}

	return validator.Check(asString) == nil || validator.Check(asJSON) == nil
}

// NamesItem reports whether the first count segments of the path end in a placeholder for one item of a
// collection, as those of /pets/{id} do. A placeholder in the first segment has no collection before it.
func (o *Operation) NamesItem(count int) bool {
	if count <= 1 || count > len(o.template.segments) {
		return false
	}

	return !o.template.segments[count-1].isFixed()
}

// Matches reports whether the operation's template can make an unescaped path.
func (o *Operation) Matches(path string) bool {
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")

	return o.template.matches(segments)
}
