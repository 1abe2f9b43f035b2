// Package staticpage serves a public, read-only page from memory. Call [New].
package staticpage

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

// The media types of pages.
const (
	JSON = "application/json"
	Text = "text/plain; charset=utf-8"
	HTML = "text/html; charset=utf-8"
)

// CachePrivately is the Cache-Control of a page that is sent to a request with a credential.
const CachePrivately = "private, no-cache"

// A Page is an [http.Handler] for fixed content.
type Page struct {
	// Body must not be changed.
	Body []byte

	mediaType string
	etag      string
}

// New returns a page with an ETag that is derived from its body.
func New(mediaType string, body []byte) *Page {
	sum := sha256.Sum256(body)

	return &Page{Body: body, mediaType: mediaType, etag: fmt.Sprintf(`"%x"`, sum[:12])}
}

// ServeHTTP answers GET, HEAD and CORS preflight requests, and refuses all others.
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()

	switch r.Method {
	case http.MethodGet, http.MethodHead:
		header.Set("Content-Type", p.mediaType)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		header.Set("ETag", p.etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(p.Body))

	case http.MethodOptions:
		header.Set("Access-Control-Allow-Methods", "GET, HEAD")
		header.Set("Access-Control-Allow-Headers", "*")
		w.WriteHeader(http.StatusNoContent)

	default:
		header.Set("Allow", "GET, HEAD, OPTIONS")
		header.Set("Cache-Control", "no-store")
		http.Error(w, "a description can only be read", http.StatusMethodNotAllowed)
	}
}
