package htmlform

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"
)

// A Form is what its operations share.
type Form struct {
	ID     string
	Fields []*Field

	doc      *document
	element  *element
	controls []*element
	slots    []slot
	buttons  []*element
	refusal  *Refusal
	oauth    oauthSigns
	// asciiOnly is for a page that names no encoding, where browsers differ on the rest.
	asciiOnly bool
}

// A slot is a control's place in the request.
type slot struct {
	*element
	name   string
	field  *Field  // nil if the user has no say
	option *Option // of a radio button
	value  string  // if there is no field
}

// The kinds of [Field].
const (
	Input          = "input"
	TextArea       = "textarea"
	Checkbox       = "checkbox"
	Radio          = "radio"
	SelectOne      = "select-one"
	SelectMultiple = "select-multiple"
)

// A Field is a control, or a group of radio buttons, that a user could edit.
type Field struct {
	ID, Name, Label, GroupLabel string
	Kind, Type                  string
	Required, Secret            bool
	Constraints
	Options []*Option

	ticked string // a checkbox's value
}

// Key returns the member of the input that states f. A control with no name is
// not sent, but a browser still insists on one that is required.
func (f *Field) Key() string { return cmp.Or(f.Name, f.ID) }

// An Option is one choice of a [Field].
type Option struct {
	ID, Label, GroupLabel string
	Disabled, Placeholder bool

	value string
}

// controlType returns the type of an input or a button, or else the tag's name.
func (e *element) controlType() string {
	t := e.keyword("type")
	switch e.DataAtom {
	case atom.Button:
		if t == "submit" || t == "reset" || t == "button" {
			return t
		} else if e.has("commandfor") || e.has("command") || e.Parent.DataAtom == atom.Select {
			return "button"
		}
		return "submit"
	case atom.Input:
		switch t {
		case "hidden", "search", "tel", "url", "email", "password", "date", "month", "week", "time", "datetime-local",
			"number", "range", "color", "checkbox", "radio", "file", "submit", "image", "reset", "button":
			return t
		}
		return "text"
	}
	return e.Data
}

// isLine reports whether a type is one line that the user types.
func isLine(t string) bool {
	return t == "text" || t == "search" || t == "tel" || t == "url" || t == "email" || t == "password" || t == "number"
}

func (d *document) compileForm(number int, e *element, controls []*element) *Form {
	f := &Form{ID: "form_" + strconv.Itoa(number), doc: d, element: e, controls: controls}
	f.refusal = cmp.Or(handoff(e, controls), f.pickEncoding(), scriptRefusal(e))
	groups := map[string]*Field{}
	for _, control := range controls {
		t, name := control.controlType(), control.attr("name")
		switch {
		case t == "submit" || t == "image":
			f.buttons = append(f.buttons, control)
			f.slots = append(f.slots, slot{element: control, name: name, value: caption(control)})
			continue
		case control.disabled() || t == "reset" || t == "button":
			continue
		}
		f.refusal = cmp.Or(f.refusal, unsupported(control, t), scriptRefusal(control))
		s := slot{element: control, name: name}
		switch {
		case t == "hidden" || control.has("readonly") && (isLine(t) || t == "textarea"):
			s.value = carried(control, t)
			f.oauth.add(name, s.value)
		case name == "" && !control.has("required") || control.isForeignControl():
			continue
		case t == "radio":
			if s.field = groups[name]; s.field == nil || name == "" {
				s.field = f.addField(control, t)
				groups[name] = s.field
			}
			s.option = s.field.addOption(Option{Label: d.labelOf(control, ""), value: control.attrOr("value", "on")})
		default:
			s.field = f.addField(control, t)
		}
		f.slots = append(f.slots, s)
	}
	for _, control := range controls { // one that is disabled still makes its group required
		if group := groups[control.attr("name")]; group != nil && control.controlType() == "radio" && control.has("required") {
			group.Required = true
		}
	}
	return f
}

// caption returns a submit button's value. Browsers send the word that they show.
func caption(button *element) string {
	if button.DataAtom == atom.Input {
		return button.attrOr("value", "Submit")
	}
	return button.attr("value")
}

// carried returns the value of a hidden or read-only control.
func carried(e *element, t string) string {
	switch {
	case t == "textarea":
		return innerText(e.Node)
	case t == "hidden" && e.keyword("name") == "_charset_":
		return "UTF-8"
	case t == "hidden":
		return e.attr("value")
	}
	return sanitize(t, e.has("multiple"), e.attr("value"))
}

func (f *Form) pickEncoding() *Refusal {
	encoding := outputEncoding(f.doc.encoding)
	for _, label := range slices.Backward(tokens(strings.ReplaceAll(f.element.attr("accept-charset"), ",", " "))) {
		encoding = cmp.Or(outputEncoding(label), encoding)
	}
	if f.asciiOnly = encoding == ""; encoding != "" && encoding != "utf-8" {
		return refuse(Unsupported, "the form is sent in %s, and only UTF-8 is supported", encoding)
	}
	return nil
}

func unsupported(e *element, t string) *Refusal {
	var what string
	switch {
	case e.isForeignControl() || e.has("is"):
		what = "gets its value from a plug-in or a custom element"
	case t == "file":
		what = "uploads a file"
	case t == "date" || t == "month" || t == "week" || t == "time" || t == "datetime-local":
		what = "is a date or time control"
	case e.has("pattern") && isLine(t):
		what = "has a pattern"
	case t == "textarea" && e.keyword("wrap") == "hard":
		what = "is a hard-wrapped text area"
	case e.attr("dirname") != "":
		what = "also sends its text's direction"
	case t == "color" && (e.has("alpha") || e.has("colorspace")):
		what = "has a colour space or an alpha channel"
	default:
		return nil
	}
	return refuse(Unsupported, "the field %q %s, which is not supported", shown(e.attr("name")), what)
}

// scriptRefusal refuses an inline handler, but for those that only decorate.
func scriptRefusal(e *element) *Refusal {
	for _, a := range e.Attr {
		switch event, ok := strings.CutPrefix(a.Key, "on"); event {
		case "focus", "blur", "mouseover", "mouseout", "mouseenter", "mouseleave":
		default:
			if ok && strings.Trim(a.Val, spaces) != "" {
				return refuse(ScriptDependent, "a script takes part in the form, through %q", shown(a.Key))
			}
		}
	}
	return nil
}

func (f *Form) addField(e *element, t string) *Field {
	field := &Field{
		ID:   fmt.Sprintf("field_%s_%d", strings.TrimPrefix(f.ID, "form_"), len(f.Fields)+1),
		Name: e.attr("name"), Label: f.doc.labelOf(e, ""), GroupLabel: f.doc.wording(e.legend),
		Kind: Input, Type: t, Required: e.has("required") && t != "range" && t != "color",
		Secret: t == "password" || containsAny(e.keyword("autocomplete"), "password", "one-time-code", "cc-number", "cc-csc"),
	}
	switch t {
	case "checkbox":
		field.Kind, field.ticked = Checkbox, e.attrOr("value", "on")
	case "radio":
		field.Kind, field.Label = Radio, field.GroupLabel
	case "select":
		field.addSelect(e)
	case "textarea":
		field.Kind = TextArea
	}
	field.Label, field.Constraints = cmp.Or(field.Label, shown(field.Name)), constraintsOf(e, t)
	f.Fields = append(f.Fields, field)
	return field
}

func (f *Field) addSelect(e *element) {
	if f.Kind = SelectOne; e.has("multiple") {
		f.Kind = SelectMultiple
	}
	size, _ := count(e.attr("size"))
	for i, o := range e.options {
		text := collapse(innerText(o.Node))
		option := Option{Label: shown(cmp.Or(collapse(o.attr("label")), text)), Disabled: o.has("disabled"), value: o.attrOr("value", text)}
		if group := o.optgroup; group != nil {
			option.GroupLabel, option.Disabled = shown(group.attr("label")), option.Disabled || group.has("disabled")
		}
		option.Placeholder = i == 0 && f.Required && f.Kind == SelectOne && size <= 1 && option.value == "" && o.optgroup == nil
		f.addOption(option)
	}
}

func (f *Field) addOption(o Option) *Option {
	o.ID = "option_" + strconv.Itoa(len(f.Options)+1)
	f.Options = append(f.Options, &o)
	return &o
}
