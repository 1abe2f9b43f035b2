package awas

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/awas"
)

// maxFields bounds the fields of an action on a page, and the options of one field.
const maxFields = 500

// addField adds to a page's action what one element within it says of the parameters.
func (e *actionEntry) addField(field element) {
	e.addAttributeParameters(field)

	if field.Data == "option" {
		value, _ := field.lookup("value")
		e.addOption(value)
		return
	}

	isControl := isOneOf(field.Data, "input", "select", "textarea")
	if isControl {
		e.inSelect = false
	}

	// An element counts if AWAS marks it as a parameter, or if a browser would send its value.
	isMarked := field.data("param") != ""
	if !isMarked && (!isControl || !takesValue(field)) {
		return
	}

	parameter := parameterOf(field)
	if parameter.Name == "" {
		return
	}

	if value, ok := field.lookup("value"); ok && inputType(field) == "hidden" {
		parameter.Required = false
		parameter.Default = attributeJSON(value, parameter.Type)
		e.setPreset(parameter.Name, parameter.Default)

		// The value is sent, but it is not offered to the caller unless the page marks it.
		if !isMarked || isCSRFName(parameter.Name) {
			return
		}
	}

	added := e.addParameter(parameter)
	e.inSelect = added && field.Data == "select"
}

// addAttributeParameters reads each attribute data-awas-param-NAME as a parameter with a preset value.
func (e *actionEntry) addAttributeParameters(field element) {
	isNamed := field.has("data-awas-param")

	for _, attribute := range field.Attr {
		name, ok := strings.CutPrefix(attribute.Key, "data-awas-param-")
		if !ok {
			continue
		}

		// Beside data-awas-param, these three describe that parameter.
		if isNamed && isOneOf(name, "type", "required", "default") {
			continue
		}

		value := document.Quote(attribute.Val)
		e.addParameter(awas.Parameter{Name: name, Type: "string", Default: value})
		e.setPreset(name, value)
	}
}

// takesValue reports whether a control is enabled, and is neither a button nor a file.
func takesValue(control element) bool {
	return !control.has("disabled") && !isOneOf(control.get("type"), "submit", "button", "reset", "image", "file")
}

// inputType returns a field's HTML type, or "array" for a choice of several options.
func inputType(field element) string {
	if field.Data == "select" && field.has("multiple") {
		return "array"
	}
	return strings.ToLower(field.get("type"))
}

// parameterOf reads a field's AWAS attributes, and those of HTML where it has none.
func parameterOf(field element) awas.Parameter {
	valueType := jsonType(cmp.Or(field.data("param-type"), inputType(field), "string"))

	required := field.has("required")
	if stated := field.data("param-required"); stated != "" {
		required = isOneOf(stated, "true")
	}

	number := func(attribute string) json.Number {
		return json.Number(attributeJSON(field.get(attribute), "number"))
	}

	return awas.Parameter{
		Name:        cmp.Or(field.data("param"), field.get("name")),
		Type:        valueType,
		Description: cmp.Or(field.get("aria-label"), field.get("placeholder")),
		Required:    required,
		Default:     attributeJSON(field.data("param-default"), valueType),
		Validation: awas.Validation{
			Min:       number("min"),
			Max:       number("max"),
			MinLength: number("minlength"),
			MaxLength: number("maxlength"),
		},
	}
}

// addParameter reports whether it has added the parameter. It adds none twice, and none past the limit.
func (e *actionEntry) addParameter(parameter awas.Parameter) bool {
	if len(e.Parameters) >= maxFields {
		return false
	}
	if slices.ContainsFunc(e.Parameters, func(known awas.Parameter) bool { return known.Name == parameter.Name }) {
		return false
	}

	e.Parameters = append(e.Parameters, parameter)
	return true
}

func (e *actionEntry) setPreset(name string, value json.RawMessage) {
	if len(e.preset) < maxFields && value != nil {
		e.preset[name] = value
	}
}

// addOption adds a choice to the select element that is being read, if there is one.
func (e *actionEntry) addOption(text string) {
	if !e.inSelect {
		return
	}
	parameter := &e.Parameters[len(e.Parameters)-1]

	// A list that is too long is dropped whole, since a shortened one would refuse valid choices.
	if len(parameter.Enum) == maxFields {
		parameter.Enum = nil
		e.inSelect = false
		return
	}

	value := attributeJSON(text, parameter.Type)
	if value != nil {
		parameter.Enum = append(parameter.Enum, value)
	}
}

// requirePresets turns the preset values of a repeated action into required parameters, so that the
// caller has to say which of the repeats is meant. Only a CSRF token stays preset.
func (e *actionEntry) requirePresets() {
	for i, parameter := range e.Parameters {
		if e.preset[parameter.Name] != nil {
			e.Parameters[i].Required = true
			e.Parameters[i].Default = nil
		}
	}

	for _, name := range slices.Sorted(maps.Keys(e.preset)) {
		if !isCSRFName(name) {
			e.addParameter(awas.Parameter{Name: name, Type: "string", Required: true})
			delete(e.preset, name)
		}
	}
}

// attributeJSON returns the text of an attribute as a JSON value of the given type. It returns nil if
// the text is empty, or is not a number where the type needs one.
func attributeJSON(text, valueType string) json.RawMessage {
	if text == "" {
		return nil
	}

	switch valueType {
	case "integer", "number":
		number := document.Lenient[json.Number](json.RawMessage(text))
		if number == "" {
			return nil
		}
		return json.RawMessage(number)

	case "boolean":
		return marshal(isOneOf(text, "true", "1", "on", "yes"))

	default:
		return document.Quote(text)
	}
}
