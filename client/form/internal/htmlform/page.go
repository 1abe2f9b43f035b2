// Package htmlform finds the forms of a page and builds the request that a browser would send, by the rules of
// the HTML standard. It does no I/O and runs no script.
//
// Call [Parse] on a response, [ReadValues] on the user's input, and then [Operation.Build] and
// [Operation.Encode]. Every error is a [*Refusal].
package htmlform

import (
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A Page is what a document offers.
type Page struct {
	Operations []*Operation
	// Scripted is true if the page has scripts, which could change what a browser sends.
	Scripted bool
}

// Parse reads the response that came from pageURL. A form that cannot be sent is no error: its operations
// carry the refusal.
func Parse(pageURL weburl.URL, header http.Header, body []byte) (*Page, error) {
	contentType := header.Get("Content-Type")
	if !isHTML(contentType, body) {
		return nil, refuse(NotFound, "the page is not text/html")
	}

	source, encoding, err := decode(body, contentType)
	if err != nil {
		return nil, err
	}

	doc, err := readDocument(source, encoding)
	if err != nil {
		return nil, err
	}

	return newCompiler(doc, pageURL, header).compile()
}

// Operation returns the operation with the given id, whatever the case of its letters.
func (p *Page) Operation(id string) (*Operation, error) {
	for _, operation := range p.Operations {
		if strings.EqualFold(operation.ID, id) {
			return operation, nil
		}
	}

	return nil, refuse(NotFound, "the page has no such operation")
}

// isHTML reports whether a response is HTML. Only a response with no Content-Type is judged by its body.
func isHTML(contentType string, body []byte) bool {
	if contentType == "" {
		contentType = http.DetectContentType(body)
	}

	mediaType, _, _ := mime.ParseMediaType(contentType)

	return mediaType == "text/html"
}

// A RefusalKind says what is wrong with a page, a form or an input.
type RefusalKind int

// The kinds of [Refusal].
const (
	// NotFound means that there is no such form.
	NotFound RefusalKind = iota
	// Unsupported means that the form uses a feature that is not reproduced here.
	Unsupported
	// ScriptDependent means that a script decides what the form sends.
	ScriptDependent
	// Ambiguous means that the form has no clear way to be sent.
	Ambiguous
	// Captcha means that the form has a CAPTCHA.
	Captcha
	// Passkey means that the form asks for a passkey and takes no password.
	Passkey
	// OAuth means that the request would be an OAuth authorization.
	OAuth
	// TooLarge means that the page is past a limit.
	TooLarge
	// BadInput means that the user's values do not fit the form.
	BadInput
)

// A Refusal is the reason why a form is not sent.
type Refusal struct {
	Kind RefusalKind
	// Reason is for people. It quotes no value and no URL, since either may be a secret.
	Reason string
}

// Error returns the reason.
func (r *Refusal) Error() string {
	return r.Reason
}

func refuse(kind RefusalKind, format string, args ...any) *Refusal {
	return &Refusal{Kind: kind, Reason: fmt.Sprintf(format, args...)}
}
