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

// URLEncoded is the only supported media type of a submission's body.
const URLEncoded = "application/x-www-form-urlencoded"

// Each button repeats its form's fields, so a small page could make a huge list of operations. Its cost is
// therefore limited. The unit is about one byte of the finished list, or the like in work.
const (
	maxListingCost = 64 << 20

	costPerAttribute = 16
	costPerField     = 256
	costPerOption    = 128
	// costPerURLByte is high because each segment of a URL is listed as a long digest.
	costPerURLByte    = 32
	costPerPolicyByte = 8
)

// An Operation is a form with one of its submit buttons.
type Operation struct {
	// ID gives the operation's place on the page, as in action_2_1 for the first button of the second form.
	ID    string
	Label string
	// Method is GET or POST.
	Method  string
	Enctype string
	Action  weburl.URL
	// Fields are shared with the form's other operations.
	Fields []*Field
	// NoValidate is true if a browser would skip the checks of the fields' constraints.
	NoValidate bool
	// Refusal says why the operation cannot be sent, or is nil.
	Refusal *Refusal

	form *form
	// submitter is the button, or nil for a form that is sent with the Enter key.
	submitter *element
}

// A compiler turns a document's forms into operations.
type compiler struct {
	doc     *document
	policy  *securityPolicy
	pageURL weburl.URL
	// baseURL is what relative actions are resolved against.
	baseURL weburl.URL
	// actions caches the resolved actions, by the text of the attribute.
	actions     map[string]resolvedAction
	listingCost int
}

// A resolvedAction is the URL that a form is sent to, and the reason why it must not be, if there is one.
type resolvedAction struct {
	url     weburl.URL
	refusal *Refusal
}

func newCompiler(doc *document, pageURL weburl.URL, header http.Header) *compiler {
	policy := readSecurityPolicy(header, doc.metas)

	return &compiler{
		doc:     doc,
		policy:  policy,
		pageURL: pageURL,
		baseURL: baseURL(doc.base, pageURL, policy),
		actions: map[string]resolvedAction{},
	}
}

// baseURL returns the URL of a base element. If that is nil, invalid or forbidden, it returns the page's URL.
func baseURL(base *element, pageURL weburl.URL, policy *securityPolicy) weburl.URL {
	if base == nil {
		return pageURL
	}

	resolved, err := weburl.Resolve(pageURL, base.attr("href"))
	if err != nil || resolved.Origin.Scheme == "data" || resolved.Origin.Scheme == "javascript" {
		return pageURL
	}
	if !policy.baseURI.allow(resolved, pageURL.Origin) {
		return pageURL
	}

	return resolved
}

// compile lists the operations of all forms.
func (c *compiler) compile() (*Page, error) {
	page := &Page{Scripted: c.doc.scripted}
	controls := c.doc.controlsByForm()

	for i, formElement := range c.doc.forms {
		current := newForm(c.doc, i+1, formElement, controls[formElement])
		cost := current.listingCost()

		for j, button := range current.submitters() {
			c.listingCost += cost
			if c.listingCost > maxListingCost {
				return nil, refuse(TooLarge, "the page's buttons and fields make too many operations to list")
			}

			operation := c.newOperation(current, button)
			operation.ID = fmt.Sprintf("action_%d_%d", current.number, j+1)
			page.Operations = append(page.Operations, operation)
		}
	}

	return page, nil
}

// listingCost returns the cost of listing one of the form's operations, without its URL.
func (f *form) listingCost() int {
	cost := 0

	for _, attribute := range f.element.Attr {
		cost += costPerAttribute + len(attribute.Val)
	}
	for _, field := range f.fields {
		cost += costPerField + len(field.Name) + len(field.Label) + costPerOption*len(field.Options)
	}

	return cost
}

// submitters returns the buttons that can be pressed. So that every form is listed, a form without any gets one
// stand-in: its first button, which is disabled, or else nil for the Enter key.
func (f *form) submitters() []*element {
	if len(f.buttons) == 0 {
		return []*element{nil}
	}

	enabled := slices.DeleteFunc(slices.Clone(f.buttons), (*element).disabled)
	if len(enabled) == 0 {
		return f.buttons[:1]
	}

	return enabled
}

// newOperation describes the sending of a form with a button, which may be nil.
func (c *compiler) newOperation(sent *form, button *element) *Operation {
	operation := &Operation{
		Label:      c.buttonLabel(button),
		Fields:     sent.fields,
		NoValidate: sent.element.has("novalidate") || (button != nil && button.has("formnovalidate")),
		form:       sent,
		submitter:  button,
	}
	methodRefusal := operation.readMethod()

	action := c.resolveAction(operation.setting("action"))
	operation.Action = action.url
	c.listingCost += costPerURLByte * len(action.url.String())

	// A GET replaces the action's query by the form's entries.
	requested := action.url
	if operation.Method == http.MethodGet {
		requested.Query = ""
	}

	oauthRefusal := sent.oauth.refusal(requested)
	submitterRefusal := sent.submitterRefusal(button)

	// The first refusal in this order is the one that the user is told.
	operation.Refusal = cmp.Or(oauthRefusal, sent.refusal, methodRefusal, action.refusal, submitterRefusal)

	return operation
}

// buttonLabel returns the name of a submit button, which may be nil.
func (c *compiler) buttonLabel(button *element) string {
	const unnamed = "Submit"

	if button == nil {
		return unnamed
	}

	caption := c.doc.labelText(button)
	if button.DataAtom == atom.Input {
		caption = button.attrOr("alt", buttonValue(button))
	}

	name := c.doc.accessibleName(button, caption)

	return cmp.Or(name, unnamed)
}

// setting returns an attribute of the form, such as method, unless the button overrides it, as with formmethod.
func (o *Operation) setting(name string) string {
	if o.submitter != nil && o.submitter.has("form"+name) {
		return o.submitter.attr("form" + name)
	}

	return o.form.element.attr(name)
}

// readMethod sets Method and Enctype. It returns a refusal if they are not supported, and otherwise nil.
func (o *Operation) readMethod() *Refusal {
	o.Method = http.MethodGet
	o.Enctype = URLEncoded

	switch lowerASCII(o.setting("method")) {
	case "dialog":
		return refuse(Unsupported, "the form closes a dialog, and sends nothing")

	case "post":
		o.Method = http.MethodPost

		enctype := lowerASCII(o.setting("enctype"))
		if enctype == "multipart/form-data" || enctype == "text/plain" {
			o.Enctype = enctype
			return refuse(Unsupported, "the form is sent as %s, which is not supported", enctype)
		}
	}

	return nil
}

// resolveAction resolves and checks the text of an action attribute. An empty one means the page itself.
func (c *compiler) resolveAction(text string) resolvedAction {
	if cached, ok := c.actions[text]; ok {
		return cached
	}

	c.listingCost += costPerURLByte * (len(c.baseURL.Path) + len(c.baseURL.Query))
	c.listingCost += costPerPolicyByte * c.policy.formActionSize

	action := resolvedAction{url: c.pageURL}

	var err error
	if strings.Trim(text, whiteSpace) != "" {
		action.url, err = weburl.Resolve(c.baseURL, text)
	}

	if err != nil {
		action.refusal = refuse(Unsupported, "the form's action is no valid URL")
	} else {
		action.refusal = c.actionRefusal(action.url, text)
	}
	c.actions[text] = action

	return action
}

// actionRefusal returns the reason why no form may be sent to target, or nil. text is the action as the page has it.
func (c *compiler) actionRefusal(target weburl.URL, text string) *Refusal {
	switch {
	case target.Origin.Scheme == "javascript":
		return refuse(ScriptDependent, "the form's action is a script")
	case target.Origin != c.pageURL.Origin:
		return refuse(Unsupported, "the form is sent to another origin")
	case target.UserInfo:
		return refuse(Unsupported, "the form's action holds a user name or password")
	case c.policy.sandboxed:
		return refuse(Unsupported, "the page's Content Security Policy sandboxes its forms")
	case !c.policy.formAction.allow(target, c.pageURL.Origin):
		return refuse(Unsupported, "the page's Content Security Policy forbids the form's action")
	case c.actionDependsOnEncoding(text):
		return refuse(Unsupported, "the form's action is not ASCII, and the page is not marked as UTF-8")
	}

	return nil
}

// actionDependsOnEncoding reports whether a browser could make other bytes of an action than are made here.
func (c *compiler) actionDependsOnEncoding(text string) bool {
	encoding := c.doc.encoding

	if encoding.name == "" {
		usesBase := c.doc.base != nil && strings.Trim(text, whiteSpace) != ""
		baseIsMisread := usesBase && encoding.mayBeMisread && !isASCII(c.doc.base.attr("href"))

		return baseIsMisread || !isASCII(text)
	}

	// A browser encodes a URL's path as UTF-8, but its query in the encoding of the page.
	_, query, _ := strings.Cut(text, "?")

	return outputEncoding(encoding.name) != utf8Name && !isASCII(query)
}

// submitterRefusal returns the reason why the form cannot be sent with the button, or nil.
// A nil button stands for the Enter key.
func (f *form) submitterRefusal(button *element) *Refusal {
	switch {
	case button == nil:
		return f.enterKeyRefusal()
	case button.disabled():
		return refuse(Unsupported, "the form's submit button is disabled")
	case button.controlType() == "image":
		return refuse(Unsupported, "an image button sends where it was clicked, which is not supported")
	case button.has("is"):
		return refuse(Unsupported, "the submit button is a custom element")
	}

	return scriptRefusal(button)
}

// enterKeyRefusal returns the reason why the Enter key does not send a form that has no submit button, or nil.
func (f *form) enterKeyRefusal() *Refusal {
	var textLines, checkables, scriptButtons int

	for _, control := range f.controls {
		controlType := control.controlType()

		switch {
		case isTextLine(controlType):
			textLines++
		case controlType == "checkbox" || controlType == "radio":
			checkables++
		case controlType == "button":
			scriptButtons++
		}
	}

	if textLines > 1 {
		return refuse(Ambiguous, "the form has several text fields and no submit button")
	}
	if scriptButtons > 0 || textLines+checkables == 0 {
		return refuse(ScriptDependent, "the form has no submit button, so only a script can send it")
	}

	return nil
}
