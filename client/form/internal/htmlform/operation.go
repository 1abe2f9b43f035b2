package htmlform

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// URLEncoded is the one supported type of body.
const URLEncoded = "application/x-www-form-urlencoded"

// maxListing bounds the work on a page's operations, in about the bytes that it
// takes to list them. Each button repeats its form's fields.
const maxListing = 64 << 20

// An Operation is a form with one of its submit buttons.
type Operation struct {
	*Form
	ID, Label, Method, Enctype string
	Action                     weburl.URL
	NoValidate                 bool
	// Refusal says why it cannot be sent, or is nil.
	Refusal *Refusal

	submitter *element // nil for the Enter key
}

// Submitter returns the button's name, and whether there is a button.
func (o *Operation) Submitter() (name string, ok bool) {
	if o.submitter == nil {
		return "", false
	}
	return o.submitter.attr("name"), true
}

type compiler struct {
	*document
	url, base  weburl.URL
	formAction policies
	policySize int
	sandboxed  bool
	actions    map[string]action // by the attribute's text
	listing    int
}

type action struct {
	url     weburl.URL
	refusal *Refusal
}

func (c *compiler) compile() (*Page, error) {
	opened := slices.SortedFunc(slices.Values(c.forms), func(a, b *element) int { return a.offset - b.offset })
	owned := map[*element][]*element{}
	for _, control := range c.controls {
		form := c.owner(control, opened)
		owned[form] = append(owned[form], control)
	}
	page := &Page{Scripted: c.scripted}
	for i, e := range c.forms {
		form := c.compileForm(i+1, e, owned[e])
		size := 0
		for _, a := range e.Attr {
			size += 16 + len(a.Val)
		}
		for _, field := range form.Fields {
			size += 256 + len(field.Name) + len(field.Label) + 128*len(field.Options)
		}
		for j, button := range form.submitters() {
			if c.listing += size; c.listing > maxListing {
				return nil, refuse(TooLarge, "the page's buttons and fields make too many operations to list")
			}
			op := c.operation(form, button)
			op.ID = fmt.Sprintf("action_%d_%d", i+1, j+1)
			page.Operations = append(page.Operations, op)
		}
	}
	return page, nil
}

// submitters returns the buttons that can be pressed, or else one stand-in: the
// disabled default button, or nil.
func (f *Form) submitters() []*element {
	if enabled := slices.DeleteFunc(slices.Clone(f.buttons), (*element).disabled); len(enabled) > 0 {
		return enabled
	}
	return append(slices.Clip(f.buttons), nil)[:1]
}

func (c *compiler) operation(form *Form, button *element) *Operation {
	setting := func(name string) string {
		if button != nil && button.has("form"+name) {
			return button.attr("form" + name)
		}
		return form.element.attr(name)
	}
	op := &Operation{Form: form, Method: http.MethodGet, Enctype: URLEncoded, submitter: button, Label: "Submit"}
	op.NoValidate = form.element.has("novalidate") || button != nil && button.has("formnovalidate")
	if button != nil {
		own := c.wording(button)
		if button.DataAtom == atom.Input {
			own = button.attrOr("alt", caption(button))
		}
		op.Label = cmp.Or(c.labelOf(button, own), op.Label)
	}
	var method *Refusal
	switch lower(setting("method")) {
	case "post":
		op.Method = http.MethodPost
		if enctype := lower(setting("enctype")); enctype == "multipart/form-data" || enctype == "text/plain" {
			op.Enctype, method = enctype, refuse(Unsupported, "the form is sent as %s, which is not supported", enctype)
		}
	case "dialog":
		method = refuse(Unsupported, "the form closes a dialog, and sends nothing")
	}
	target := c.action(setting("action"))
	op.Action = target.url
	c.listing += 32 * len(op.Action.String()) // a segment is listed as its digest
	asked := op.Action
	if op.Method == http.MethodGet {
		asked.Query = ""
	}
	op.Refusal = cmp.Or(form.oauth.refusal(asked), form.refusal, method, target.refusal, form.pressRefusal(button))
	return op
}

func (c *compiler) action(text string) action {
	a, known := c.actions[text]
	if known {
		return a
	}
	c.listing += 32*len(c.base.Path) + 32*len(c.base.Query) + 8*c.policySize
	var err error
	if a.url = c.url; strings.Trim(text, spaces) != "" {
		a.url, err = weburl.Resolve(c.base, text)
	}
	_, query, _ := strings.Cut(text, "?")
	switch {
	case err != nil:
		a.refusal = refuse(Unsupported, "the form's action is no valid URL")
	case a.url.Origin.Scheme == "javascript":
		a.refusal = refuse(ScriptDependent, "the form's action is a script")
	case a.url.Origin != c.url.Origin:
		a.refusal = refuse(Unsupported, "the form is sent to another origin")
	case a.url.UserInfo:
		a.refusal = refuse(Unsupported, "the form's action holds a user name or password")
	case c.sandboxed:
		a.refusal = refuse(Unsupported, "the page's Content Security Policy sandboxes its forms")
	case !c.formAction.allow(a.url, c.url.Origin):
		a.refusal = refuse(Unsupported, "the page's Content Security Policy forbids the form's action")
	case outputEncoding(c.encoding) != "utf-8" && (!isASCII(query) || c.encoding == "" && !isASCII(text)):
		a.refusal = refuse(Unsupported, "the form's action is not ASCII, and the page is not marked as UTF-8")
	}
	c.actions[text] = a
	return a
}

// pressRefusal says why no user could send the form with this button, or with none.
func (f *Form) pressRefusal(button *element) *Refusal {
	switch {
	case button == nil:
	case button.disabled():
		return refuse(Unsupported, "the form's submit button is disabled")
	case button.controlType() == "image":
		return refuse(Unsupported, "an image button sends where it was clicked, which is not supported")
	case button.has("is"):
		return refuse(Unsupported, "the submit button is a custom element")
	default:
		return scriptRefusal(button)
	}
	var lines, others, scripted int
	for _, e := range f.controls {
		switch t := e.controlType(); {
		case isLine(t):
			lines++
		case t == "button":
			scripted++
		case t == "checkbox" || t == "radio":
			others++
		}
	}
	switch {
	case lines > 1:
		return refuse(Ambiguous, "the form has several text fields and no submit button")
	case scripted > 0 || lines+others == 0:
		return refuse(ScriptDependent, "the form has no submit button, so only a script can send it")
	}
	return nil
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r > 0x7f }) }
