package did

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/gowebpki/jcs"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxDepth = 32

// An object is a JSON object with its values as they were received. Documents are not decoded into
// structs, because encoding/json would match "ID" to "id", and so read a document differently from every
// other verifier.
type object map[string]json.RawMessage

// has reports whether a member is present and not null.
func (o object) has(name string) bool {
	return o[name] != nil && string(o[name]) != "null"
}

// str returns a member that is a string, or "".
func (o object) str(name string) string {
	return asString(o[name])
}

// asObject decodes an object, and returns nil for any other value.
func asObject(value json.RawMessage) object {
	// Strings are common here, and it is slow to let Unmarshal refuse them.
	if bytes.HasPrefix(value, []byte(`"`)) {
		return nil
	}

	var members object
	if err := json.Unmarshal(value, &members); err != nil {
		return nil
	}

	return members
}

// asString decodes a string, and returns "" for any other value. The value must be valid JSON, or nil.
func asString(value json.RawMessage) string {
	// Most strings have nothing to decode.
	quoted := len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"'
	if quoted && bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value) {
		return string(value[1 : len(value)-1])
	}

	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		return ""
	}

	return text
}

// asList reads a lone value as a list of one, as JSON-LD does.
func asList(value json.RawMessage) []json.RawMessage {
	if value == nil {
		return nil
	}

	var list []json.RawMessage
	if err := json.Unmarshal(value, &list); err != nil {
		return []json.RawMessage{value}
	}

	return list
}

// asStrings returns the entries of [asList] that are strings, and not empty.
func asStrings(value json.RawMessage) []string {
	var texts []string

	for _, entry := range asList(value) {
		text := asString(entry)
		if text != "" {
			texts = append(texts, text)
		}
	}

	return texts
}

// canonical returns a value as JSON in the canonical form of RFC 8785.
func canonical(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}

	return jcs.Transform(text)
}

// sameJSON reports whether two values have the same bytes, or the same canonical form.
func sameJSON(first, second json.RawMessage) bool {
	if bytes.Equal(first, second) {
		return true
	}

	canonicalFirst, err := canonical(first)
	if err != nil {
		return false
	}

	canonicalSecond, err := canonical(second)
	if err != nil {
		return false
	}

	return bytes.Equal(canonicalFirst, canonicalSecond)
}

// decodeText returns a copy of data without its byte order mark. Text marked as UTF-16 becomes UTF-8.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)

	return text, err
}

// decodeStrict reads a JSON object, and refuses one that two parsers could read differently. If the only
// fault is in the structure, it returns the object with the error, so that a report can name the DID.
func decodeStrict(text []byte) (object, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the text is not UTF-8")
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		return nil, errors.New("it is HTML or XML, not JSON")
	}

	var root object
	err := json.Unmarshal(text, &root)

	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("bad JSON on line %d: %w", line, err)
	}
	if err != nil || root == nil {
		return nil, errors.New("it is JSON, but not an object")
	}

	return root, checkStructure(text)
}

// checkStructure refuses deep nesting and repeated member names. The text must be valid JSON, in which a
// colon outside a string always follows a member's name.
func checkStructure(text []byte) error {
	type member struct {
		objectOffset int
		name         string
	}
	seen := map[member]bool{}

	var openOffsets []int // of each object and array that has not been closed yet
	var lastString []byte

	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			lastString = leadingString(text[i:])
			i += len(lastString) - 1

		case '{', '[':
			openOffsets = append(openOffsets, i)
			if len(openOffsets) > maxDepth {
				return fmt.Errorf("it is nested deeper than %d levels", maxDepth)
			}

		case '}', ']':
			openOffsets = openOffsets[:len(openOffsets)-1]

		case ':':
			current := member{objectOffset: openOffsets[len(openOffsets)-1], name: asString(lastString)}
			if seen[current] {
				return fmt.Errorf("member %.80q appears twice in one object", current.name)
			}
			seen[current] = true
		}
	}

	return nil
}

// leadingString returns the valid JSON string that text starts with, including its quotes.
func leadingString(text []byte) []byte {
	end := 1
	for text[end] != '"' {
		if text[end] == '\\' {
			end++ // the next byte is escaped
		}
		end++
	}

	return text[:end+1]
}
