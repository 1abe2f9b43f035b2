package htmlform

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// An Entry is one name and value of a submission.
type Entry struct {
	Name, Value string
	Hidden      bool
}

// Build returns the entries that a browser would send, in tree order.
func (o *Operation) Build(values Values) ([]Entry, error) {
	if o.Refusal != nil {
		return nil, o.Refusal
	}
	answers, err := o.answers(values)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, s := range o.slots {
		if s.name != "" {
			for _, value := range o.valuesOf(s, answers[s.field]) {
				entries = append(entries, Entry{s.name, value, s.controlType() == "hidden"})
			}
		}
	}
	var oauth oauthSigns
	for _, e := range entries {
		oauth.add(e.Name, e.Value)
		if o.asciiOnly && (!isASCII(e.Name+e.Value) || e.Hidden && lower(e.Name) == "_charset_") {
			return nil, refuse(Unsupported, "the page names no encoding, and the bytes of the field %q depend on one", shown(e.Name))
		}
	}
	target, _ := o.Encode(entries)
	if refusal := oauth.refusal(target); refusal != nil {
		return nil, refusal
	}
	return entries, nil
}

func (o *Operation) valuesOf(s slot, a answer) (values []string) {
	switch {
	case s.field == nil:
		if t := s.controlType(); s.element == o.submitter || t != "submit" && t != "image" {
			return []string{s.value}
		}
	case s.field.Kind == Input || s.field.Kind == TextArea:
		return []string{a.text}
	case a.ticked:
		return []string{s.field.ticked}
	case s.option != nil:
		if a.chosen[s.option] {
			return []string{s.option.value}
		}
	default:
		for _, option := range s.field.Options {
			if a.chosen[option] {
				values = append(values, option.value)
			}
		}
	}
	return values
}

// Encode returns the URL and the body of the request.
func (o *Operation) Encode(entries []Entry) (target weburl.URL, body string) {
	// The URL standard differs from net/url in these two.
	standard := strings.NewReplacer("%2A", "*", "~", "%7E")
	escape := func(s string) string {
		return standard.Replace(url.QueryEscape(strings.ReplaceAll(toLF(s), "\n", "\r\n")))
	}
	pairs := make([]string, len(entries))
	for i, e := range entries {
		pairs[i] = escape(e.Name) + "=" + escape(e.Value)
	}
	if target, body = o.Action, strings.Join(pairs, "&"); o.Method == http.MethodGet {
		target.Query, body = "?"+body, ""
	}
	return target, body
}

// Fingerprint digests all that gives the request its meaning, beside its own
// bytes: the form's controls and their rules, its whole text, and the whole of
// each label, wherever that stands. It is not keyed, so it must not be shown.
func (o *Operation) Fingerprint() []byte {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %t\n", o.ID, o.Label, o.NoValidate)
	var texts []span
	for _, e := range append([]*element{o.element}, o.controls...) {
		t := e.controlType()
		fmt.Fprintf(h, "%q %t %t %q", t, e.disabled(), e == o.submitter, o.doc.labelOf(e, ""))
		for _, a := range e.Attr {
			switch a.Key {
			case "name", "required", "readonly", "multiple", "min", "max", "step", "minlength", "maxlength",
				"aria-label", "aria-description", "placeholder", "title", "alt", "autocomplete":
				fmt.Fprintf(h, " %s=%q", a.Key, a.Val)
			case "value":
				if e.DataAtom == atom.Button || t == "submit" || t == "checkbox" || t == "radio" {
					fmt.Fprintf(h, " value=%q", a.Val)
				}
			}
		}
		var group *element
		for _, option := range e.options {
			if option.optgroup != group {
				if group = option.optgroup; group != nil {
					fmt.Fprintf(h, " group %q %t", group.attr("label"), group.has("disabled"))
				}
			}
			fmt.Fprintf(h, " option %q %q %q %t", option.attr("value"), option.attr("label"), collapse(innerText(option.Node)), option.has("disabled"))
		}
		sources := slices.Concat(o.doc.referenced(e, "aria-labelledby"), o.doc.referenced(e, "aria-describedby"), e.nativeLabels(), []*element{e.legend, e})
		for _, source := range sources {
			if source != nil {
				texts = append(texts, source.text)
			}
		}
		fmt.Fprintln(h)
	}
	// A form that a table cut short holds no text: its own lies between its controls.
	between := o.element.text
	for _, e := range o.controls {
		if !e.has("form") {
			between = span{min(between.from, e.text.from), max(between.to, e.text.to)}
		}
	}
	texts = append(texts, between)
	slices.SortFunc(texts, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to) })
	done := 0
	for _, text := range texts {
		if text.to > done {
			fmt.Fprintf(h, "%q\n", o.doc.words[max(done, text.from):text.to])
			done = text.to
		}
	}
	return h.Sum(nil)
}
