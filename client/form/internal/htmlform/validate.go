package htmlform

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// Constraints are the attributes that limit a field's value, as far as they apply to its type.
// An absent one is nil.
type Constraints struct {
	MinLength *int
	MaxLength *int
	Min       *float64
	Max       *float64
	Step      *float64

	// stepBase is the number from which steps are counted.
	stepBase float64
	// multiple is true for an e-mail field that takes several addresses.
	multiple bool
}

// The grammars of the HTML standard.
var (
	numberSyntax = regexp.MustCompile(`^-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?$`)
	countSyntax  = regexp.MustCompile(`^[ \t\n\f\r]*\+?(\d+)`)
	colorSyntax  = regexp.MustCompile(`^#[0-9a-fA-F]{6}$`)

	// emailSyntax is slow to compile, so that is put off from the program's start until its first use.
	emailSyntax = sync.OnceValue(func() *regexp.Regexp {
		const localPart = "[a-zA-Z0-9.!#$%&'*+/=?^_`{|}~-]+"
		const domainLabel = `[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`

		return regexp.MustCompile(`^` + localPart + `@` + domainLabel + `(?:\.` + domainLabel + `)*$`)
	})
)

// parseNumber returns a floating-point number in HTML's syntax, or nil.
func parseNumber(text string) *float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !numberSyntax.MatchString(text) {
		return nil
	}

	return &number
}

// parseCount reads a non-negative integer as HTML does, which ignores what follows the digits.
func parseCount(text string) (int, bool) {
	match := countSyntax.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}

	count, err := strconv.Atoi(match[1])

	return count, err == nil
}

func constraintsOf(control *element, controlType string) Constraints {
	switch {
	case controlType == "number":
		return numberConstraints(control)
	case controlType == "range":
		return rangeConstraints(control)
	case isTextLine(controlType) || controlType == "textarea":
		return textConstraints(control, controlType)
	}

	return Constraints{}
}

func numberConstraints(control *element) Constraints {
	constraints := Constraints{
		Min:  parseNumber(control.attr("min")),
		Max:  parseNumber(control.attr("max")),
		Step: parseNumber(control.attr("step")),
	}

	hasValidStep := constraints.Step != nil && *constraints.Step > 0
	if !hasValidStep && control.keyword("step") != "any" {
		constraints.Step = new(1.0)
	}

	initial := parseNumber(control.attr("value"))
	if constraints.Min != nil {
		constraints.stepBase = *constraints.Min
	} else if initial != nil {
		constraints.stepBase = *initial
	}

	return constraints
}

// rangeConstraints returns the constraints of a slider, which always has both ends.
func rangeConstraints(control *element) Constraints {
	constraints := numberConstraints(control)

	if constraints.Min == nil {
		constraints.Min = new(0.0)
	}
	if constraints.Max == nil {
		constraints.Max = new(100.0)
	}
	constraints.Max = new(max(*constraints.Min, *constraints.Max))

	return constraints
}

func textConstraints(control *element, controlType string) Constraints {
	constraints := Constraints{multiple: controlType == "email" && control.has("multiple")}

	if length, ok := parseCount(control.attr("minlength")); ok {
		constraints.MinLength = &length
	}
	if length, ok := parseCount(control.attr("maxlength")); ok {
		constraints.MaxLength = &length
	}

	return constraints
}

// sanitize is the HTML standard's value sanitization, for a control that holds one line.
func sanitize(controlType string, multiple bool, value string) string {
	if controlType == "number" && parseNumber(value) == nil {
		return ""
	}

	value = strings.ReplaceAll(value, "\r", "")
	value = strings.ReplaceAll(value, "\n", "")

	switch {
	case controlType == "email" && multiple:
		addresses := strings.Split(value, ",")
		for i, address := range addresses {
			addresses[i] = strings.Trim(address, whiteSpace)
		}

		return strings.Join(addresses, ",")

	case controlType == "email" || controlType == "url":
		return strings.Trim(value, whiteSpace)
	}

	return value
}

// enterText returns what the control holds once text is typed into it. It refuses what the control could not
// hold, whether or not the form is validated.
func (f *Field) enterText(text string) (string, error) {
	if f.Kind == kindTextArea {
		return normalizeNewlines(text), nil
	}
	if strings.ContainsAny(text, "\r\n") {
		return "", errors.New("takes one line")
	}

	switch {
	case f.Type == "color":
		if !colorSyntax.MatchString(text) {
			return "", errors.New("takes a colour as #rrggbb")
		}

		return lowerASCII(text), nil

	case f.Type == "range" || (f.Type == "number" && text != ""):
		return f.enterNumber(strings.Trim(text, whiteSpace))
	}

	return sanitize(f.Type, f.multiple, text), nil
}

// enterNumber is enterText for a number field or a slider.
func (f *Field) enterNumber(text string) (string, error) {
	number := parseNumber(text)
	if number == nil {
		return "", errors.New("takes a number")
	}
	if f.Type == "number" {
		return text, nil
	}

	// A slider cannot be moved to a value against its constraints, and spells its value in its own way.
	if err := f.checkNumber(*number); err != nil {
		return "", err
	}
	if *number == 0 {
		return "0", nil // Never "-0".
	}

	return strconv.FormatFloat(*number, 'f', -1, 64), nil
}

// checkConstraints is the HTML standard's constraint validation, for a value from enterText that is not empty.
func (f *Field) checkConstraints(value string) error {
	length := len(utf16.Encode([]rune(value))) // Browsers count UTF-16 code units.
	if f.MinLength != nil && length < *f.MinLength {
		return fmt.Errorf("takes at least %d characters", *f.MinLength)
	}
	if f.MaxLength != nil && length > *f.MaxLength {
		return fmt.Errorf("takes at most %d characters", *f.MaxLength)
	}

	switch f.Type {
	case "email":
		return f.checkEmail(value)
	case "number":
		return f.checkNumber(*parseNumber(value))
	case "url":
		if _, err := weburl.Parse(value); err != nil {
			return errors.New("takes an absolute URL")
		}
	}

	return nil
}

func (f *Field) checkEmail(value string) error {
	addresses := []string{value}
	if f.multiple {
		addresses = strings.Split(value, ",")
	}

	for _, address := range addresses {
		if !emailSyntax().MatchString(address) {
			return errors.New("takes an e-mail address in ASCII")
		}
	}

	return nil
}

func (f *Field) checkNumber(number float64) error {
	if f.Min != nil && number < *f.Min {
		return fmt.Errorf("takes at least %v", *f.Min)
	}
	if f.Max != nil && number > *f.Max {
		return fmt.Errorf("takes at most %v", *f.Max)
	}
	if f.Step == nil {
		return nil
	}

	distance := new(big.Rat).Sub(exactDecimal(number), exactDecimal(f.stepBase))
	steps := new(big.Rat).Quo(distance, exactDecimal(*f.Step))
	if !steps.IsInt() {
		return fmt.Errorf("goes in steps of %v", *f.Step)
	}

	return nil
}

// exactDecimal returns a number as it was written in decimal, so that 0.3 is exactly three steps of 0.1.
func exactDecimal(number float64) *big.Rat {
	shortest := strconv.FormatFloat(number, 'e', -1, 64)
	exact, _ := new(big.Rat).SetString(shortest) // Every finite number parses.

	return exact
}
