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

// An object is JSON with its values as received. Documents are not decoded
// into structs, because encoding/json would match "ID" to "id" and so read a
// document differently from every other verifier.
type object map[string]json.RawMessage

// asObject returns nil for any other kind of value.
func asObject(raw json.RawMessage) object {
	var o object
	if bytes.HasPrefix(raw, []byte(`"`)) || json.Unmarshal(raw, &o) != nil { // strings are common, and errors dear
		return nil
	}
	return o
}

// asString takes valid JSON, and returns "" for any other kind of value.
func asString(raw json.RawMessage) string {
	if n := len(raw); n >= 2 && raw[0] == '"' && raw[n-1] == '"' && bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : n-1]) // there is nothing to decode
	}
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return ""
	}
	return s
}

// asList reads a lone value as a list of one, as JSON-LD does.
func asList(raw json.RawMessage) []json.RawMessage {
	var list []json.RawMessage
	if raw != nil && json.Unmarshal(raw, &list) != nil {
		return []json.RawMessage{raw}
	}
	return list
}

func (o object) has(name string) bool {
	return o[name] != nil && string(o[name]) != "null"
}

func (o object) str(name string) string { return asString(o[name]) }

// canonical returns v in the form of RFC 8785.
func canonical(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(text)
}

// decodeText returns a UTF-8 copy of data with no byte order mark.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// decodeStrict refuses JSON that two parsers could read differently.
func decodeStrict(text []byte) (object, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the text is not UTF-8")
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		return nil, errors.New("it is HTML or XML, not JSON")
	}
	var o object
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, &o); errors.As(err, &syntax) {
		return nil, fmt.Errorf("bad JSON on line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	} else if err != nil || o == nil {
		return nil, errors.New("it is JSON, but not an object")
	}
	return o, checkStructure(text)
}

// checkStructure refuses deep nesting and repeated names in valid JSON. There,
// outside strings, a colon follows a member's name and nothing else.
func checkStructure(text []byte) error {
	type member struct {
		object int // where it opens
		name   string
	}
	var open []int
	var lastString []byte
	seen := map[member]bool{}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			lastString = leadingString(text[i:])
			i += len(lastString) - 1
		case '{', '[':
			if open = append(open, i); len(open) > maxDepth {
				return fmt.Errorf("it is nested deeper than %d levels", maxDepth)
			}
		case '}', ']':
			open = open[:len(open)-1]
		case ':':
			m := member{open[len(open)-1], asString(lastString)}
			if seen[m] {
				return fmt.Errorf("member %.80q appears twice in one object", m.name)
			}
			seen[m] = true
		}
	}
	return nil
}

// leadingString returns the string, with its quotes, that valid JSON has at its start.
func leadingString(text []byte) []byte {
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return text[:end+1]
}
