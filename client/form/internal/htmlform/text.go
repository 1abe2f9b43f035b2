package htmlform

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// whiteSpace is what HTML counts as white space.
	whiteSpace = " \t\n\f\r"
	// maxLabelSize is the most bytes of a page's text that a label or a message shows.
	maxLabelSize = 200
	// maxLabelParts is the most elements that one label is put together from.
	maxLabelParts = 8
)

// A span is the part of [document.text] from one offset up to another.
type span struct {
	from int
	to   int
}

func isSpace(r rune) bool {
	return r == ' ' || r == '\t' || r == '\n' || r == '\f' || r == '\r'
}

// tokens splits text at white space.
func tokens(text string) []string {
	return strings.FieldsFunc(text, isSpace)
}

// collapseSpace trims text, and replaces each run of white space in it by one space.
func collapseSpace(text string) string {
	return strings.Join(tokens(text), " ")
}

// lowerASCII changes only A to Z, as HTML does. [strings.ToLower] would also make a k of the Kelvin sign.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}

		return r
	}, text)
}

// normalizeNewlines turns each CRLF and each lone CR into LF.
func normalizeNewlines(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")

	return strings.ReplaceAll(text, "\r", "\n")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// truncate cuts text to the size of a label.
func truncate(text string) string {
	if len(text) <= maxLabelSize {
		return text
	}

	return strings.ToValidUTF8(text[:maxLabelSize], "") + "…"
}

// addText appends to the page's readable text, and collapses white space as it goes.
func (d *document) addText(text string) {
	for _, character := range []byte(text) {
		if !isSpace(rune(character)) {
			d.text = append(d.text, character)
			continue
		}

		endsInWord := len(d.text) > 0 && d.text[len(d.text)-1] != ' '
		if endsInWord {
			d.text = append(d.text, ' ')
		}
	}
}

// labelText joins the text of the elements, and cuts it to the size of a label. It skips nil elements.
func (d *document) labelText(parts ...*element) string {
	var label []byte

	for _, part := range parts[:min(len(parts), maxLabelParts)] {
		if part == nil {
			continue
		}

		end := min(part.text.to, part.text.from+2*maxLabelSize)
		label = append(label, bytes.TrimSpace(d.text[part.text.from:end])...)
		label = append(label, ' ')
	}

	return truncate(string(bytes.TrimSpace(label)))
}

// referenced returns the elements whose ids an attribute lists, such as aria-labelledby.
func (d *document) referenced(from *element, attribute string) []*element {
	var found []*element

	for _, id := range tokens(from.attr(attribute)) {
		if target, ok := d.byID[id]; ok {
			found = append(found, target)
		}
	}

	return found
}

// labelElements returns the label that wraps a control, and those that name it.
func (e *element) labelElements() []*element {
	if e.label != nil && !e.label.has("for") {
		return append([]*element{e.label}, e.labels...)
	}

	return e.labels
}

// accessibleName returns the name that a screen reader gives a control. The caption is a button's own text.
func (d *document) accessibleName(control *element, caption string) string {
	labelledBy := d.labelText(d.referenced(control, "aria-labelledby")...)
	if labelledBy != "" {
		return labelledBy
	}

	candidates := []string{
		control.attr("aria-label"),
		d.labelText(control.labelElements()...),
		caption,
		control.attr("placeholder"),
		control.attr("title"),
	}

	for _, candidate := range candidates {
		name := collapseSpace(candidate)
		if name != "" {
			return truncate(name)
		}
	}

	return ""
}

// innerText returns the text of an option or a text area, exactly as it is.
func innerText(node *html.Node) string {
	var text strings.Builder
	writeInnerText(&text, node)

	return text.String()
}

func writeInnerText(text *strings.Builder, parent *html.Node) {
	for child := range parent.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			text.WriteString(child.Data)
		case child.DataAtom != atom.Script && child.DataAtom != atom.Template && child.DataAtom != atom.Select:
			writeInnerText(text, child)
		}
	}
}
