package htmlform

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"golang.org/x/net/html/atom"
)

// Fingerprint returns a hash of all that gives the request its meaning, apart from the request's own bytes:
// the form's controls and their rules, its whole text, and the whole of each label, wherever that stands.
//
// The hash has no key, so it must not be shown. Stored approvals depend on exactly what is hashed.
func (o *Operation) Fingerprint() []byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %t\n", o.ID, o.Label, o.NoValidate)

	texts := []span{o.form.textSpan()}
	elements := append([]*element{o.form.element}, o.form.controls...)

	for _, current := range elements {
		o.writeElement(hash, current)
		texts = append(texts, o.form.doc.describingTexts(current)...)
	}
	o.form.doc.writeTexts(hash, texts)

	return hash.Sum(nil)
}

// writeElement writes one line about the form element or one of its controls.
func (o *Operation) writeElement(w io.Writer, current *element) {
	controlType := current.controlType()
	name := o.form.doc.accessibleName(current, "")
	fmt.Fprintf(w, "%q %t %t %q", controlType, current.disabled(), current == o.submitter, name)

	// The value of any other control is either replaced by the user or is in the request itself.
	valueIsAChoice := current.DataAtom == atom.Button ||
		controlType == "submit" || controlType == "checkbox" || controlType == "radio"

	for _, attribute := range current.Attr {
		if isMeaningfulAttribute(attribute.Key) || (attribute.Key == "value" && valueIsAChoice) {
			fmt.Fprintf(w, " %s=%q", attribute.Key, attribute.Val)
		}
	}

	writeOptions(w, current.options)
	fmt.Fprintln(w)
}

// isMeaningfulAttribute reports whether an attribute names, describes or constrains a control.
func isMeaningfulAttribute(name string) bool {
	switch name {
	case "name", "required", "readonly", "multiple", "min", "max", "step", "minlength", "maxlength",
		"aria-label", "aria-description", "placeholder", "title", "alt", "autocomplete":
		return true
	}

	return false
}

// writeOptions writes the options of a select, and each optgroup before its first option.
func writeOptions(w io.Writer, options []*element) {
	var previousGroup *element

	for _, option := range options {
		group := option.optgroup
		if group != nil && group != previousGroup {
			fmt.Fprintf(w, " group %q %t", group.attr("label"), group.has("disabled"))
		}
		previousGroup = group

		text := collapseSpace(innerText(option.Node))
		fmt.Fprintf(w, " option %q %q %q %t", option.attr("value"), option.attr("label"), text, option.has("disabled"))
	}
}

// describingTexts returns the spans of an element's own text and of all that labels or describes it.
func (d *document) describingTexts(described *element) []span {
	sources := slices.Concat(
		d.referenced(described, "aria-labelledby"),
		d.referenced(described, "aria-describedby"),
		described.labelElements(),
		[]*element{described.legend, described},
	)

	var texts []span
	for _, source := range sources {
		if source != nil {
			texts = append(texts, source.text)
		}
	}

	return texts
}

// textSpan returns the span of the form's text. The parser leaves a form element in a table empty, so the span
// also reaches over the controls that stood between the form's tags.
func (f *form) textSpan() span {
	whole := f.element.text

	for _, control := range f.controls {
		if !control.has("form") {
			whole.from = min(whole.from, control.text.from)
			whole.to = max(whole.to, control.text.to)
		}
	}

	return whole
}

// writeTexts writes the text of the spans in the order of the page. Where spans overlap, the text is written
// once, so the work is never more than the size of the page.
func (d *document) writeTexts(w io.Writer, texts []span) {
	// Of two spans with the same start, the longer comes first.
	slices.SortFunc(texts, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to) })

	written := 0
	for _, text := range texts {
		if text.to > written {
			fmt.Fprintf(w, "%q\n", d.text[max(written, text.from):text.to])
			written = text.to
		}
	}
}
