package client

import (
	"net/http"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/internal/httpcache"
)

const (
	// cacheBytes bounds the memory of a client's cached documents.
	cacheBytes = 32 << 20
	// maxFreshness bounds how long a document is used without asking its site again.
	maxFreshness = 5 * time.Minute
)

// A documentCache keeps documents by the key of their [documentRequest].
type documentCache struct {
	entries *otter.Cache[string, cachedDocument]
}

// A cachedDocument that is no longer fresh is kept for its ETag.
type cachedDocument struct {
	doc        *Document
	freshUntil time.Time
}

func newDocumentCache() *documentCache {
	options := &otter.Options[string, cachedDocument]{MaximumWeight: cacheBytes, Weigher: approximateSize}

	return &documentCache{entries: otter.Must(options)}
}

// approximateSize counts a document's text twice, since it is also kept as JSON.
func approximateSize(_ string, entry cachedDocument) uint32 {
	const overhead = 1024

	return uint32(overhead + 2*len(entry.doc.Text)) //nolint:gosec // A document has a few MiB at most.
}

// get returns the zero value for a document that is not cached.
func (c *documentCache) get(key string) cachedDocument {
	entry, _ := c.entries.GetIfPresent(key)

	return entry
}

// put keeps a document as the header of its latest response allows. That response may be a 304.
func (c *documentCache) put(key string, doc *Document, header http.Header) {
	now := time.Now()
	freshFor := min(httpcache.Read(header, now).Fresh, maxFreshness)

	reusable := freshFor > 0 || doc.Header.Get("ETag") != ""
	if !reusable || httpcache.ForbidsStoring(header) {
		c.entries.Invalidate(key)
		return
	}

	c.entries.Set(key, cachedDocument{doc: doc, freshUntil: now.Add(freshFor)})
}
