package awas

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/protocol/awas"
)

// A page is what AWAS has added to an HTML document.
type page struct {
	url        *url.URL
	provenance client.Provenance
	title      string
	// hints come from link and meta tags, which can say what a robots.txt can.
	hints     robots.Hints
	csrfToken string
	actions   []*actionEntry
	// truncated says that the page has more actions than were read.
	truncated bool
}

// A pageReader fills a page from the tokens of its HTML. It builds no tree, so that a large page takes
// little memory.
type pageReader struct {
	page *page
	// base is what the page's links are relative to.
	base *url.URL
	// open holds the elements with an action that have started and not ended, the innermost last.
	open []*actionElement
}

// An actionElement is an element that marks an action. The fields inside it are the action's parameters.
type actionElement struct {
	action *actionEntry
	tag    string
	// depth counts the open elements with that tag, from this one inward.
	depth int
}

// An element is a token of the page, usually a start tag.
type element struct{ html.Token }

// lookup returns the value of an attribute as it was written, and whether the element has it.
func (e element) lookup(name string) (string, bool) {
	for _, attribute := range e.Attr {
		if attribute.Key == name {
			return attribute.Val, true
		}
	}
	return "", false
}

func (e element) has(name string) bool {
	_, ok := e.lookup(name)
	return ok
}

// get returns the value of an attribute without surrounding space, or "".
func (e element) get(name string) string {
	value, _ := e.lookup(name)
	return strings.TrimSpace(value)
}

// data returns the value of data-awas-NAME, or else that of data-ai-NAME. The standard has both.
func (e element) data(name string) string {
	if value := e.get("data-awas-" + name); value != "" {
		return value
	}
	return e.get("data-ai-" + name)
}

// hasNoContent reports whether no end tag will follow the element.
func (e element) hasNoContent() bool {
	return e.Type == html.SelfClosingTagToken || isOneOf(e.Data, "input", "img", "area", "link", "meta", "br", "hr")
}

// readPage reads a document's text as HTML.
func readPage(doc *client.Document) *page {
	reader := pageReader{page: &page{url: doc.URL, provenance: doc.Provenance}, base: doc.URL}
	tokens := html.NewTokenizer(bytes.NewReader(doc.Text))

	var previous element
	for tokens.Next() != html.ErrorToken {
		current := element{Token: tokens.Token()}

		switch current.Type {
		case html.StartTagToken, html.SelfClosingTagToken:
			reader.readMetadata(current)
			reader.readStartTag(current)
		case html.EndTagToken:
			reader.readEndTag(current.Data)
		case html.TextToken:
			reader.readText(current.Data, previous)
		}
		previous = current
	}

	for _, action := range reader.page.actions {
		if action.repeated {
			action.requirePresets()
		}
		action.InputSchema = schemaOf(action.Parameters)
		action.completeSchema()
	}
	return reader.page
}

// innermost returns the innermost open element with an action, or nil.
func (r *pageReader) innermost() *actionElement {
	if len(r.open) == 0 {
		return nil
	}
	return r.open[len(r.open)-1]
}

// readText reads the page's title, and the text of an option that has no value.
func (r *pageReader) readText(text string, previous element) {
	if previous.Type != html.StartTagToken {
		return
	}

	switch previous.Data {
	case "title":
		if r.page.title == "" {
			r.page.title = collapseSpace(text)
		}
	case "option":
		if enclosing := r.innermost(); enclosing != nil && !previous.has("value") {
			enclosing.action.addOption(collapseSpace(text))
		}
	}
}

func collapseSpace(text string) string {
	return strings.Join(strings.Fields(text), " ")
}

func (r *pageReader) readEndTag(tag string) {
	enclosing := r.innermost()
	if enclosing == nil || enclosing.tag != tag {
		return
	}

	enclosing.depth--
	if enclosing.depth == 0 {
		r.open = r.open[:len(r.open)-1]
	}
}

// readStartTag starts an action, or else adds the element to the action that encloses it.
func (r *pageReader) readStartTag(tag element) {
	enclosing := r.innermost()
	id := tag.data("action")

	// A form and its own button may both have the action's id.
	repeatsEnclosing := enclosing != nil && enclosing.action.ID == id
	if id != "" && len(id) <= maxIDLength && !repeatsEnclosing {
		r.startAction(id, tag)
		return
	}

	if enclosing == nil {
		return
	}
	enclosing.action.addField(tag)
	if enclosing.tag == tag.Data {
		enclosing.depth++
	}
}

func (r *pageReader) startAction(id string, tag element) {
	if len(r.open) >= awas.MaxActions {
		r.page.truncated = true
		return
	}

	action := r.newAction(id, tag)
	action.addField(tag)
	r.page.add(action)

	if !tag.hasNoContent() {
		r.open = append(r.open, &actionElement{action: action, tag: tag.Data, depth: 1})
	}
}

// add lists an action. If the page has one with that id already, as a list of products does for each
// product, that one is marked as repeated instead.
func (p *page) add(action *actionEntry) {
	i := slices.IndexFunc(p.actions, func(known *actionEntry) bool { return known.ID == action.ID })
	if i >= 0 {
		first := p.actions[i]
		first.repeated = true
		if action.Endpoint != "" && action.Endpoint != first.Endpoint {
			first.ambiguous = true
		}
		return
	}

	if len(p.actions) == awas.MaxActions {
		p.truncated = true
	}
	if !p.truncated {
		p.actions = append(p.actions, action)
	}
}

// readMetadata reads what an element says of the whole page: its base, its hints and its CSRF token.
func (r *pageReader) readMetadata(tag element) {
	switch tag.Data {
	case "base":
		r.readBase(tag.get("href"))

	case "link":
		r.readLink(tag)

	case "meta", "input":
		name := strings.ToLower(tag.get("name"))
		if isCSRFName(name) {
			r.page.csrfToken = cmp.Or(r.page.csrfToken, tag.get("content"), tag.get("value"))
		} else if tag.Data == "meta" {
			r.page.hints.Set(name, tag.get("content"))
		}
	}
}

// readBase takes the first base that is valid, as a browser does.
func (r *pageReader) readBase(href string) {
	hasBase := r.base != r.page.url
	if hasBase || len(href) > maxURLLength {
		return
	}

	base, err := r.page.url.Parse(href)
	if err == nil {
		r.base = base
	}
}

func (r *pageReader) readLink(tag element) {
	for relation := range strings.FieldsSeq(strings.ToLower(tag.get("rel"))) {
		switch relation {
		case "ai-actions":
			r.page.hints.Set("ai-action-manifest", resolve(r.base, tag.get("href")))
		case "ai-sitemap", "ai-capabilities":
			r.page.hints.Set(relation, resolve(r.base, tag.get("href")))
		}
	}
}

// newAction makes the action that an element marks. Its AWAS attributes win over those of HTML.
func (r *pageReader) newAction(id string, tag element) *actionEntry {
	action := &actionEntry{
		Action: awas.Action{
			ID:          id,
			Description: cmp.Or(tag.get("aria-label"), tag.get("title")),
			Type:        tag.data("action-type"),
			Intent:      tag.data("intent"),
			Method:      tag.data("method"),
			Endpoint:    tag.data("endpoint"),
		},
		onPage: true,
		preset: client.Arguments{},
	}

	switch tag.Data {
	case "form":
		action.Method = cmp.Or(action.Method, tag.get("method"), http.MethodGet)
		if action.Endpoint == "" {
			action.isForm = true
			action.Endpoint = r.formTarget(tag)
		}

	case "a":
		action.Method = cmp.Or(action.Method, http.MethodGet)
		href := tag.get("href")
		if action.Endpoint == "" && !strings.HasPrefix(href, "#") {
			action.Endpoint = href
		}
	}

	hasPlaceholders := strings.Contains(action.Endpoint, "{")
	action.Endpoint = resolve(r.base, action.Endpoint)
	if hasPlaceholders { // Resolving has escaped their braces.
		action.Endpoint = strings.NewReplacer("%7B", "{", "%7D", "}").Replace(action.Endpoint)
	}

	return action
}

// formTarget returns where a form is sent. A form with neither an action nor a method is taken to be
// handled by a script, and has no target.
func (r *pageReader) formTarget(form element) string {
	target := form.get("action")
	if target == "" && form.has("method") {
		return r.page.url.String()
	}
	return target
}
