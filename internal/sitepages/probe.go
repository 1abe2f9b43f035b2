package sitepages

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

	"github.com/didwba/didwba/internal/httpstatus"
	"github.com/didwba/didwba/internal/textfile"
)

// maxProbeSize is twice what RFC 9309 has a crawler read of a robots.txt.
const maxProbeSize = 1 << 20

var (
	// robotsField matches a field of robots.txt at the start of a line.
	robotsField = regexp.MustCompile(
		`(?im)(^|\r)[ \t]*(user-agent|disallow|allow|sitemap|crawl-delay|content-signal|ai-[a-z-]+)[ \t]*:`)
	// securityField matches a field of security.txt (RFC 9116) at the start of a line.
	securityField = regexp.MustCompile(`(?im)^[ \t]*(contact|expires|policy|canonical)[ \t]*:`)
	// contentLine matches a line that is neither blank nor a comment.
	contentLine = regexp.MustCompile(`(?m)^[ \t]*[^#\s]`)
	// hexDigits matches what a catch-all page may vary: a counter, a time or a request's id.
	hexDigits = regexp.MustCompile(`[0-9a-f]+`)
)

// A probe is the service's answer for one path.
type probe struct {
	status int
	header http.Header
	body   []byte
	// normalized is the answer without what differs from one request or path to the next.
	normalized string
}

func fetchProbe(ctx context.Context, service Service, path string) (*probe, error) {
	response, err := service.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	// A service that is failing has not said whether it has the page.
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("the service answered HTTP %d", response.StatusCode)
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, maxProbeSize))
	if err != nil {
		return nil, err
	}

	// A body that was cut short loses its last line, since half a rule would be another rule.
	if len(body) == maxProbeSize {
		body = body[:bytes.LastIndexByte(body, '\n')+1]
	}

	return &probe{
		status:     response.StatusCode,
		header:     response.Header,
		body:       body,
		normalized: normalize(response.Header.Get("Location")+" "+string(body), path),
	}, nil
}

// normalize removes numbers, and the usual spellings of the path that was asked for, from an answer.
func normalize(answer, path string) string {
	spellings := []string{path, url.QueryEscape(path), strings.ReplaceAll(path, "/", `\/`)}
	for _, spelling := range spellings {
		answer = strings.ReplaceAll(answer, spelling, "")
	}

	return hexDigits.ReplaceAllString(answer, "")
}

// weight is about the memory that the probe takes.
func (p *probe) weight() uint32 {
	const headerSize = 1 << 10

	return uint32(headerSize + len(p.body) + len(p.normalized)) //nolint:gosec // a few MiB at most
}

// mediaType returns "" if the Content-Type is missing or malformed.
func (p *probe) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(p.header.Get("Content-Type"))

	return mediaType
}

// text returns the body with no byte order mark, or nothing if the body is not text.
func (p *probe) text() []byte {
	text, _ := textfile.ReadAnyEncoding(bytes.NewReader(p.body), "the answer", maxProbeSize)

	return text
}

func (p *probe) isMarkup() bool {
	return bytes.HasPrefix(bytes.TrimSpace(p.text()), []byte("<"))
}

func (p *probe) isHTML() bool {
	return p.mediaType() == "text/html" && p.isMarkup()
}

func (p *probe) isAbsent() bool {
	return p.status == http.StatusNotFound || p.status == http.StatusGone || p.status == http.StatusMethodNotAllowed
}

func (p *probe) isRefusal() bool {
	return p.status == http.StatusUnauthorized || p.status == http.StatusForbidden
}

// isFileFor reports whether the answer is the robots.txt or security.txt that belongs at filePath, or a redirect to
// one. Anything else may be a protected page that the service gives for any path.
func (p *probe) isFileFor(filePath string) bool {
	isRedirect := httpstatus.IsRedirection(p.status)
	if isRedirect {
		target, err := url.Parse(p.header.Get("Location"))
		return err == nil && strings.HasSuffix(target.Path, path.Ext(filePath))
	}

	if p.status != http.StatusOK || p.isMarkup() {
		return false
	}

	text := p.text()
	if filePath == securityPath {
		return securityField.Match(text)
	}

	return robotsField.Match(text) || !contentLine.Match(text)
}

// resembles reports whether two answers are the same page.
func (p *probe) resembles(other *probe) bool {
	if p.status != other.status {
		return false
	}

	if p.normalized == other.normalized {
		return true
	}

	// The HTML of an application varies in too many ways to compare, so any two HTML pages count as the same.
	return p.status == http.StatusOK && p.isHTML() && other.isHTML()
}
