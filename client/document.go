package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
)

// fetchTimeout bounds each description, from the first byte sent to the last read.
const fetchTimeout = 15 * time.Second

// A Document is something that a site served. It is shared, so it is never changed.
type Document struct {
	// URL is where it came from, after any redirect.
	URL    *url.URL
	Header http.Header
	// Text is UTF-8 with no byte order mark.
	Text []byte
	// HTML marks a page. Anything else has its JSON, which may have been YAML, or Err.
	HTML bool
	JSON json.RawMessage
	Err  error
}

// Resolve returns a link as an absolute http or https URL, with its escapes as they
// were, or "".
func (d *Document) Resolve(link string) string {
	u, err := d.URL.Parse(strings.TrimSpace(link))
	if err != nil || strings.TrimSpace(link) == "" || originOf(u.String()) == "" {
		return ""
	}
	u.Fragment = ""
	return u.String()
}

// noAnswer is a fetch that got no response at all.
type noAnswer struct{ error }

func (e noAnswer) Unwrap() error { return e.error }

// Fetch gets one document of at most 8 MiB.
func (c *Client) Fetch(ctx context.Context, address string) (*Document, error) {
	return c.fetch(ctx, address, nil)
}

func (c *Client) fetch(ctx context.Context, address string, header http.Header) (*Document, error) {
	key := fmt.Sprint(address, " ", header)
	cached := c.cache.get(key)
	if time.Now().Before(cached.fresh) {
		return cached.doc, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("no whole answer within %s", fetchTimeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json, application/ld+json, application/yaml;q=0.9, */*;q=0.5")
	maps.Copy(req.Header, header)
	if cached.doc != nil && cached.doc.Header.Get("ETag") != "" {
		req.Header.Set("If-None-Match", cached.doc.Header.Get("ETag"))
	}
	resp, err := c.config.HTTP.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, noAnswer{wrapped.Err}
	}
	defer resp.Body.Close()
	doc := cached.doc
	switch status := resp.StatusCode; {
	case status == http.StatusNotModified && doc != nil:
	case status == http.StatusNotFound || status == http.StatusGone || status == http.StatusMethodNotAllowed || status == http.StatusNoContent:
		return nil, fmt.Errorf("%w (HTTP %d)", ErrAbsent, status)
	case status != http.StatusOK:
		return nil, ErrorOf(resp)
	default:
		if doc, err = readDocument(resp); err != nil {
			return nil, err
		}
	}
	c.cache.put(key, doc, resp.Header)
	return doc, nil
}

func readDocument(resp *http.Response) (*Document, error) {
	if resp.ContentLength > document.MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", document.MaxSize>>20)
	}
	text, err := textfile.ReadFrom(resp.Body, "it", document.MaxSize)
	if err != nil {
		return nil, err
	}
	// Static hosts send any Content-Type, so the text decides.
	doc := &Document{URL: resp.Request.URL, Header: resp.Header, Text: text, HTML: bytes.HasPrefix(bytes.TrimSpace(text), []byte("<"))}
	if !doc.HTML {
		doc.JSON, doc.Err = document.ToJSON(text)
	}
	return doc, nil
}

const (
	cacheSize   = 32 << 20
	maxLifetime = 5 * time.Minute
)

type cache struct {
	mu      sync.Mutex
	entries map[string]cacheEntry
	size    int
}

type cacheEntry struct {
	doc   *Document
	fresh time.Time
}

func (c *cache) get(key string) cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key]
}

func (c *cache) put(key string, doc *Document, h http.Header) {
	control, entry := strings.ToLower(h.Get("Cache-Control")), cacheEntry{doc: doc}
	if _, rest, ok := strings.Cut(control, "max-age="); ok && !strings.Contains(control, "no-cache") {
		seconds, _ := strconv.ParseInt(strings.TrimSpace(strings.Split(rest, ",")[0]), 10, 32)
		entry.fresh = time.Now().Add(min(time.Duration(seconds)*time.Second, maxLifetime))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if strings.Contains(control, "no-store") || entry.fresh.IsZero() && doc.Header.Get("ETag") == "" {
		delete(c.entries, key)
		return
	}
	if c.size += 1024 + 2*len(doc.Text); c.entries == nil || c.size > cacheSize {
		c.entries, c.size = map[string]cacheEntry{}, 2*len(doc.Text) // a lost entry costs one fetch
	}
	c.entries[key] = entry
}
