package htmlform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	jsondocument "github.com/didwba/didwba/internal/document"
)

// Values are the members of the user's input. Each is keyed by a field's name or id.
type Values map[string]json.RawMessage

// ReadValues reads the user's input, which is one JSON object. Its errors quote nothing, since a secret may
// stand anywhere in input that is wrong.
func ReadValues(text []byte) (Values, error) {
	if !utf8.Valid(text) {
		return nil, refuse(BadInput, "the input is not UTF-8")
	}

	var members jsondocument.Object
	err := json.Unmarshal(text, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:syntax.Offset], []byte("\n"))
		return nil, refuse(BadInput, "the input is not JSON: see line %d", line)
	}
	if members == nil {
		return nil, refuse(BadInput, "the input must be one JSON object, keyed by field name")
	}

	values := Values{}
	for i, member := range members {
		if values[member.Name] != nil {
			return nil, refuse(BadInput,
				"member %d of the input repeats a name: give the values of one name as a list", i+1)
		}
		values[member.Name] = member.Value
	}

	return values, nil
}

// An inputMatcher assigns the members of the user's input to the fields of a form.
type inputMatcher struct {
	values Values
	// validate is true if the fields' constraints are to be checked.
	validate bool

	states map[*Field]fieldState
	// used has the names of the members that some field has looked for.
	used map[string]bool
	// missing has the key of each field that the input has no value for.
	missing []string
}

// fill returns the state that the input gives each field. The input must state every field, and nothing else.
func (o *Operation) fill(values Values) (map[*Field]fieldState, error) {
	matcher := inputMatcher{
		values:   values,
		validate: !o.NoValidate,
		states:   map[*Field]fieldState{},
		used:     map[string]bool{},
	}

	var keys []string
	for _, group := range groupByKey(o.Fields) {
		key := group[0].inputKey()
		keys = append(keys, key)

		if err := matcher.fillGroup(key, group); err != nil {
			return nil, refuse(BadInput, "the field %q %v", truncate(key), err)
		}
	}

	for _, control := range o.form.controls {
		name := control.attr("name")
		if values[name] != nil && !matcher.used[name] {
			return nil, refuse(BadInput,
				"the field %q is hidden, read-only, disabled or a button, so the input cannot set it", truncate(name))
		}
	}

	if len(matcher.missing) > 0 {
		return nil, refuse(BadInput,
			`the input lacks %s: state every field, with "", false, [] or null for an empty one`,
			listKeys(slices.Compact(matcher.missing)))
	}

	// The message does not quote the unknown member, since its name could be a misplaced secret.
	for name := range values {
		if !matcher.used[name] {
			return nil, refuse(BadInput,
				"the input has a member that is no field of the form, whose fields are: %s", listKeys(keys))
		}
	}

	return matcher.states, nil
}

// groupByKey groups the fields that share a member of the input, and keeps their order.
func groupByKey(fields []*Field) [][]*Field {
	var groups [][]*Field
	indexOf := map[string]int{}

	for _, field := range fields {
		index, seen := indexOf[field.inputKey()]
		if !seen {
			index = len(groups)
			indexOf[field.inputKey()] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], field)
	}

	return groups
}

// fillGroup sets the states of the fields that share a key. If the input lacks the key, it looks for each
// field's id. Its error completes a sentence that starts with the field's name.
func (m *inputMatcher) fillGroup(key string, group []*Field) error {
	m.used[key] = true

	valueOfField, err := splitAmong(group, m.values[key])
	if err != nil {
		return err
	}

	for i, field := range group {
		value := valueOfField[i]
		if value == nil {
			value = m.values[field.ID]
			m.used[field.ID] = true
		}
		if value == nil {
			m.missing = append(m.missing, key)
			continue
		}

		state, err := field.read(value, m.validate)
		if err != nil {
			return err
		}
		m.states[field] = state
	}

	return nil
}

// listKeys quotes the keys of fields for a message.
func listKeys(keys []string) string {
	const maxListed = 30

	if len(keys) == 0 {
		return "none"
	}

	var quoted []string
	for _, key := range keys[:min(len(keys), maxListed)] {
		quoted = append(quoted, strconv.Quote(truncate(key)))
	}
	if len(keys) > maxListed {
		quoted = append(quoted, "…")
	}

	return strings.Join(quoted, ", ")
}

// splitAmong divides a member of the input among the fields that share its name. For several fields, the member
// is a list that has a value for each, or that names the checkboxes to tick. A nil member gives each field nil.
func splitAmong(group []*Field, member json.RawMessage) ([]json.RawMessage, error) {
	if member == nil {
		return make([]json.RawMessage, len(group)), nil
	}

	allCheckboxes := !slices.ContainsFunc(group, func(field *Field) bool { return field.Kind != kindCheckbox })
	list, isList := asList(member)

	switch {
	case allCheckboxes && isList && !slices.ContainsFunc(list, isBool):
		return tickNamed(group, list)
	case len(group) == 1:
		return []json.RawMessage{member}, nil
	case len(list) == len(group):
		return list, nil
	case allCheckboxes:
		return nil, errors.New("takes a list of the boxes to tick")
	}

	return nil, fmt.Errorf("occurs %d times, and takes a list of as many values", len(group))
}

// tickNamed returns true for each checkbox that names lists by id, value or label, and false for the others.
func tickNamed(checkboxes []*Field, names []json.RawMessage) ([]json.RawMessage, error) {
	options := make([]*Option, len(checkboxes))
	for i, checkbox := range checkboxes {
		options[i] = &Option{ID: checkbox.ID, Label: checkbox.Label, value: checkbox.checkedValue}
	}

	chosen, err := chooseOptions(options, names)
	if err != nil {
		return nil, err
	}

	ticks := make([]json.RawMessage, len(options))
	for i, option := range options {
		ticks[i] = json.RawMessage(strconv.FormatBool(chosen[option]))
	}

	return ticks, nil
}

func asList(value json.RawMessage) ([]json.RawMessage, bool) {
	var list []json.RawMessage
	err := json.Unmarshal(value, &list)

	return list, err == nil && list != nil
}

func isBool(value json.RawMessage) bool {
	return string(value) == "true" || string(value) == "false"
}

// asText returns a JSON string, or a number exactly as it was written.
func asText(value json.RawMessage) (string, bool) {
	if numberSyntax.Match(value) {
		return string(value), true
	}
	if value[0] != '"' {
		return "", false
	}

	var text string
	err := json.Unmarshal(value, &text)

	return text, err == nil
}
