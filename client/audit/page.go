package audit

import (
	"bytes"
	"context"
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
	// name is the path that was asked for, or the URL if it is on another origin.
	name   string
	url    *url.URL
	status int
	header http.Header
	text   []byte
	err    error
	// generic says that a made-up path gets the same.
	generic bool
}

func (s *Site) get(ctx context.Context, r request) page {
	p := page{name: s.short(r.url), url: &url.URL{}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if p.err = err; err != nil {
		return p
	}
	req.Header = r.header()
	resp, err := s.snapshot.client().Do(req)
	if err != nil {
		p.err = errors.Unwrap(err) // without the URL
		return p
	}
	defer resp.Body.Close()
	p.url, p.status, p.header = resp.Request.URL, resp.StatusCode, resp.Header
	// A home page or a robots.txt may be in any encoding, and the rules read only its ASCII.
	p.text, p.err = textfile.ReadAnyEncoding(resp.Body, "it", document.MaxSize)
	p.generic = p.status == http.StatusOK && s.nowhere.status == http.StatusOK && p.gist() == s.nowhere.gist()
	return p
}

// gist is the text without what a page for all paths may vary: the path, a counter,
// a time or a request's id.
func (p page) gist() string {
	text := strings.ReplaceAll(string(p.text), strings.TrimPrefix(p.url.Path, "/"), "")
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("0123456789abcdef", r) {
			return -1
		}
		return r
	}, text)
}

func (p page) isMarkup() bool { return bytes.HasPrefix(bytes.TrimSpace(p.text), []byte("<")) }

// fault says why p is not a file of its own, or is empty.
func (p page) fault() string {
	switch {
	case p.err != nil:
		return fmt.Sprintf("%s: %v", p.name, p.err)
	case p.status != http.StatusOK:
		return fmt.Sprintf("%s answers %d", p.name, p.status)
	case p.generic:
		return p.name + " gives the page that the site gives for any path"
	case p.isMarkup():
		return p.name + " is HTML or XML"
	}
	return ""
}

func (p page) skipped() bool { return errors.Is(p.err, errSkipped) }

func (s *Site) short(address string) string {
	if rest, ok := strings.CutPrefix(address, s.origin.String()+"/"); ok {
		address = "/" + rest
	}
	return fmt.Sprintf("%.150s", address)
}
