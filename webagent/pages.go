package webagent

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/protocol/a2a"
)

// headerMore tells a client that a signed request would be shown more.
const headerMore = "X-Didwba-More"

// varyByCaller keeps a cache from giving a stranger's answer to a caller who signs.
const varyByCaller = "Signature, Authorization"

// cachePrivately is for every answer to a request that has a credential.
const cachePrivately = "private, no-cache"

// descriptions are the paths that are the agent's own, whatever the service has there.
func descriptions() []string {
	return []string{pathCollection, pathDescription, pathInterface, pathManifest, pathAgentJSON, a2a.CardPath}
}

// IsDescription reports whether a path is that of a protocol's description. Such a request
// never reaches the service.
func IsDescription(path string) bool { return slices.Contains(descriptions(), path) }

// A Reader is who asks for a page. The zero Reader is a stranger.
type Reader struct {
	// Signed says that the request has a credential, so that no shared cache may keep its answer.
	Signed bool
	// Level is empty unless the policy has admitted the caller.
	Level string
}

// ServePage answers a request for a description, or for a page that the service [Lacks], and
// returns the status.
func (c *Catalog) ServePage(w http.ResponseWriter, r *http.Request, reader Reader) int {
	path := r.URL.Path
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Vary", varyByCaller)

	if !IsDescription(path) && !IsGuide(path) && path != pathRobots {
		http.NotFound(w, r)
		return http.StatusNotFound
	}

	if path == a2a.CardPath {
		header.Set("Vary", a2a.VersionHeader+", "+varyByCaller)
	}
	if c.more && reader.Level == "" && path != pathRobots {
		header.Set(headerMore, "signed")
		header.Set("Access-Control-Expose-Headers", headerMore)
	}

	header.Set("Cache-Control", "public, max-age=300")
	if reader.Signed {
		header.Set("Cache-Control", cachePrivately)
	}

	return c.choosePage(r, reader.Level).serve(w, r)
}

func (c *Catalog) choosePage(r *http.Request, level string) *page {
	key := c.publicKey(r.URL.Path)
	if level != "" {
		key = pageKey{path: r.URL.Path, clearance: c.byLevel[level]}
	}

	// The ANP description only links to the actions, so its signed copy suits every level.
	signed := c.signed[key.path]
	if key.clearance != public && key.path != pathDescription {
		signed = nil
	}

	if key.path == a2a.CardPath {
		// No signature could cover both layouts, so a signed card yields only to a named 0.3.
		version := r.Header.Get(a2a.VersionHeader)
		if version == "" && signed == nil || strings.HasPrefix(version, "0.") {
			key.path = keyOldCard
			return c.page(key)
		}
	}

	if signed != nil {
		return signed
	}
	return c.page(key)
}

func (p *page) serve(w http.ResponseWriter, r *http.Request) int {
	header := w.Header()

	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", "GET, HEAD")
		header.Set("Access-Control-Allow-Headers", "*")
		w.WriteHeader(http.StatusNoContent)
		return http.StatusNoContent
	}
	if !isRead(r) {
		header.Set("Allow", "GET, HEAD, OPTIONS")
		header.Set("Cache-Control", "no-store")
		http.Error(w, "a description can only be read", http.StatusMethodNotAllowed)
		return http.StatusMethodNotAllowed
	}

	header.Set("Content-Type", p.mediaType)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	header.Set("ETag", p.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(p.body))

	return http.StatusOK
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }
