package htmlform

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// An element is a node with what it inherits.
type element struct {
	*html.Node
	surroundings
	text    span // all that can be read inside it
	offset  int  // in the source, or -1
	options []*element
	labels  []*element
	captcha bool // of a form: it holds one
}

// surroundings are the nearest ancestors that matter.
type surroundings struct {
	form, label, legend, list, optgroup *element
	inDisabledFieldset                  bool
}

// A document is the index that one walk over the tree leaves.
type document struct {
	*scan
	encoding string // "" if none is declared
	// words is the page's text. An element's is a span of it, so no text is read twice.
	words                  []byte
	byID                   map[string]*element
	forms, controls, metas []*element
	labels                 []*element
	baseTag                *element
	elements               int
	scripted, misread      bool
}

func readDocument(source []byte) (*document, error) {
	s, err := scanTags(source)
	if err != nil {
		return nil, err
	}
	root, err := html.Parse(bytes.NewReader(s.marked))
	if err != nil { // in memory, only its limit can fail it
		return nil, refuse(TooLarge, "the page is nested deeper than 512 elements")
	}
	d := &document{scan: s, byID: map[string]*element{}}
	d.walk(root, surroundings{}, false)
	switch {
	case d.elements > MaxElements:
		return nil, tooManyElements()
	case d.misread:
		return nil, refuse(Unsupported, "the page's markup is too broken to tell its tags from its text")
	}
	for _, label := range d.labels {
		if target := d.byID[label.attr("for")]; target != nil {
			target.labels = append(target.labels, label)
		}
	}
	return d, nil
}

func (d *document) walk(n *html.Node, around surroundings, mute bool) {
	for child := range n.ChildNodes() {
		d.step(child, around, mute)
	}
}

// step indexes a node. Text that is mute is a value or code, not wording.
func (d *document) step(n *html.Node, around surroundings, mute bool) {
	switch {
	case n.Type == html.ElementNode && d.elements <= MaxElements:
		d.visit(&element{Node: n, surroundings: around, offset: -1}, mute)
	case n.Type == html.TextNode:
		d.misread = d.misread || strings.Contains(n.Data, d.mark)
		if !mute {
			d.addWords(n.Data)
		}
	}
}

func (d *document) visit(e *element, mute bool) {
	d.elements++
	for _, a := range e.Attr {
		d.misread = d.misread || strings.Contains(a.Val, d.mark)
		switch {
		case a.Key == d.mark:
			e.offset, _ = strconv.Atoi(a.Val)
		case a.Key == "id" && a.Val != "" && d.byID[a.Val] == nil:
			d.byID[a.Val] = e
		case strings.HasPrefix(a.Key, "on"):
			d.scripted = true
		}
	}
	if e.form != nil && e.isCaptcha() {
		e.form.captcha = true
	}
	switch e.DataAtom {
	case atom.Script:
		d.scripted, mute = d.scripted || !strings.HasSuffix(e.keyword("type"), "json"), true
	case atom.Style, atom.Noscript, atom.Textarea, atom.Select, atom.Datalist, atom.Iframe:
		mute = true
	}
	e.text.from = len(d.words)
	switch {
	case e.Namespace != "":
		d.walk(e.Node, e.surroundings, mute)
	case e.DataAtom == atom.Fieldset:
		d.walkFieldset(e, mute)
	case e.DataAtom != atom.Template:
		d.walk(e.Node, d.index(e), mute)
	}
	e.text.to = len(d.words)
}

// index files an HTML element, and returns the surroundings of its children.
func (d *document) index(e *element) surroundings {
	inside := e.surroundings
	switch e.DataAtom {
	case atom.Form:
		d.forms, inside.form = append(d.forms, e), e
	case atom.Label:
		d.labels, inside.label = append(d.labels, e), e
	case atom.Select:
		inside.list, inside.optgroup = e, nil
	case atom.Optgroup:
		inside.optgroup = e
	case atom.Datalist:
		inside.list = nil
	case atom.Option:
		if inside.list = nil; e.list != nil {
			e.list.options = append(e.list.options, e)
		}
	case atom.Img:
		d.addWords(" " + e.attr("alt") + " ")
	case atom.Br, atom.P, atom.Div, atom.Li, atom.Td:
		d.addWords(" ")
	case atom.Meta:
		d.metas = append(d.metas, e)
	case atom.Base:
		if d.baseTag == nil && e.has("href") {
			d.baseTag = e
		}
	}
	if isControl(e.DataAtom) || e.isForeignControl() {
		d.controls = append(d.controls, e)
	}
	return inside
}

// walkFieldset spares the first legend from the fieldset's disabled attribute.
func (d *document) walkFieldset(e *element, mute bool) {
	inside := e.surroundings
	inside.inDisabledFieldset = inside.inDisabledFieldset || e.has("disabled")
	var legend *element
	for child := range e.ChildNodes() {
		if child.DataAtom == atom.Legend {
			legend = &element{Node: child, surroundings: e.surroundings, offset: -1}
			inside.legend = legend
			break
		}
	}
	for child := range e.ChildNodes() {
		if legend != nil && child == legend.Node {
			d.visit(legend, mute)
		} else {
			d.step(child, inside, mute)
		}
	}
}

// owner returns the form that a control is sent with, or nil. opened lists the
// forms in the order of the source.
func (d *document) owner(control *element, opened []*element) *element {
	if control.has("form") {
		if form := d.byID[control.attr("form")]; form != nil && form.DataAtom == atom.Form && form.Namespace == "" {
			return form
		}
		return nil
	}
	next, _ := slices.BinarySearchFunc(opened, control.offset, func(form *element, offset int) int { return form.offset - offset })
	if next > 0 && opened[next-1].offset >= 0 {
		form := opened[next-1]
		if end, _ := slices.BinarySearch(d.formEnds, form.offset); end == len(d.formEnds) || d.formEnds[end] > control.offset {
			return form
		}
	}
	return control.form
}

func (e *element) has(name string) bool {
	return slices.ContainsFunc(e.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func (e *element) attr(name string) string { return e.attrOr(name, "") }

func (e *element) attrOr(name, absent string) string {
	for _, a := range e.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return absent
}

// keyword returns an attribute whose ASCII letters have no case.
func (e *element) keyword(name string) string { return lower(e.attr(name)) }

func lower(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

func (e *element) disabled() bool { return e.inDisabledFieldset || e.has("disabled") }

// isForeignControl reports whether a plug-in or a script would supply e's value.
func (e *element) isForeignControl() bool {
	return (e.DataAtom == atom.Object || strings.Contains(e.Data, "-")) && e.attr("name") != ""
}
