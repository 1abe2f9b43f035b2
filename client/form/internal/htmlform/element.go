package htmlform

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// An element is a node of the page with what the index has learnt about it.
type element struct {
	*html.Node
	ancestors

	// text is where the readable text inside the element lies in [document.text].
	text span
	// offset is where the start tag of a form or a control stood in the source. It is -1 for other elements.
	offset int
	// options are the option elements of a select.
	options []*element
	// labels are the label elements whose attribute "for" names this element.
	labels []*element
	// holdsCaptcha is true for a form that has a CAPTCHA among its descendants.
	holdsCaptcha bool
}

// ancestors are an element's nearest ancestors of the kinds that matter to a form. Each may be nil.
type ancestors struct {
	form       *element
	label      *element
	selectList *element
	optgroup   *element
	// legend is the caption of the nearest fieldset that has one.
	legend *element

	inDisabledFieldset bool
}

func newElement(node *html.Node, around ancestors) *element {
	return &element{Node: node, ancestors: around, offset: -1}
}

// has reports whether the element has an attribute, even an empty one.
func (e *element) has(name string) bool {
	return slices.ContainsFunc(e.Attr, func(attribute html.Attribute) bool { return attribute.Key == name })
}

// attr returns the value of an attribute, or "" if it is absent.
func (e *element) attr(name string) string {
	return e.attrOr(name, "")
}

// attrOr returns the value of an attribute, or fallback if it is absent.
func (e *element) attrOr(name, fallback string) string {
	for _, attribute := range e.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}

	return fallback
}

// keyword returns the value of an attribute that HTML compares without regard to case, in lower case.
func (e *element) keyword(name string) string {
	return lowerASCII(e.attr(name))
}

func (e *element) disabled() bool {
	return e.inDisabledFieldset || e.has("disabled")
}

// isCustomControl reports whether the element is a named object or custom element, whose value a plug-in or a
// script would supply.
func (e *element) isCustomControl() bool {
	isCustomElement := strings.Contains(e.Data, "-")

	return (e.DataAtom == atom.Object || isCustomElement) && e.attr("name") != ""
}

// isControl reports whether a tag is that of a standard form control.
func isControl(tag atom.Atom) bool {
	return tag == atom.Input || tag == atom.Button || tag == atom.Select || tag == atom.Textarea
}

// controlType returns the type of an input or a button as a browser understands it.
// For any other element it returns the tag's name, such as "select".
func (e *element) controlType() string {
	switch e.DataAtom {
	case atom.Button:
		return e.buttonType()
	case atom.Input:
		return e.inputType()
	}

	return e.Data
}

func (e *element) buttonType() string {
	declared := e.keyword("type")
	if declared == "submit" || declared == "reset" || declared == "button" {
		return declared
	}

	// A button with no valid type submits its form, unless it has another job.
	if e.has("commandfor") || e.has("command") || e.Parent.DataAtom == atom.Select {
		return "button"
	}

	return "submit"
}

func (e *element) inputType() string {
	declared := e.keyword("type")

	switch declared {
	case "hidden", "search", "tel", "url", "email", "password", "date", "month", "week", "time", "datetime-local",
		"number", "range", "color", "checkbox", "radio", "file", "submit", "image", "reset", "button":
		return declared
	}

	return "text"
}

// isTextLine reports whether a control type is one line of text that the user types.
func isTextLine(controlType string) bool {
	switch controlType {
	case "text", "search", "tel", "url", "email", "password", "number":
		return true
	}

	return false
}

// isSubmitButton reports whether a control type sends its form when it is pressed.
func isSubmitButton(controlType string) bool {
	return controlType == "submit" || controlType == "image"
}
