package htmlform

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// An Entry is one name and value of a submission.
type Entry struct {
	Name  string
	Value string
	// Hidden is true for the entry of a hidden input.
	Hidden bool
}

// Build returns the entries that a browser would send, in tree order, once a user had entered values.
func (o *Operation) Build(values Values) ([]Entry, error) {
	if o.Refusal != nil {
		return nil, o.Refusal
	}

	states, err := o.fill(values)
	if err != nil {
		return nil, err
	}

	var entries []Entry
	var oauth oauthParameters

	for _, control := range o.form.submittable {
		for _, value := range o.valuesOf(control, states[control.field]) {
			entry := Entry{Name: control.name, Value: value, Hidden: control.element.controlType() == "hidden"}
			if o.form.entryDependsOnEncoding(entry, control) {
				return nil, refuse(Unsupported,
					"the page names no encoding, and the bytes of the field %q depend on one", truncate(entry.Name))
			}

			entries = append(entries, entry)
			oauth.add(entry.Name, entry.Value)
		}
	}

	// The user's values can make an OAuth authorization of a form that looked harmless.
	target, _ := o.Encode(entries)
	if refusal := oauth.refusal(target); refusal != nil {
		return nil, refusal
	}

	return entries, nil
}

// valuesOf returns the values that a control sends when its field is in a state.
func (o *Operation) valuesOf(control submittableControl, state fieldState) []string {
	isOtherButton := isSubmitButton(control.element.controlType()) && control.element != o.submitter

	switch {
	case control.name == "" || isOtherButton:
		return nil
	case control.field == nil:
		return []string{control.fixedValue}
	case control.field.takesText():
		return []string{state.text}
	case state.checked:
		return []string{control.field.checkedValue}
	}

	// Each radio button sends only its own option, so that the entry keeps its place in tree order.
	options := control.field.Options
	if control.radio != nil {
		options = []*Option{control.radio}
	}

	var values []string
	for _, option := range options {
		if state.chosen[option] {
			values = append(values, option.value)
		}
	}

	return values
}

// entryDependsOnEncoding reports whether the bytes of a control's entry would rest on a guess at an encoding.
func (f *form) entryDependsOnEncoding(entry Entry, control submittableControl) bool {
	// Without a known encoding for the form, browsers agree only on ASCII.
	if f.encoding == "" {
		namesEncoding := entry.Hidden && lowerASCII(entry.Name) == charsetField

		return namesEncoding || !isASCII(entry.Name) || !isASCII(entry.Value)
	}

	// The form is sent as UTF-8, so typed text is safe. Text from the page is safe only if it was read right.
	if !f.doc.encoding.mayBeMisread {
		return false
	}
	if !isASCII(entry.Name) {
		return true
	}
	typed := control.field != nil && control.field.takesText()

	return !typed && !isASCII(entry.Value)
}

// Encode returns the URL and the body of the request that sends entries.
func (o *Operation) Encode(entries []Entry) (target weburl.URL, body string) {
	// The URL standard differs from net/url in how it escapes these two characters.
	toStandard := strings.NewReplacer("%2A", "*", "~", "%7E")
	escape := func(text string) string {
		withCRLF := strings.ReplaceAll(normalizeNewlines(text), "\n", "\r\n")

		return toStandard.Replace(url.QueryEscape(withCRLF))
	}

	pairs := make([]string, len(entries))
	for i, entry := range entries {
		pairs[i] = escape(entry.Name) + "=" + escape(entry.Value)
	}
	encoded := strings.Join(pairs, "&")

	if o.Method == http.MethodGet {
		target = o.Action
		target.Query = "?" + encoded

		return target, ""
	}

	return o.Action, encoded
}
