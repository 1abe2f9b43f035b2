package htmlform

import (
	"encoding/json"
	"errors"
	"slices"
)

// A fieldState is what the user has entered in a field. The field's kind decides which member is used.
type fieldState struct {
	text    string
	checked bool
	chosen  map[*Option]bool
}

// filled reports whether the state satisfies a required field.
func (s fieldState) filled() bool {
	for option := range s.chosen {
		if !option.placeholder {
			return true
		}
	}

	return s.checked || s.text != ""
}

// read returns the state that a value of the input gives the field. With validate, it also checks the field's
// constraints. Its error completes a sentence that starts with the field's name.
func (f *Field) read(value json.RawMessage, validate bool) (fieldState, error) {
	state, err := f.enter(value)
	if err != nil {
		return fieldState{}, err
	}
	if !validate {
		return state, nil
	}

	if state.text != "" {
		if err := f.checkConstraints(state.text); err != nil {
			return fieldState{}, err
		}
	}

	if f.Required && !state.filled() {
		return fieldState{}, errors.New("is required")
	}

	return state, nil
}

// enter puts a value into the field. It refuses only what a user could not enter in a browser.
func (f *Field) enter(value json.RawMessage) (fieldState, error) {
	switch f.Kind {
	case kindCheckbox:
		if !isBool(value) {
			return fieldState{}, errors.New("takes true or false")
		}

		return fieldState{checked: string(value) == "true"}, nil

	case kindRadio, kindSelectOne, kindSelectMultiple:
		chosen, err := f.enterChoice(value)

		return fieldState{chosen: chosen}, err
	}

	typed, ok := asText(value)
	if !ok {
		return fieldState{}, errors.New("takes a string")
	}

	text, err := f.enterText(typed)

	return fieldState{text: text}, err
}

// enterChoice returns the options that a value names.
func (f *Field) enterChoice(value json.RawMessage) (map[*Option]bool, error) {
	names, isList := asList(value)
	takesList := f.Kind == kindSelectMultiple

	if isList && !takesList {
		return nil, errors.New("takes one option, or null")
	}
	if !isList && takesList {
		return nil, errors.New("takes a list of options")
	}

	if !isList && string(value) != "null" {
		names = []json.RawMessage{value}
	}

	return chooseOptions(f.Options, names)
}

// chooseOptions finds the option that each name means, by id or else by value or label. It never guesses between
// options that would send different values.
func chooseOptions(options []*Option, names []json.RawMessage) (map[*Option]bool, error) {
	index := indexOptions(options)
	chosen := map[*Option]bool{}

	for _, value := range names {
		name, ok := asText(value)
		matches := index[name]
		if !ok || len(matches) == 0 {
			return nil, errors.New("has no such option that can be chosen: give its label, value or id")
		}

		ambiguous := slices.ContainsFunc(matches, func(match *Option) bool { return match.value != matches[0].value })
		if ambiguous {
			return nil, errors.New("has several options with that label or value: give the option's id")
		}

		// Where several options have the same value, each mention of it takes the next.
		next := slices.IndexFunc(matches, func(match *Option) bool { return !chosen[match] })
		if next < 0 {
			return nil, errors.New("is given an option twice")
		}
		chosen[matches[next]] = true
	}

	return chosen, nil
}

// indexOptions returns the enabled options that each id, value or label can mean. An id means its option alone.
func indexOptions(options []*Option) map[string][]*Option {
	enabled := slices.DeleteFunc(slices.Clone(options), func(option *Option) bool { return option.Disabled })
	index := map[string][]*Option{}

	for _, option := range enabled {
		index[option.value] = append(index[option.value], option)
		if option.Label != option.value && option.Label != "" {
			index[option.Label] = append(index[option.Label], option)
		}
	}

	for _, option := range enabled {
		index[option.ID] = []*Option{option}
	}

	return index
}
