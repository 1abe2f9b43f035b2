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
	if json.Unmarshal(raw, &o) != nil {
		return nil
	}
	return o
}

// asString returns "" for any other kind of value.
func asString(raw json.RawMessage) string {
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
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	return o, checkValue(tokens, 1)
}

// checkValue walks one value, refusing deep nesting and repeated names.
func checkValue(tokens *json.Decoder, depth int) error {
	token, err := tokens.Token()
	open, nested := token.(json.Delim)
	if err != nil || !nested {
		return err
	}
	if depth > maxDepth {
		return fmt.Errorf("it is nested deeper than %d levels", maxDepth)
	}
	seen := map[json.Token]bool{}
	for tokens.More() {
		if open == '{' {
			name, err := tokens.Token()
			if err != nil {
				return err
			}
			if seen[name] {
				return fmt.Errorf("member %.80q appears twice in one object", name)
			}
			seen[name] = true
		}
		if err := checkValue(tokens, depth+1); err != nil {
			return err
		}
	}
	_, err = tokens.Token()
	return err
}
