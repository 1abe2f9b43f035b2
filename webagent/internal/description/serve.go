package description

import (
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/staticpage"
	"github.com/didwba/didwba/protocol/a2a"
)

const (
	// moreHeader tells a client that a signed request would be shown more.
	moreHeader = "X-Didwba-More"
	// varyByCaller keeps a cache from giving a stranger's page to a caller who signs.
	varyByCaller = "Signature, Authorization"
)

// A Reader is who asks for a page. The zero Reader is a stranger.
type Reader struct {
	// Signed says that the request has a credential, so that no shared cache may keep its answer.
	Signed bool
	// Level is that of an admitted caller.
	Level string
}

// Serve answers with the page at a request's path, or with a 404 if there is none.
func (c *Catalog) Serve(w http.ResponseWriter, r *http.Request, reader Reader) {
	path := r.URL.Path

	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Vary", varyByCaller)

	if !IsDescription(path) && !IsPage(path) {
		http.NotFound(w, r)
		return
	}

	if path == a2a.CardPath {
		header.Set("Vary", a2a.VersionHeader+", "+varyByCaller)
	}

	if c.hasMore && reader.Level == "" && path != robotsPath {
		header.Set(moreHeader, "signed")
		header.Set("Access-Control-Expose-Headers", moreHeader)
	}

	header.Set("Cache-Control", "public, max-age=300")
	if reader.Signed {
		header.Set("Cache-Control", staticpage.CachePrivately)
	}

	c.choosePage(r, reader.Level).ServeHTTP(w, r)
}

// choosePage returns the page for a level, or its signed copy if there is one.
func (c *Catalog) choosePage(r *http.Request, level string) *staticpage.Page {
	path := r.URL.Path

	key := c.publicKey(path)
	if level != "" {
		key = pageKey{path: path, rank: c.rankOf[level]}
	}

	// Only public descriptions are signed. But that of ANP only links to the actions, so it suits every level.
	var signed *staticpage.Page
	if key.rank == publicRank || path == anpPath {
		signed = c.signed[path]
	}

	// A client that names no version gets the members of 0.3 too, unless the card is signed: no signature could cover
	// both layouts. A client that names 0.3 always gets them.
	if path == a2a.CardPath {
		version := r.Header.Get(a2a.VersionHeader)
		key.withV03 = strings.HasPrefix(version, "0.") || (version == "" && signed == nil)
	}

	if signed != nil && !key.withV03 {
		return signed
	}

	return c.page(key)
}
