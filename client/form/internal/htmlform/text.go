package htmlform

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	spaces    = " \t\n\f\r"
	maxShown  = 200 // bytes of a label
	maxLabels = 8   // elements that one is put together from
)

// A span is a part of [document.words].
type span struct{ from, to int }

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\f' || r == '\r' }

func tokens(s string) []string { return strings.FieldsFunc(s, isSpace) }

func collapse(s string) string { return strings.Join(tokens(s), " ") }

func (d *document) addWords(text string) {
	for i := range len(text) {
		if !isSpace(rune(text[i])) {
			d.words = append(d.words, text[i])
		} else if n := len(d.words); n > 0 && d.words[n-1] != ' ' {
			d.words = append(d.words, ' ')
		}
	}
}

// shown cuts text to the length of a label.
func shown(text string) string {
	if len(text) <= maxShown {
		return text
	}
	return strings.ToValidUTF8(text[:maxShown], "") + "…"
}

// wording returns the start of the elements' text.
func (d *document) wording(elements ...*element) string {
	var text []byte
	for _, e := range elements[:min(len(elements), maxLabels)] {
		if e != nil {
			words := bytes.TrimSpace(d.words[e.text.from:min(e.text.to, e.text.from+2*maxShown)])
			text = append(append(text, words...), ' ')
		}
	}
	return shown(string(bytes.TrimSpace(text)))
}

func (d *document) referenced(e *element, attribute string) (found []*element) {
	for _, id := range tokens(e.attr(attribute)) {
		if target := d.byID[id]; target != nil {
			found = append(found, target)
		}
	}
	return found
}

func (e *element) nativeLabels() []*element {
	if e.label != nil && !e.label.has("for") {
		return append([]*element{e.label}, e.labels...)
	}
	return e.labels
}

// labelOf returns a control's accessible name. own is a button's caption.
func (d *document) labelOf(e *element, own string) string {
	if label := d.wording(d.referenced(e, "aria-labelledby")...); label != "" {
		return label
	}
	for _, label := range []string{e.attr("aria-label"), d.wording(e.nativeLabels()...), own, e.attr("placeholder"), e.attr("title")} {
		if label = collapse(label); label != "" {
			return shown(label)
		}
	}
	return ""
}

// innerText returns the text of an option or a text area.
func innerText(n *html.Node) string {
	var text strings.Builder
	var add func(*html.Node)
	add = func(n *html.Node) {
		for child := range n.ChildNodes() {
			if child.Type == html.TextNode {
				text.WriteString(child.Data)
			} else if child.DataAtom != atom.Script && child.DataAtom != atom.Template && child.DataAtom != atom.Select {
				add(child)
			}
		}
	}
	add(n)
	return text.String()
}
