// Package document reads the JSON and YAML that strangers write, within bounds.
// Call [ToJSON] on the text, and [Lenient] on the result.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

const (
	// MaxSize bounds a document, also once its YAML aliases are expanded.
	MaxSize = 8 << 20
	// MaxDepth bounds its nesting.
	MaxDepth = 100
)

// ErrLimit is wrapped by the error for a document that is too large or too deep.
var ErrLimit = errors.New("past a limit")

var errDeep = fmt.Errorf("%w: it is nested deeper than %d levels", ErrLimit, MaxDepth)

// ToJSON returns JSON as it is, and YAML as JSON with its members in order.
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

// CheckDepth refuses JSON that is nested deeper than [MaxDepth].
func CheckDepth(text []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return errDeep
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

// Lenient decodes valid JSON, and leaves out each value of the wrong type.
func Lenient[T any](raw json.RawMessage) (v T) {
	_ = json.Unmarshal(raw, &v) // it goes on past a type error
	return v
}

// A List is lenient, and reads a lone value as a list of one.
type List[T any] []T

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List[T]) UnmarshalJSON(raw []byte) error {
	switch *l = nil; raw[0] {
	case 'n':
	case '[':
		*l = Lenient[[]T](raw)
	default:
		*l = List[T]{Lenient[T](raw)}
	}
	return nil
}

// A Member is a name with its value.
type Member struct {
	Name  string
	Value json.RawMessage
}

// An Object keeps its members in order. Any other JSON value reads as none.
type Object []Member

// Get returns the value of the last member with that name, or nil.
func (o Object) Get(name string) (value json.RawMessage) {
	for _, m := range o {
		if m.Name == name {
			value = m.Value
		}
	}
	return value
}

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Object) UnmarshalJSON(raw []byte) error {
	if *o = nil; raw[0] != '{' {
		return nil
	}
	*o = Object{}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var name json.Token
		if name, err = decoder.Token(); err == nil {
			m := Member{Name: name.(string)}
			err = decoder.Decode(&m.Value)
			*o = append(*o, m)
		}
	}
	return err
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

// Quote returns s as a JSON string.
func Quote(s string) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // no string fails
	return bytes.TrimSpace(text.Bytes())
}
