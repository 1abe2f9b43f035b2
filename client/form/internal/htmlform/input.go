package htmlform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	jsondoc "github.com/didwba/didwba/internal/document"
)

// Values are the members of the caller's input.
type Values map[string]json.RawMessage

// ReadValues reads one JSON object. Its errors quote nothing, since a secret may
// stand anywhere in input that is wrong.
func ReadValues(text []byte) (Values, error) {
	var members jsondoc.Object
	if !utf8.Valid(text) {
		return nil, refuse(BadInput, "the input is not UTF-8")
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &members)); bad {
		return nil, refuse(BadInput, "the input is not JSON: see line %d", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
	}
	if members == nil {
		return nil, refuse(BadInput, "the input must be one JSON object, keyed by field name")
	}
	values := Values{}
	for i, m := range members {
		if values[m.Name] != nil {
			return nil, refuse(BadInput, "member %d of the input repeats a name: give the values of one name as a list", i+1)
		}
		values[m.Name] = m.Value
	}
	return values, nil
}

// An answer is the state of a field.
type answer struct {
	text   string
	ticked bool
	chosen map[*Option]bool
}

// ByKey groups the fields that share a member of the input, in order.
func (f *Form) ByKey() (groups [][]*Field) {
	place := map[string]int{}
	for _, field := range f.Fields {
		i, seen := place[field.Key()]
		if !seen {
			i, place[field.Key()], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], field)
	}
	return groups
}

// answers needs a value for every field, by its name or else its id.
func (o *Operation) answers(values Values) (map[*Field]answer, error) {
	answers, used := map[*Field]answer{}, map[string]bool{}
	var keys, missing []string
	for _, group := range o.ByKey() {
		key := group[0].Key()
		keys = append(keys, fmt.Sprintf("%q", shown(key)))
		stated, err := spread(group, values[key])
		used[key] = true
		for i := 0; err == nil && i < len(group); i++ {
			field := group[i]
			if stated[i] == nil {
				stated[i], used[field.ID] = values[field.ID], true
			}
			if stated[i] == nil {
				missing = append(missing, keys[len(keys)-1])
				continue
			}
			answers[field], err = field.read(stated[i], !o.NoValidate)
		}
		if err != nil {
			return nil, refuse(BadInput, "the field %q %v", shown(key), err)
		}
	}
	for _, control := range o.controls {
		if name := control.attr("name"); values[name] != nil && !used[name] {
			return nil, refuse(BadInput, "the field %q is hidden, read-only, disabled or a button, so the input cannot set it", shown(name))
		}
	}
	if missing != nil {
		return nil, refuse(BadInput, `the input lacks %s: state every field, with "", false, [] or null for an empty one`, listed(slices.Compact(missing)))
	}
	for key := range values {
		if !used[key] {
			return nil, refuse(BadInput, "the input has a member that is no field of the form, whose fields are: %s", listed(keys))
		}
	}
	return answers, nil
}

func listed(names []string) string {
	if len(names) > 30 {
		names = append(names[:30:30], "…")
	} else if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// spread divides a member among the fields that share its name: a list has a
// value for each, or names the boxes to tick.
func spread(group []*Field, raw json.RawMessage) ([]json.RawMessage, error) {
	each := make([]json.RawMessage, len(group))
	boxes := !slices.ContainsFunc(group, func(f *Field) bool { return f.Kind != Checkbox })
	list, isList := asList(raw)
	switch {
	case raw == nil:
		return each, nil
	case boxes && isList && !slices.ContainsFunc(list, isBool):
		var options []*Option
		for _, box := range group {
			options = append(options, &Option{ID: box.ID, Label: box.Label, value: box.ticked})
		}
		chosen, err := choose(options, list)
		for i, option := range options {
			each[i] = fmt.Append(nil, chosen[option])
		}
		return each, err
	case len(group) == 1:
		return []json.RawMessage{raw}, nil
	case len(list) == len(group):
		return list, nil
	case boxes:
		return nil, errors.New("takes a list of the boxes to tick")
	}
	return nil, fmt.Errorf("occurs %d times, and takes a list of as many values", len(group))
}

func asList(raw json.RawMessage) (list []json.RawMessage, ok bool) {
	err := json.Unmarshal(raw, &list)
	return list, err == nil && list != nil
}

func isBool(raw json.RawMessage) bool { return string(raw) == "true" || string(raw) == "false" }

// asText takes a number as it was written.
func asText(raw json.RawMessage) (text string, ok bool) {
	if numberSyntax.Match(raw) {
		return string(raw), true
	}
	ok = raw[0] == '"' && json.Unmarshal(raw, &text) == nil
	return text, ok
}

func (f *Field) read(raw json.RawMessage, validate bool) (a answer, err error) {
	var filled bool
	switch f.Kind {
	case Checkbox:
		if !isBool(raw) {
			return a, errors.New("takes true or false")
		}
		a.ticked = string(raw) == "true"
		filled = a.ticked
	case Radio, SelectOne, SelectMultiple:
		list, isList := asList(raw)
		if isList != (f.Kind == SelectMultiple) {
			return a, errors.New(map[bool]string{true: "takes one option, or null", false: "takes a list of options"}[isList])
		}
		if !isList && string(raw) != "null" {
			list = []json.RawMessage{raw}
		}
		a.chosen, err = choose(f.Options, list)
		for option := range a.chosen {
			filled = !option.Placeholder
		}
	default:
		text, ok := asText(raw)
		if !ok {
			return a, errors.New("takes a string")
		}
		a.text, err = f.enter(text)
		if filled = a.text != ""; err == nil && filled && validate {
			err = f.check(a.text)
		}
	}
	if err == nil && validate && f.Required && !filled {
		err = errors.New("is required")
	}
	return a, err
}

// choose finds options by id, value or label. It never guesses between two.
func choose(options []*Option, names []json.RawMessage) (map[*Option]bool, error) {
	named, byID := map[string][]*Option{}, map[string]*Option{}
	for _, o := range options {
		if o.Disabled {
			continue
		}
		if byID[o.ID], named[o.value] = o, append(named[o.value], o); o.Label != o.value && o.Label != "" {
			named[o.Label] = append(named[o.Label], o)
		}
	}
	chosen := map[*Option]bool{}
	for _, raw := range names {
		name, ok := asText(raw)
		matches := named[name]
		if o := byID[name]; o != nil {
			matches = []*Option{o}
		}
		if !ok || len(matches) == 0 {
			return nil, errors.New("has no such option that can be chosen: give its label, value or id")
		}
		if slices.ContainsFunc(matches, func(o *Option) bool { return o.value != matches[0].value }) {
			return nil, errors.New("has several options with that label or value: give the option's id")
		}
		free := slices.IndexFunc(matches, func(o *Option) bool { return !chosen[o] })
		if free < 0 {
			return nil, errors.New("is given an option twice")
		}
		chosen[matches[free]] = true
	}
	return chosen, nil
}
