package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// ErrArguments is wrapped by the error for arguments that do not fit an action.
var ErrArguments = errors.New("bad arguments")

// A Parameter is one member of an action's input.
type Parameter struct {
	Name string
	// Types are those of JSON Schema. With none, any is allowed.
	Types       []string
	Required    bool
	Description string
	schema      shape
}

// shape is as much of a schema as it takes to read a typed word.
type shape struct {
	Type                document.List[string]
	Description         string
	Properties          document.Object
	Required            []string
	Items               *shape
	Enum                []json.RawMessage
	AllOf, AnyOf, OneOf []shape
}

func (s shape) types() []string {
	types := slices.Clone(s.Type)
	for _, other := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		types = append(types, other.types()...)
	}
	if len(types) == 0 && len(s.Enum) > 0 {
		types = append(types, typeOf(s.Enum[0]))
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func typeOf(value json.RawMessage) string {
	if kind, ok := map[byte]string{'"': "string", '{': "object", '[': "array", 't': "boolean", 'f': "boolean", 'n': "null"}[value[0]]; ok {
		return kind
	}
	return "number"
}

// Parameters returns the members that the input schema names, in its order.
func (a *Action) Parameters() (parameters []Parameter) {
	root := document.Lenient[shape](a.InputSchema)
	for _, part := range append([]shape{root}, root.AllOf...) {
		for _, m := range part.Properties {
			s := document.Lenient[shape](m.Value)
			parameters = append(parameters, Parameter{m.Name, s.types(), slices.Contains(part.Required, m.Name), s.Description, s})
		}
	}
	return parameters
}

// ParseArguments reads words such as city=Oslo, and converts each by the input
// schema. A name that is repeated makes a list, and name:=JSON is taken as it is.
func (a *Action) ParseArguments(words []string) (Arguments, error) {
	arguments, parameters := Arguments{}, a.Parameters()
	for _, word := range words {
		name, text, ok := strings.Cut(word, "=")
		name, isJSON := strings.CutSuffix(strings.TrimSpace(name), ":")
		if !ok || name == "" {
			return nil, fmt.Errorf("%w: want name=value, not %.60q", ErrArguments, word)
		}
		var p Parameter
		if i := slices.IndexFunc(parameters, func(p Parameter) bool { return p.Name == name }); i >= 0 {
			p = parameters[i]
		}
		value, earlier := json.RawMessage(strings.TrimSpace(text)), arguments[name]
		isList := !isJSON && slices.Contains(p.Types, "array") && !slices.Contains(p.Types, "string") && (!json.Valid(value) || value[0] != '[')
		switch {
		case isJSON && !json.Valid(value):
			return nil, fmt.Errorf("%w: %s:= must be followed by JSON", ErrArguments, name)
		case earlier != nil && !isList:
			return nil, fmt.Errorf("%w: %s is given twice", ErrArguments, name)
		case isList && p.schema.Items != nil:
			p.Types = p.schema.Items.types()
		case isList:
			p.Types = nil
		}
		if !isJSON {
			if value = convert(text, p.Types); value == nil {
				return nil, fmt.Errorf("%w: %s must be of type %s", ErrArguments, name, strings.Join(p.Types, " or "))
			}
		}

		if err := document.CheckJSON(value); err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrArguments, name, err)
		}

		if isList {
			value, _ = json.Marshal(append(document.Lenient[[]json.RawMessage](earlier), value)) // its parts are JSON
		}
		arguments[name] = value
	}
	return arguments, nil
}

// convert returns nil if text is of none of the types. Where it may be a string,
// it is one, so that a postcode keeps its zeros.
func convert(text string, types []string) json.RawMessage {
	known := []string{"integer", "number", "boolean", "object", "array"}
	if slices.Contains(types, "string") || !slices.ContainsFunc(types, func(t string) bool { return slices.Contains(known, t) }) {
		return document.Quote(text)
	}
	if text = strings.TrimSpace(text); strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	value := json.RawMessage(strings.TrimPrefix(text, "+"))
	if !json.Valid(value) {
		return nil
	}
	if kind := typeOf(value); slices.Contains(types, kind) || kind == "number" && slices.Contains(types, "integer") {
		return value
	}
	return nil
}

func (a *Action) check(arguments Arguments) error {
	var missing []string
	for _, p := range a.Parameters() {
		if p.Required && arguments[p.Name] == nil {
			missing = append(missing, p.Name)
		}
	}
	if missing != nil {
		return fmt.Errorf("%w: missing %s", ErrArguments, strings.Join(missing, ", "))
	}
	if err := document.NewValidator(a.InputSchema).Check(arguments); err != nil {
		return fmt.Errorf("%w: %w", ErrArguments, err)
	}
	return nil
}
