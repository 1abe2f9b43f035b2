package htmlform

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A document is an index of a page, made in one walk over its tree.
type document struct {
	scan     *tagScan
	encoding pageEncoding

	// text is the page's readable text, with white space collapsed. An element's text is a span of it, so
	// nested elements cost no copies.
	text []byte

	// byID has the first element with each id.
	byID map[string]*element
	// These lists are in tree order.
	forms    []*element
	controls []*element
	labels   []*element
	metas    []*element
	// base is the first base element that has an href, or nil.
	base *element

	elementCount int
	// scripted is true if the page has a script or an event handler.
	scripted bool
	// scanDisagrees is true if the scan took something for a tag that the parser took for text.
	// The attribute that the scan added has then changed that text.
	scanDisagrees bool
}

// readDocument parses and indexes a page that has been decoded to UTF-8.
func readDocument(source []byte, encoding pageEncoding) (*document, error) {
	scan, err := scanTags(source)
	if err != nil {
		return nil, err
	}

	// Reading from memory, the parser can fail only at its limit on nesting.
	root, err := html.Parse(bytes.NewReader(scan.annotated))
	if err != nil {
		return nil, refuse(TooLarge, "the page is nested deeper than 512 elements")
	}

	doc := &document{scan: scan, encoding: encoding, byID: map[string]*element{}}
	doc.walkChildren(root, ancestors{}, true)

	if doc.elementCount > maxElements {
		return nil, tooManyElements()
	}
	if doc.scanDisagrees {
		return nil, refuse(Unsupported, "the page's markup is too broken to tell its tags from its text")
	}

	for _, label := range doc.labels {
		if target, ok := doc.byID[label.attr("for")]; ok {
			target.labels = append(target.labels, label)
		}
	}

	return doc, nil
}

// walkChildren indexes all that is inside a node. readable is false where text is code or a control's value.
func (d *document) walkChildren(parent *html.Node, around ancestors, readable bool) {
	for child := range parent.ChildNodes() {
		d.walkNode(child, around, readable)
	}
}

func (d *document) walkNode(node *html.Node, around ancestors, readable bool) {
	switch {
	case node.Type == html.ElementNode && d.elementCount <= maxElements:
		d.walkElement(newElement(node, around), readable)

	case node.Type == html.TextNode:
		d.checkAgainstScan(node.Data)
		if readable {
			d.addText(node.Data)
		}
	}
}

// checkAgainstScan notes if the scan's attribute has ended up inside a text or a value.
func (d *document) checkAgainstScan(text string) {
	if strings.Contains(text, d.scan.offsetAttribute) {
		d.scanDisagrees = true
	}
}

func (d *document) walkElement(current *element, readable bool) {
	d.elementCount++
	d.indexAttributes(current)

	if current.form != nil && current.isCaptcha() {
		current.form.holdsCaptcha = true
	}
	if current.DataAtom == atom.Script && !strings.HasSuffix(current.keyword("type"), "json") {
		d.scripted = true
	}

	switch current.DataAtom {
	case atom.Script, atom.Style, atom.Noscript, atom.Textarea, atom.Select, atom.Datalist, atom.Iframe:
		readable = false
	}

	current.text.from = len(d.text)

	switch {
	case current.Namespace != "":
		// An SVG or MathML element is no part of a form, whatever its name. It may hold HTML that is.
		d.walkChildren(current.Node, current.ancestors, readable)
	case current.DataAtom == atom.Fieldset:
		d.walkFieldset(current, readable)
	case current.DataAtom == atom.Template:
		// A template's content is not part of the page.
	default:
		d.indexElement(current)
		d.walkChildren(current.Node, current.ancestorsOfChildren(), readable)
	}

	current.text.to = len(d.text)
}

func (d *document) indexAttributes(current *element) {
	for _, attribute := range current.Attr {
		d.checkAgainstScan(attribute.Val)

		switch {
		case attribute.Key == d.scan.offsetAttribute:
			current.offset, _ = strconv.Atoi(attribute.Val) // The scan wrote this number.
		case attribute.Key == "id" && attribute.Val != "" && d.byID[attribute.Val] == nil:
			d.byID[attribute.Val] = current
		case strings.HasPrefix(attribute.Key, "on"):
			d.scripted = true
		}
	}
}

// indexElement adds an HTML element to the lists that it belongs in.
func (d *document) indexElement(current *element) {
	switch current.DataAtom {
	case atom.Form:
		d.forms = append(d.forms, current)
	case atom.Label:
		d.labels = append(d.labels, current)
	case atom.Meta:
		d.metas = append(d.metas, current)
	case atom.Base:
		if d.base == nil && current.has("href") {
			d.base = current
		}
	case atom.Option:
		if current.selectList != nil {
			current.selectList.options = append(current.selectList.options, current)
		}
	case atom.Img:
		d.addText(" " + current.attr("alt") + " ")
	case atom.Br, atom.P, atom.Div, atom.Li, atom.Td:
		d.addText(" ")
	}

	if isControl(current.DataAtom) || current.isCustomControl() {
		d.controls = append(d.controls, current)
	}
}

// ancestorsOfChildren returns the ancestors that the children of an HTML element have.
func (e *element) ancestorsOfChildren() ancestors {
	inside := e.ancestors

	switch e.DataAtom {
	case atom.Form:
		inside.form = e
	case atom.Label:
		inside.label = e
	case atom.Select:
		inside.selectList = e
		inside.optgroup = nil
	case atom.Optgroup:
		inside.optgroup = e
	case atom.Datalist, atom.Option:
		inside.selectList = nil // An option in here is no choice of the select.
	}

	return inside
}

// walkFieldset indexes the children of a fieldset. A disabled fieldset disables all but its first legend.
func (d *document) walkFieldset(fieldset *element, readable bool) {
	inside := fieldset.ancestors
	if fieldset.has("disabled") {
		inside.inDisabledFieldset = true
	}

	var legend *element
	for child := range fieldset.ChildNodes() {
		if child.DataAtom == atom.Legend {
			legend = newElement(child, fieldset.ancestors)
			inside.legend = legend
			break
		}
	}

	for child := range fieldset.ChildNodes() {
		if legend != nil && child == legend.Node {
			d.walkElement(legend, readable)
		} else {
			d.walkNode(child, inside, readable)
		}
	}
}

// controlsByForm returns the controls that each form is sent with, in tree order.
func (d *document) controlsByForm() map[*element][]*element {
	formsBySource := slices.Clone(d.forms)
	slices.SortFunc(formsBySource, func(a, b *element) int { return a.offset - b.offset })

	owned := map[*element][]*element{}
	for _, control := range d.controls {
		owner := d.formOwner(control, formsBySource)
		owned[owner] = append(owned[owner], control)
	}

	return owned
}

// formOwner returns the form that a control is sent with, or nil.
func (d *document) formOwner(control *element, formsBySource []*element) *element {
	if control.has("form") {
		named := d.byID[control.attr("form")]
		if named == nil || named.DataAtom != atom.Form || named.Namespace != "" {
			return nil
		}

		return named
	}

	if open := d.formOpenAt(control.offset, formsBySource); open != nil {
		return open
	}

	return control.form
}

// formOpenAt returns the form whose start tag is before an offset in the source and whose end tag is not, or nil.
func (d *document) formOpenAt(offset int, formsBySource []*element) *element {
	compareOffset := func(candidate *element, offset int) int { return candidate.offset - offset }

	formsBefore, _ := slices.BinarySearchFunc(formsBySource, offset, compareOffset)
	if formsBefore == 0 {
		return nil
	}

	latest := formsBySource[formsBefore-1]
	if latest.offset < 0 {
		return nil
	}

	ends := d.scan.formEnds
	nextEnd, _ := slices.BinarySearch(ends, latest.offset)
	if nextEnd < len(ends) && ends[nextEnd] <= offset {
		return nil
	}

	return latest
}
