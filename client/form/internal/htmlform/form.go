package htmlform

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// A form is what the operations of one form element share.
type form struct {
	doc     *document
	element *element
	// number is the form's place among the page's forms, from 1.
	number int

	// controls are all the controls that the form owns, in tree order.
	controls []*element
	// submittable are the controls that may add entries to the request.
	submittable []submittableControl
	buttons     []*element
	fields      []*Field
	// radioGroups has the field of each group of radio buttons, by name.
	radioGroups map[string]*Field

	// encoding is the one in which a browser sends the form, or "" if that is not known.
	encoding string
	// oauth records the hidden and read-only parameters that would make the request an OAuth authorization.
	oauth oauthParameters
	// refusal is the first reason why the form cannot be sent with any button, or nil.
	refusal *Refusal
}

// A submittableControl is a control, with the source of the values that it sends.
type submittableControl struct {
	element *element
	name    string
	// field is the field that the user fills in. It is nil if the page fixes the value.
	field *Field
	// radio is the choice that a radio button stands for in its field.
	radio *Option
	// fixedValue is the value of a control that has no field.
	fixedValue string
}

// newForm reads a form element and the controls that it owns.
func newForm(doc *document, number int, formElement *element, controls []*element) *form {
	f := &form{
		doc:         doc,
		element:     formElement,
		number:      number,
		controls:    controls,
		radioGroups: map[string]*Field{},
		encoding:    formEncoding(formElement, doc.encoding),
	}

	f.addRefusal(humanStepRefusal(formElement, controls))
	if f.encoding != "" && f.encoding != utf8Name {
		f.addRefusal(refuse(Unsupported, "the form is sent in %s, and only UTF-8 is supported", f.encoding))
	}
	f.addRefusal(scriptRefusal(formElement))

	for _, control := range controls {
		f.addControl(control)
	}

	// One required radio button makes its whole group required, even if that button is disabled.
	for _, control := range controls {
		group := f.radioGroups[control.attr("name")]
		if group != nil && control.controlType() == "radio" && control.has("required") {
			group.Required = true
		}
	}

	return f
}

// addRefusal keeps a refusal if it is the form's first. The refusal may be nil.
func (f *form) addRefusal(refusal *Refusal) {
	if f.refusal == nil {
		f.refusal = refusal
	}
}

// addControl works out what a control contributes to the request, and whether the user has a say in it.
func (f *form) addControl(control *element) {
	controlType := control.controlType()
	submittable := submittableControl{element: control, name: control.attr("name")}

	if isSubmitButton(controlType) {
		submittable.fixedValue = buttonValue(control)
		f.submittable = append(f.submittable, submittable)
		f.buttons = append(f.buttons, control)

		return
	}
	if control.disabled() || controlType == "reset" || controlType == "button" {
		return
	}

	f.addRefusal(controlRefusal(control, controlType))
	f.addRefusal(scriptRefusal(control))

	readOnly := control.has("readonly") && (isTextLine(controlType) || controlType == "textarea")
	// A control with no name is not sent, but a browser still insists on a value if it is required.
	ignored := submittable.name == "" && !control.has("required")

	switch {
	case controlType == "hidden" || readOnly:
		submittable.fixedValue = fixedValue(control, controlType)
		f.oauth.add(submittable.name, submittable.fixedValue)

	case ignored || control.isCustomControl():
		return

	case controlType == "radio":
		submittable.field = f.radioGroup(control)
		submittable.radio = submittable.field.addOption(Option{
			Label: f.doc.accessibleName(control, ""),
			value: control.attrOr("value", "on"),
		})

	default:
		submittable.field = f.addField(control, controlType)
	}

	f.submittable = append(f.submittable, submittable)
}

// radioGroup returns the field that a radio button belongs to. A button with no name is a group of its own.
func (f *form) radioGroup(button *element) *Field {
	name := button.attr("name")

	group := f.radioGroups[name]
	if group == nil || name == "" {
		group = f.addField(button, "radio")
		f.radioGroups[name] = group
	}

	return group
}

// buttonValue returns the value that a submit button sends. For an input with no value, browsers send the word
// that they show on it.
func buttonValue(button *element) string {
	if button.DataAtom == atom.Input {
		return button.attrOr("value", "Submit")
	}

	return button.attr("value")
}

// fixedValue returns the value that a hidden or read-only control sends.
func fixedValue(control *element, controlType string) string {
	switch {
	case controlType == "textarea":
		return innerText(control.Node)
	case controlType == "hidden" && control.keyword("name") == charsetField:
		return "UTF-8"
	case controlType == "hidden":
		return control.attr("value")
	}

	return sanitize(controlType, control.has("multiple"), control.attr("value"))
}

// charsetField is the name of a hidden control in which a browser sends the name of the form's encoding.
const charsetField = "_charset_"

// controlRefusal returns a refusal if the control's value cannot be worked out as a browser would, or nil.
func controlRefusal(control *element, controlType string) *Refusal {
	var fault string

	switch {
	case control.isCustomControl() || control.has("is"):
		fault = "gets its value from a plug-in or a custom element"
	case controlType == "file":
		fault = "uploads a file"
	case isDateOrTime(controlType):
		fault = "is a date or time control"
	case control.has("pattern") && isTextLine(controlType):
		fault = "has a pattern"
	case controlType == "textarea" && control.keyword("wrap") == "hard":
		fault = "is a hard-wrapped text area"
	case control.attr("dirname") != "":
		fault = "also sends its text's direction"
	case controlType == "color" && (control.has("alpha") || control.has("colorspace")):
		fault = "has a colour space or an alpha channel"
	default:
		return nil
	}

	return refuse(Unsupported, "the field %q %s, which is not supported", truncate(control.attr("name")), fault)
}

func isDateOrTime(controlType string) bool {
	switch controlType {
	case "date", "month", "week", "time", "datetime-local":
		return true
	}

	return false
}

// scriptRefusal returns a refusal if the element has an inline event handler that could change the request, or nil.
func scriptRefusal(checked *element) *Refusal {
	for _, attribute := range checked.Attr {
		event, isHandler := strings.CutPrefix(attribute.Key, "on")
		hasCode := strings.Trim(attribute.Val, whiteSpace) != ""

		if isHandler && hasCode && !isCosmeticEvent(event) {
			return refuse(ScriptDependent, "a script takes part in the form, through %q", truncate(attribute.Key))
		}
	}

	return nil
}

// isCosmeticEvent reports whether pages handle an event only to change how a control looks.
func isCosmeticEvent(event string) bool {
	switch event {
	case "focus", "blur", "mouseover", "mouseout", "mouseenter", "mouseleave":
		return true
	}

	return false
}
