// Package document reads the JSON and YAML that strangers write, within limits.
//
// Call [ToJSON] on the text, and [Lenient] on the result. For a JSON Schema in a document, [Refs.Schema] inlines
// its references, and [CompileSchema] makes a [Validator] of the result.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

const (
	// MaxSize is the most bytes that a document may have, also once its YAML aliases are expanded.
	MaxSize = 8 << 20
	// MaxDepth is the most levels of objects and lists that a document may have.
	MaxDepth = 100
)

// ErrLimit is wrapped by the error for a document that is too large or too deep.
var ErrLimit = errors.New("past a limit")

var errTooDeep = fmt.Errorf("%w: it is nested deeper than %d levels", ErrLimit, MaxDepth)

// ToJSON checks JSON and returns it as it is. It converts YAML to JSON, and keeps the order of the members.
func ToJSON(text []byte) (json.RawMessage, error) {
	text = bytes.TrimSpace(text)
	if !looksLikeJSON(text) {
		return fromYAML(text)
	}

	if err := CheckDepth(text); err != nil {
		return nil, err
	}

	if err := checkSyntax(text); err != nil {
		return nil, err
	}

	return text, nil
}

// CheckDepth refuses JSON that is nested deeper than [MaxDepth]. It does not check the syntax.
func CheckDepth(text []byte) error {
	depth := 0
	inString := false

	for i := 0; i < len(text); i++ {
		character := text[i]

		switch {
		case character == '\\':
			i++ // Skip the escaped character, which may be a quote.
		case character == '"':
			inString = !inString
		case inString:
			// A bracket in a string is only text.
		case character == '{' || character == '[':
			depth++
			if depth > MaxDepth {
				return errTooDeep
			}
		case character == '}' || character == ']':
			depth--
		}
	}

	return nil
}

// Lenient decodes valid JSON into a T, and leaves out each value of the wrong type.
func Lenient[T any](raw json.RawMessage) T {
	var value T
	_ = json.Unmarshal(raw, &value) // Unmarshal goes on past a value of the wrong type.

	return value
}

// A List is a list that is decoded as by [Lenient], and that takes a lone value for a list of one.
type List[T any] []T

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List[T]) UnmarshalJSON(raw []byte) error {
	switch {
	case string(raw) == "null":
		*l = nil
	case raw[0] == '[':
		*l = Lenient[[]T](raw)
	default:
		*l = List[T]{Lenient[T](raw)}
	}

	return nil
}

// A Member is one name of a JSON object, with its value.
type Member struct {
	Name  string
	Value json.RawMessage
}

// An Object is a JSON object that keeps its members in order. Any other JSON value decodes to a nil Object.
type Object []Member

// Get returns the value of the last member with the given name, or nil.
func (o Object) Get(name string) json.RawMessage {
	var value json.RawMessage

	for _, member := range o {
		if member.Name == name {
			value = member.Value
		}
	}

	return value
}

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Object) UnmarshalJSON(raw []byte) error {
	if raw[0] != '{' {
		*o = nil
		return nil
	}
	*o = Object{}

	decoder := json.NewDecoder(bytes.NewReader(raw))
	if _, err := decoder.Token(); err != nil { // This is the opening brace.
		return err
	}

	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}

		member := Member{Name: name.(string)} // The decoder allows only a string here.
		if err := decoder.Decode(&member.Value); err != nil {
			return err
		}
		*o = append(*o, member)
	}

	return nil
}

// JSON returns the object as JSON text. A nil object is {}.
func (o Object) JSON() json.RawMessage {
	text := []byte{'{'}

	for i, member := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, Quote(member.Name)...)
		text = append(text, ':')
		text = append(text, member.Value...)
	}

	return append(text, '}')
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) {
	return o.JSON(), nil
}

// Quote returns text as a JSON string. Unlike [json.Marshal], it does not escape <, > and &.
func Quote(text string) json.RawMessage {
	var quoted bytes.Buffer

	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Every string can be encoded.

	return bytes.TrimSpace(quoted.Bytes())
}
