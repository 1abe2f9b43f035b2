package audit

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
)

// A page is the outcome of one GET, after its redirects.
type page struct {
	// name is the path that was asked for, or the URL if that is at another origin.
	name string
	// url is where the answer came from. It is empty if no answer came.
	url    *url.URL
	status int
	header http.Header
	text   []byte
	err    error
	// isCatchAll is true if a made-up path gets the same page.
	isCatchAll bool
}

func failedPage(name string, err error) page {
	return page{name: name, url: &url.URL{}, err: err}
}

func readPage(name string, resp *http.Response) page {
	// A home page or a robots.txt may be in any encoding, and the rules read only its ASCII.
	text, err := textfile.ReadAnyEncoding(resp.Body, "it", document.MaxSize)

	return page{name: name, url: resp.Request.URL, status: resp.StatusCode, header: resp.Header, text: text, err: err}
}

// looksLike reports whether both pages were served, with the same text but for what varies
// from request to request.
func (p page) looksLike(other page) bool {
	return p.status == http.StatusOK && other.status == http.StatusOK && p.stableText() == other.stableText()
}

// stableText is the text without the page's own path, and without the hexadecimal digits of any
// counter, time or request id.
func (p page) stableText() string {
	text := strings.ReplaceAll(string(p.text), strings.TrimPrefix(p.url.Path, "/"), "")

	return strings.Map(dropHexDigit, text)
}

func dropHexDigit(r rune) rune {
	if strings.ContainsRune("0123456789abcdef", r) {
		return -1
	}

	return r
}

// isFile reports whether the site serves a file of its own here, and not a web page.
func (p page) isFile() bool {
	return p.fault() == nil
}

// fault says why the page is not a file of its own, or returns nil.
func (p page) fault() error {
	switch {
	case p.err != nil:
		return fmt.Errorf("%s: %w", p.name, p.err)
	case p.status != http.StatusOK:
		return fmt.Errorf("%s answers %d", p.name, p.status)
	case p.isCatchAll:
		return fmt.Errorf("%s gives the page that the site gives for any path", p.name)
	case bytes.HasPrefix(bytes.TrimSpace(p.text), []byte("<")):
		return fmt.Errorf("%s is HTML or XML", p.name)
	}

	return nil
}

// wasSkipped reports whether the audit chose not to ask for the page.
func (p page) wasSkipped() bool {
	return errors.Is(p.err, errSkipped)
}

// isDown reports whether the status is that of a site that is broken or busy.
func (p page) isDown() bool {
	return p.status >= http.StatusInternalServerError || p.status == http.StatusTooManyRequests
}
