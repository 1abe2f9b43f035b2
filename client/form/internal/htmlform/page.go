// Package htmlform finds the forms of a page and builds the request that a
// browser would send, by the rules of the HTML standard. It does no I/O and runs
// no script. Call [Parse], then [Operation.Build].
package htmlform

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// The codes of a [Refusal].
const (
	NotFound        = "FORM_NOT_FOUND"
	Unsupported     = "FORM_SEMANTICS_UNSUPPORTED"
	ScriptDependent = "FORM_SCRIPT_DEPENDENT"
	Ambiguous       = "FORM_SUBMITTER_AMBIGUOUS"
	Captcha         = "AUTH_CAPTCHA_REQUIRED"
	Passkey         = "AUTH_PASSKEY_REQUIRED" //nolint:gosec // a code, not a credential
	OAuth           = "AUTH_EXTERNAL_USER_AGENT_REQUIRED"
	TooLarge        = "BODY_LIMIT_EXCEEDED"
	BadInput        = "INVALID_BRIDGE_DATA"
)

// A Refusal is every error of this package. It quotes no value and no URL.
type Refusal struct{ Code, Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(code, format string, args ...any) *Refusal {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// A Page is what a document offers.
type Page struct {
	Operations []*Operation
	// Scripted tells that the page has scripts, which could change what is sent.
	Scripted bool
}

// Parse compiles the response that came from at. A form that cannot be sent is
// no error: its operations carry the refusal.
func Parse(at weburl.URL, header http.Header, body []byte) (*Page, error) {
	media, params, _ := mime.ParseMediaType(cmp.Or(header.Get("Content-Type"), http.DetectContentType(body)))
	if media != "text/html" {
		return nil, refuse(NotFound, "the page is not text/html")
	}
	if header.Get("Content-Type") == "" {
		params = nil // the sniffer's charset is a guess
	}
	d, err := decode(body, params["charset"])
	if err != nil {
		return nil, err
	}
	c := compiler{document: d, url: at, base: at, actions: map[string]action{}}
	c.readPolicies(header)
	return c.compile()
}

// decode takes the encoding from a byte order mark, the header or a meta element.
func decode(body []byte, label string) (*document, error) {
	for mark, name := range map[string]string{"\xef\xbb\xbf": "utf-8", "\xfe\xff": "utf-16be", "\xff\xfe": "utf-16le"} {
		if bytes.HasPrefix(body, []byte(mark)) {
			label = name
		}
	}
	encoding, name := charset.Lookup(label)
	if encoding == nil {
		encoding = unicode.UTF8
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), body)
	if err != nil {
		return nil, refuse(Unsupported, "the page is not %s text", name)
	}
	d, err := readDocument(text)
	if err != nil {
		return nil, err
	}
	if name == "" {
		if name = d.declaredEncoding(); name != "" && name != "utf-8" {
			return decode(body, name)
		}
	}
	d.encoding = name
	return d, nil
}

func (d *document) declaredEncoding() string {
	for _, meta := range d.metas {
		label := meta.attr("charset")
		if label == "" && meta.keyword("http-equiv") == "content-type" {
			_, label, _ = strings.Cut(meta.keyword("content"), "charset")
			label, _, _ = strings.Cut(label, ";")
		}
		if name := outputEncoding(strings.Trim(label, `="' `)); name != "" {
			return name
		}
	}
	return ""
}

// outputEncoding returns the standard name for a label, or "". No form is sent in UTF-16.
func outputEncoding(label string) string {
	_, name := charset.Lookup(label)
	if strings.HasPrefix(name, "utf-16") {
		return "utf-8"
	}
	return name
}
