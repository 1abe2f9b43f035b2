package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
)

// Provenance lists the origins that had a say in a document: the one that served it,
// and those whose links and redirects led there, starting with the origin that was named.
// A document speaks for an origin only if the list has no other.
type Provenance []string

// A Document is something that a site served. It is shared, so it is never changed.
type Document struct {
	// URL is where the document came from, after any redirect.
	URL        *url.URL
	Provenance Provenance
	Header     http.Header
	// Text has no byte order mark. It is UTF-8, unless Err says otherwise.
	Text []byte
	// HTML is true for a web page, which has neither JSON nor Err.
	HTML bool
	// JSON is the text as JSON. The site may have written it in YAML.
	JSON json.RawMessage
	// Err says why a document that is not a web page has no JSON.
	Err error

	// more is set if the site has a fuller version that was not read. See [Site.More].
	more string
}

// Resolve returns a link as an absolute http or https URL, with its escapes as they were.
// It returns "" for any other link.
func (d *Document) Resolve(link string) string {
	link = strings.TrimSpace(link)
	if link == "" {
		return ""
	}

	absolute, err := d.URL.Parse(link)
	if err != nil || originOf(absolute.String()) == "" {
		return ""
	}
	absolute.Fragment = ""

	return absolute.String()
}

func readDocument(resp *http.Response) (*Document, error) {
	if resp.ContentLength > document.MaxSize {
		tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", document.MaxSize>>20)
		return nil, WithCode(ProblemLimit, tooLarge)
	}

	// Pages and robots.txt may be in any encoding.
	text, err := textfile.ReadAnyEncoding(resp.Body, "it", document.MaxSize)
	if err != nil {
		return nil, withDefaultCode(ProblemUnreachable, err)
	}

	doc := &Document{
		URL:        resp.Request.URL,
		Provenance: crossorigin.Origins(resp.Request),
		Header:     resp.Header,
		Text:       text,
		// Static hosts send any Content-Type, so the text decides.
		HTML: bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")),
	}

	switch {
	case doc.HTML:
		doc.Text = pageAsUTF8(text, resp.Header)
	case !utf8.Valid(text):
		doc.Err = fmt.Errorf("it is %w", textfile.ErrNotUTF8)
	default:
		doc.JSON, doc.Err = document.ToJSON(text)
	}
	doc.Err = withDefaultCode(ProblemUnreadable, doc.Err)

	return doc, nil
}

// pageAsUTF8 finds a page's encoding as a browser would.
func pageAsUTF8(page []byte, header http.Header) []byte {
	if utf8.Valid(page) {
		return page
	}

	encoding, _, _ := charset.DetermineEncoding(page, header.Get("Content-Type"))
	decoded, err := encoding.NewDecoder().Bytes(page)
	if err == nil {
		page = decoded
	}

	return bytes.ToValidUTF8(page, []byte("\ufffd"))
}
