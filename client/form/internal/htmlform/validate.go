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

// Constraints are those that apply to a field's type. An absent one is nil.
type Constraints struct {
	MinLength, MaxLength *int
	Min, Max, Step       *float64
	Multiple             bool

	stepBase float64
}

const domainLabel = `[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`

// The grammars of the HTML standard.
var (
	numberSyntax = regexp.MustCompile(`^-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?$`)
	countSyntax  = regexp.MustCompile(`^[ \t\n\f\r]*\+?(\d+)`)
	colorSyntax  = regexp.MustCompile(`^#[0-9a-fA-F]{6}$`)
)

// Compiled on first use, since every start of the program would pay for it.
var emailSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^[a-zA-Z0-9.!#$%&'*+/=?^_`{|}~-]+@" + domainLabel + `(?:\.` + domainLabel + `)*$`)
})

func number(text string) *float64 {
	if n, err := strconv.ParseFloat(text, 64); err == nil && numberSyntax.MatchString(text) {
		return &n
	}
	return nil
}

func count(text string) (n int, ok bool) {
	if match := countSyntax.FindStringSubmatch(text); match != nil {
		n, err := strconv.Atoi(match[1])
		return n, err == nil
	}
	return 0, false
}

func constraintsOf(e *element, t string) (c Constraints) {
	switch {
	case t == "number" || t == "range":
		c.Min, c.Max = number(e.attr("min")), number(e.attr("max"))
		for _, base := range []*float64{number(e.attr("value")), c.Min} {
			if base != nil {
				c.stepBase = *base
			}
		}
		if c.Step = number(e.attr("step")); e.keyword("step") != "any" && (c.Step == nil || *c.Step <= 0) {
			c.Step = new(1.0)
		}
		if t == "range" {
			if c.Min == nil {
				c.Min = new(0.0)
			}
			if c.Max == nil {
				c.Max = new(100.0)
			}
			c.Max = new(max(*c.Min, *c.Max))
		}
	case isLine(t) || t == "textarea":
		c.Multiple = t == "email" && e.has("multiple")
		if n, ok := count(e.attr("minlength")); ok {
			c.MinLength = &n
		}
		if n, ok := count(e.attr("maxlength")); ok {
			c.MaxLength = &n
		}
	}
	return c
}

// sanitize is the standard's value sanitization for one line.
func sanitize(t string, multiple bool, value string) string {
	if t == "number" && number(value) == nil {
		return ""
	}
	value = strings.ReplaceAll(strings.ReplaceAll(value, "\r", ""), "\n", "")
	switch {
	case t == "email" && multiple:
		addresses := strings.Split(value, ",")
		for i, address := range addresses {
			addresses[i] = strings.Trim(address, spaces)
		}
		return strings.Join(addresses, ",")
	case t == "email" || t == "url":
		return strings.Trim(value, spaces)
	}
	return value
}

// enter returns what the control holds once text is typed into it. It refuses
// what the control could not hold, whether or not the form is validated.
func (f *Field) enter(text string) (string, error) {
	switch {
	case f.Kind == TextArea:
		return toLF(text), nil
	case strings.ContainsAny(text, "\r\n"):
		return "", errors.New("takes one line")
	case f.Type == "color":
		if !colorSyntax.MatchString(text) {
			return "", errors.New("takes a colour as #rrggbb")
		}
		return lower(text), nil
	case f.Type == "range" || f.Type == "number" && text != "":
		text = strings.Trim(text, spaces)
		n := number(text)
		if n == nil {
			return "", errors.New("takes a number")
		}
		if f.Type == "range" {
			return strconv.FormatFloat(*n+0, 'f', -1, 64), f.checkNumber(*n) // +0 drops the sign of -0
		}
	}
	return sanitize(f.Type, f.Multiple, text), nil
}

// check is constraint validation for a value that is not empty.
func (f *Field) check(value string) error {
	switch length := len(utf16.Encode([]rune(value))); {
	case f.MinLength != nil && length < *f.MinLength:
		return fmt.Errorf("takes at least %d characters", *f.MinLength)
	case f.MaxLength != nil && length > *f.MaxLength:
		return fmt.Errorf("takes at most %d characters", *f.MaxLength)
	}
	switch f.Type {
	case "email":
		addresses := []string{value}
		if f.Multiple {
			addresses = strings.Split(value, ",")
		}
		for _, address := range addresses {
			if !emailSyntax().MatchString(address) {
				return errors.New("takes an e-mail address in ASCII")
			}
		}
	case "url":
		if _, err := weburl.Resolve(weburl.URL{}, value); err != nil {
			return errors.New("takes an absolute URL")
		}
	case "number":
		return f.checkNumber(*number(value))
	}
	return nil
}

func (f *Field) checkNumber(n float64) error {
	switch {
	case f.Min != nil && n < *f.Min:
		return fmt.Errorf("takes at least %v", *f.Min)
	case f.Max != nil && n > *f.Max:
		return fmt.Errorf("takes at most %v", *f.Max)
	case f.Step == nil:
		return nil
	}
	steps := decimal(n)
	if !steps.Quo(steps.Sub(steps, decimal(f.stepBase)), decimal(*f.Step)).IsInt() {
		return fmt.Errorf("goes in steps of %v", *f.Step)
	}
	return nil
}

// decimal returns n as it was written, so that 0.3 is three steps of 0.1.
func decimal(n float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(n, 'e', -1, 64))
	return r
}

func toLF(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}
