package awas

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/robots"
)

// maxFields bounds an action's fields, and a field's options.
const maxFields = 500

// A page is what AWAS has added to an HTML document.
type page struct {
	url, base  *url.URL
	provenance client.Provenance
	title      string
	hints      robots.Hints
	actions    []*entry
	truncated  bool
	csrfToken  string
}

// A scope is an element with an action, whose end has not come.
type scope struct {
	*entry
	tag   string
	depth int // of elements with that tag
}

type element struct{ html.Token }

func (e element) has(name string) bool {
	return slices.ContainsFunc(e.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func (e element) raw(name string) string {
	if i := slices.IndexFunc(e.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return e.Attr[i].Val
	}
	return ""
}

func (e element) get(name string) string { return strings.TrimSpace(e.raw(name)) }

// data returns an attribute of either family.
func (e element) data(name string) string {
	return cmp.Or(e.get("data-awas-"+name), e.get("data-ai-"+name))
}

// readPage returns nil for anything but HTML. It builds no tree, so that a large
// page takes little memory.
func readPage(doc *client.Document) *page {
	if !doc.HTML {
		return nil
	}
	p := &page{url: doc.URL, base: doc.URL, provenance: doc.Provenance}
	var open []scope
	var previous element
	for tokens := html.NewTokenizer(bytes.NewReader(doc.Text)); tokens.Next() != html.ErrorToken; {
		e, top := element{tokens.Token()}, len(open)-1
		switch e.Type {
		case html.TextToken:
			if previous.Type == html.StartTagToken && previous.Data == "title" && p.title == "" {
				p.title = strings.Join(strings.Fields(e.Data), " ")
			} else if previous.Type == html.StartTagToken && previous.Data == "option" && !previous.has("value") && top >= 0 {
				open[top].addOption(strings.Join(strings.Fields(e.Data), " "))
			}
		case html.EndTagToken:
			if top >= 0 && open[top].tag == e.Data {
				if open[top].depth--; open[top].depth == 0 {
					open = open[:top]
				}
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			open = p.start(e, open)
		}
		previous = e
	}
	for _, action := range p.actions {
		if action.repeated {
			action.forgetPresets()
		}
		action.InputSchema = schemaOf(action.parameters)
		action.complete()
	}
	return p
}

func (p *page) start(e element, open []scope) []scope {
	p.readHead(e)
	var within *entry
	if len(open) > 0 {
		within = open[len(open)-1].entry
	}
	id := e.data("action")
	if id == "" || len(id) > maxIDLength || within != nil && within.ID == id {
		if within != nil {
			within.addField(e)
			if top := &open[len(open)-1]; top.tag == e.Data {
				top.depth++
			}
		}
		return open
	}
	if len(open) >= maxActions {
		p.truncated = true
		return open
	}
	action := p.newAction(id, e)
	action.addField(e)
	// A list of products repeats an action, each time with other values.
	if i := slices.IndexFunc(p.actions, func(known *entry) bool { return known.ID == id }); i >= 0 {
		first := p.actions[i]
		first.repeated, first.ambiguous = true, first.ambiguous || action.Endpoint != "" && action.Endpoint != first.Endpoint
	} else if p.truncated = p.truncated || len(p.actions) == maxActions; !p.truncated {
		p.actions = append(p.actions, action)
	}
	if e.Type == html.SelfClosingTagToken || among(e.Data, "input", "img", "area", "link", "meta", "br", "hr") {
		return open
	}
	return append(open, scope{action, e.Data, 1})
}

var csrfNames = []string{"csrf-token", "csrf_token", "csrftoken", "csrf", "_csrf", "_csrf_token", "x-csrf-token", "xsrf-token", "csrfmiddlewaretoken", "authenticity_token", "_token"}

func (p *page) readHead(e element) {
	switch name := strings.ToLower(e.get("name")); e.Data {
	case "base":
		if base, err := p.url.Parse(e.get("href")); err == nil && p.base == p.url && len(e.get("href")) <= maxURLLength {
			p.base = base
		}
	case "link":
		for rel := range strings.FieldsSeq(strings.ToLower(e.get("rel"))) {
			if key := map[string]string{"ai-actions": "ai-action-manifest", "ai-sitemap": rel, "ai-capabilities": rel}[rel]; key != "" {
				p.hints.Set(key, resolve(p.base, e.get("href")))
			}
		}
	case "meta", "input":
		if among(name, csrfNames...) {
			p.csrfToken = cmp.Or(p.csrfToken, e.get("content"), e.get("value"))
		} else if e.Data == "meta" {
			p.hints.Set(name, e.get("content"))
		}
	}
}

func (p *page) newAction(id string, e element) *entry {
	action := &entry{
		ID: id, Description: cmp.Or(e.get("aria-label"), e.get("title")), Type: e.data("action-type"), Intent: e.data("intent"),
		Method: e.data("method"), Endpoint: e.data("endpoint"), onPage: true, preset: client.Arguments{},
	}
	switch e.Data {
	case "form":
		action.isForm = action.Endpoint == ""
		action.Endpoint = cmp.Or(action.Endpoint, e.get("action"))
		if action.Endpoint == "" && e.has("method") { // with neither, a script handles it
			action.Endpoint = p.url.String()
		}
		action.Method = cmp.Or(action.Method, e.get("method"), http.MethodGet)
	case "a":
		action.Method = cmp.Or(action.Method, http.MethodGet)
		if href := e.get("href"); !strings.HasPrefix(href, "#") {
			action.Endpoint = cmp.Or(action.Endpoint, href)
		}
	}
	if address := resolve(p.base, action.Endpoint); address != "" && strings.Contains(action.Endpoint, "{") {
		action.Endpoint = strings.NewReplacer("%7B", "{", "%7D", "}").Replace(address)
	} else {
		action.Endpoint = address
	}
	return action
}

// forgetPresets makes the caller say which of several is meant.
func (a *entry) forgetPresets() {
	for i := range a.parameters {
		if p := &a.parameters[i]; a.preset[p.Name] != nil {
			p.Required, p.Default = "true", nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.preset)) {
		if !among(name, csrfNames...) {
			a.add(parameter{Name: name, Type: "string", Required: "true"})
			delete(a.preset, name)
		}
	}
}

func (a *entry) add(p parameter) {
	if len(a.parameters) < maxFields && !slices.ContainsFunc(a.parameters, func(known parameter) bool { return known.Name == p.Name }) {
		a.parameters = append(a.parameters, p)
	}
}

func (a *entry) bind(name string, value json.RawMessage) {
	if len(a.preset) < maxFields && value != nil {
		a.preset[name] = value
	}
}

func (a *entry) addField(e element) {
	named := e.has("data-awas-param")
	for _, attr := range e.Attr {
		if name, ok := strings.CutPrefix(attr.Key, "data-awas-param-"); ok && (!named || !among(name, "type", "required", "default")) {
			a.add(parameter{Name: name, Type: "string", Default: document.Quote(attr.Val)})
			a.bind(name, document.Quote(attr.Val))
		}
	}
	if e.Data == "option" {
		a.addOption(e.raw("value"))
		return
	}
	name, kind := e.data("param"), strings.ToLower(e.get("type"))
	isMarked, isControl := name != "", among(e.Data, "input", "select", "textarea")
	if isControl {
		a.inSelect = false
	}
	if !isMarked && (!isControl || e.has("disabled") || among(kind, "submit", "button", "reset", "image", "file")) {
		return
	}
	if name = cmp.Or(name, e.get("name")); name == "" {
		return
	}
	if e.has("multiple") && e.Data == "select" {
		kind = "array"
	}
	p := parameter{Name: name, Type: jsonType(cmp.Or(e.data("param-type"), kind, "string")), Description: cmp.Or(e.get("aria-label"), e.get("placeholder"))}
	p.Default = typed(e.data("param-default"), p.Type)
	if p.Required = word(e.data("param-required")); p.Required == "" && e.has("required") {
		p.Required = "true"
	}
	if kind == "hidden" && e.has("value") {
		p.Required, p.Default = "", typed(e.raw("value"), p.Type)
		if a.bind(name, p.Default); !isMarked || among(name, csrfNames...) {
			return // sent, and not shown
		}
	}
	number := func(name string) json.Number { return json.Number(typed(e.get(name), "number")) }
	p.Validation.is = validation{Min: number("min"), Max: number("max"), MinLength: number("minlength"), MaxLength: number("maxlength")}
	before := len(a.parameters)
	a.add(p)
	a.inSelect = e.Data == "select" && len(a.parameters) > before
}

func (a *entry) addOption(text string) {
	if !a.inSelect {
		return
	}
	p := &a.parameters[len(a.parameters)-1]
	if len(p.Enum) == maxFields { // a part of the list would refuse the rest
		p.Enum, a.inSelect = nil, false
	} else if value := typed(text, p.Type); value != nil {
		p.Enum = append(p.Enum, value)
	}
}

// typed returns an attribute as JSON of a type, or nil if it is empty or is not one.
func typed(text, kind string) json.RawMessage {
	switch {
	case text == "":
		return nil
	case kind == "integer" || kind == "number":
		if number := document.Lenient[json.Number](json.RawMessage(text)); number != "" {
			return json.RawMessage(number)
		}
		return nil
	case kind == "boolean":
		return marshal(among(text, "true", "1", "on", "yes"))
	}
	return document.Quote(text)
}
