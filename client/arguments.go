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

// ParseArguments reads words such as city=Oslo, and converts each value by the input schema.
// A name that is repeated makes a list, and the value of name:=JSON is taken as it is.
func (a *Action) ParseArguments(words []string) (Arguments, error) {
	parameters := a.Parameters()

	arguments := Arguments{}
	for _, word := range words {
		if err := arguments.addWord(word, parameters); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrArguments, err)
		}
	}

	return arguments, nil
}

// addWord adds the argument of one name=value or name:=JSON.
func (a Arguments) addWord(word string, parameters []Parameter) error {
	name, text, hasValue := strings.Cut(word, "=")
	name, isJSON := strings.CutSuffix(strings.TrimSpace(name), ":")
	if !hasValue || name == "" {
		return fmt.Errorf("want name=value, not %.60q", word)
	}

	value := json.RawMessage(strings.TrimSpace(text))
	if isJSON && !json.Valid(value) {
		return fmt.Errorf("%s:= must be followed by JSON", name)
	}

	parameter := parameterNamed(parameters, name)
	isListItem := !isJSON && parameter.takesList() && !isJSONList(value)
	if a[name] != nil && !isListItem {
		return fmt.Errorf("%s is given twice", name)
	}

	if !isJSON {
		types := parameter.Types
		if isListItem {
			types = parameter.items.types()
		}

		value = convert(text, types)
		if value == nil {
			return fmt.Errorf("%s must be of type %s", name, strings.Join(types, " or "))
		}
	}

	if err := document.CheckJSON(value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}

	if isListItem {
		items := append(document.Lenient[[]json.RawMessage](a[name]), value)
		value, _ = json.Marshal(items) // Each item is valid JSON.
	}
	a[name] = value

	return nil
}

// parameterNamed returns the zero Parameter, which takes any value, for an unknown name.
func parameterNamed(parameters []Parameter, name string) Parameter {
	for _, parameter := range parameters {
		if parameter.Name == name {
			return parameter
		}
	}

	return Parameter{}
}

// takesList reports whether a plain word for the parameter is one item of a list.
func (p Parameter) takesList() bool {
	return slices.Contains(p.Types, "array") && !slices.Contains(p.Types, "string")
}

func isJSONList(value json.RawMessage) bool {
	return json.Valid(value) && typeOf(value) == "array"
}

// convert returns text as JSON of one of the types, or nil if it is of none. Text that may be a
// string stays one, so that a postcode keeps its zeros.
func convert(text string, types []string) json.RawMessage {
	if slices.Contains(types, "string") || !slices.ContainsFunc(types, needsConversion) {
		return document.Quote(text)
	}

	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}

	value := json.RawMessage(strings.TrimPrefix(text, "+"))
	if !json.Valid(value) {
		return nil
	}

	valueType := typeOf(value)
	mayBeInteger := valueType == "number" && slices.Contains(types, "integer")
	if !slices.Contains(types, valueType) && !mayBeInteger {
		return nil
	}

	return value
}

func needsConversion(schemaType string) bool {
	switch schemaType {
	case "integer", "number", "boolean", "object", "array":
		return true
	default:
		return false
	}
}

// checkArguments checks arguments against the input schema.
func (a *Action) checkArguments(arguments Arguments) error {
	var missing []string
	for _, parameter := range a.Parameters() {
		if parameter.Required && arguments[parameter.Name] == nil {
			missing = append(missing, parameter.Name)
		}
	}
	if missing != nil {
		return fmt.Errorf("%w: missing %s", ErrArguments, strings.Join(missing, ", "))
	}

	// The validator checks every part that compiles. [Action.CheckSchema] names any other part.
	validator, _ := document.CompileSchema(a.InputSchema)
	if err := validator.Check(arguments); err != nil {
		return fmt.Errorf("%w: %w", ErrArguments, err)
	}

	return nil
}
