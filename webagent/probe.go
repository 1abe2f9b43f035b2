package webagent

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/didwba/didwba/internal/textfile"
)

// maxProbeSize is twice what RFC 9309 has a crawler read of a robots.txt.
const maxProbeSize = 1 << 20

var (
	// A field of robots.txt, or of security.txt (RFC 9116), at the start of a line.
	robotsField = regexp.MustCompile(
		`(?im)(^|\r)[ \t]*(user-agent|disallow|allow|sitemap|crawl-delay|content-signal|ai-[a-z-]+)[ \t]*:`)
	securityField = regexp.MustCompile(`(?im)^[ \t]*(contact|expires|policy|canonical)[ \t]*:`)
	// A line that is neither blank nor a comment.
	contentLine = regexp.MustCompile(`(?m)^[ \t]*[^#\s]`)
	// What a page for all paths may vary: a counter, a time or a request's id.
	hexDigits = regexp.MustCompile(`[0-9a-f]+`)
)

// A probe is the service's answer to a request with no caller.
type probe struct {
	status int
	header http.Header
	body   []byte
	// gist is the answer without what differs from one request or path to the next.
	gist string
}

func fetchProbe(ctx context.Context, service Service, path string) (*probe, error) {
	resp, err := service.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	// A service that is failing has not said whether it has the page.
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("the service answered HTTP %d", resp.StatusCode)
	}

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxProbeSize))
	if err != nil {
		return nil, err
	}
	if len(body) == maxProbeSize {
		body = body[:bytes.LastIndexByte(body, '\n')+1] // half a rule would be another rule
	}

	gist := resp.Header.Get("Location") + " " + string(body)
	for _, spelling := range []string{path, url.QueryEscape(path), strings.ReplaceAll(path, "/", `\/`)} {
		gist = strings.ReplaceAll(gist, spelling, "")
	}

	return &probe{resp.StatusCode, resp.Header, body, hexDigits.ReplaceAllString(gist, "")}, nil
}

// weight is about the memory that p takes.
func (p *probe) weight() uint32 {
	const headerSize = 1 << 10

	return uint32(headerSize + len(p.body) + len(p.gist)) //nolint:gosec // a few MiB at most
}

func (p *probe) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(p.header.Get("Content-Type")) // a bad one is none

	return mediaType
}

// text is the body with no byte order mark. Only its ASCII is of use.
func (p *probe) text() []byte {
	text, _ := textfile.ReadAnyEncoding(bytes.NewReader(p.body), "it", maxProbeSize) // what fails is no text

	return text
}

func (p *probe) isMarkup() bool { return bytes.HasPrefix(bytes.TrimSpace(p.text()), []byte("<")) }

func (p *probe) isHTML() bool { return p.mediaType() == "text/html" && p.isMarkup() }

func (p *probe) isAbsent() bool {
	return p.status == http.StatusNotFound || p.status == http.StatusGone || p.status == http.StatusMethodNotAllowed
}

func (p *probe) isRefusal() bool {
	return p.status == http.StatusUnauthorized || p.status == http.StatusForbidden
}

// isFileFor reports whether the answer is a robots.txt or a security.txt, whichever is at the
// path, or leads to one. Anything else may be a protected page that the service gives for any path.
func (p *probe) isFileFor(filePath string) bool {
	if p.status/100 == 3 {
		target, err := url.Parse(p.header.Get("Location"))
		return err == nil && strings.HasSuffix(target.Path, path.Ext(filePath))
	}
	if p.status != http.StatusOK || p.isMarkup() {
		return false
	}

	text := p.text()
	if filePath == pathSecurity {
		return securityField.Match(text)
	}
	return robotsField.Match(text) || !contentLine.Match(text)
}

// resembles reports whether two answers are the same page. The HTML of an application varies
// in too many ways to compare, so any two HTML pages count as the same.
func (p *probe) resembles(other *probe) bool {
	if p.status != other.status {
		return false
	}

	return p.gist == other.gist || p.status == http.StatusOK && p.isHTML() && other.isHTML()
}
