package htmlform

import (
	"cmp"
	"fmt"
	"strconv"
)

// The kinds of [Field].
const (
	kindInput          = "input"
	kindTextArea       = "textarea"
	kindCheckbox       = "checkbox"
	kindRadio          = "radio"
	kindSelectOne      = "select-one"
	kindSelectMultiple = "select-multiple"
)

// A Field is a control, or a group of radio buttons, that a user could edit.
type Field struct {
	// ID gives the field's place on the page, as in field_2_1 for the first field of the second form.
	ID string
	// Name is the name under which the value is sent. It may be empty, and several fields may share one.
	Name  string
	Label string
	// GroupLabel is the legend of the fieldset around the control.
	GroupLabel string
	// Kind is input, textarea, checkbox, radio, select-one or select-multiple.
	Kind string
	// Type is the type of an input element, or else the tag's name.
	Type     string
	Required bool
	// Secret is true for a password or the like, which should not be shown as it is typed.
	Secret bool
	Constraints
	Options []*Option

	// checkedValue is what a checkbox sends when it is ticked.
	checkedValue string
}

// An Option is one choice of a [Field].
type Option struct {
	// ID gives the option's place in its field, as in option_1.
	ID    string
	Label string
	// GroupLabel is the label of the optgroup around the option.
	GroupLabel string
	Disabled   bool

	value string
	// placeholder is true for a first option such as "Pick one", which does not satisfy a required select.
	placeholder bool
}

// inputKey returns the name of the member of the user's input that states the field's value.
func (f *Field) inputKey() string {
	return cmp.Or(f.Name, f.ID)
}

// takesText reports whether the user types the field's value, rather than choosing among the page's values.
func (f *Field) takesText() bool {
	return f.Kind == kindInput || f.Kind == kindTextArea
}

// addField makes the field of a control, and adds it to the form.
func (f *form) addField(control *element, controlType string) *Field {
	// A slider and a colour picker always have a value, so HTML ignores "required" on them.
	alwaysHasValue := controlType == "range" || controlType == "color"
	holdsSecret := containsAny(control.keyword("autocomplete"), "password", "one-time-code", "cc-number", "cc-csc")

	field := &Field{
		ID:          fmt.Sprintf("field_%d_%d", f.number, len(f.fields)+1),
		Name:        control.attr("name"),
		Label:       f.doc.accessibleName(control, ""),
		GroupLabel:  f.doc.labelText(control.legend),
		Kind:        kindInput,
		Type:        controlType,
		Required:    control.has("required") && !alwaysHasValue,
		Secret:      controlType == "password" || holdsSecret,
		Constraints: constraintsOf(control, controlType),
	}

	switch controlType {
	case "checkbox":
		field.Kind = kindCheckbox
		field.checkedValue = control.attrOr("value", "on")
	case "radio":
		field.Kind = kindRadio
		field.Label = field.GroupLabel // The button's own label goes to its option.
	case "select":
		field.readSelect(control)
	case "textarea":
		field.Kind = kindTextArea
	}

	if field.Label == "" {
		field.Label = truncate(field.Name)
	}
	f.fields = append(f.fields, field)

	return field
}

// readSelect sets the field's kind and options from a select element.
func (f *Field) readSelect(list *element) {
	f.Kind = kindSelectOne
	if list.has("multiple") {
		f.Kind = kindSelectMultiple
	}

	visibleRows, _ := parseCount(list.attr("size"))
	mayHavePlaceholder := f.Required && f.Kind == kindSelectOne && visibleRows <= 1

	for i, optionElement := range list.options {
		option := newOption(optionElement)
		option.placeholder = mayHavePlaceholder && i == 0 && option.value == "" && optionElement.optgroup == nil
		f.addOption(option)
	}
}

// newOption reads an option element. Its text stands in for an absent label or value.
func newOption(optionElement *element) Option {
	text := collapseSpace(innerText(optionElement.Node))
	label := collapseSpace(optionElement.attr("label"))

	option := Option{
		Label:    truncate(cmp.Or(label, text)),
		Disabled: optionElement.has("disabled"),
		value:    optionElement.attrOr("value", text),
	}

	if group := optionElement.optgroup; group != nil {
		option.GroupLabel = truncate(group.attr("label"))
		option.Disabled = option.Disabled || group.has("disabled")
	}

	return option
}

// addOption gives an option its id, and adds it to the field.
func (f *Field) addOption(option Option) *Option {
	option.ID = "option_" + strconv.Itoa(len(f.Options)+1)
	f.Options = append(f.Options, &option)

	return &option
}
