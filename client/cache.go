package client

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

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
