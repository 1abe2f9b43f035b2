package webagent

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // the home page
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/internal/a2awire"
	"github.com/didwba/didwba/internal/document"
)

// described are the paths that are the agent's for every caller.
var described = []string{pathCollection, pathDescription, pathInterface, pathManifest, pathAgentJSON, a2awire.CardPath}

// keyOldCard is where the card for clients that name no version is kept.
const keyOldCard = "old card"

type page struct {
	mediaType, etag string
	body            []byte
	signed          bool
}

func (a *Agent) put(path, mediaType string, body []byte) {
	sum := sha256.Sum256(body)
	a.pages[path] = &page{mediaType: mediaType, etag: fmt.Sprintf(`"%x"`, sum[:12]), body: body}
}

func (a *Agent) describe(source json.RawMessage) error {
	a.pages = map[string]*page{}
	for path, body := range map[string][]byte{
		pathCollection: a.collection(), pathDescription: a.description(), pathInterface: a.openAPI(source), pathManifest: a.manifest(),
		pathAgentJSON: a.agentJSON(), a2awire.CardPath: a.card(false), keyOldCard: a.card(true),
	} {
		if a.put(path, "application/json", body); len(body) > document.MaxSize && path != keyOldCard {
			a.Skipped = append(a.Skipped, path+" is larger than the 8 MiB that clients read; leave some operations out")
		}
	}
	a.put(pathLLMs, "text/plain; charset=utf-8", a.llms())
	a.put(pathRobots, "text/plain; charset=utf-8", []byte("User-agent: *\nAllow: /\n\nAI-Action-Manifest: "+a.url(pathManifest)+"\n"))
	home, err := a.home()
	a.put("/", "text/html; charset=utf-8", home)
	return err
}

type link struct{ Protocol, URL string }

func (a *Agent) links() []link {
	links := []link{{"ANP", a.url(pathDescription)}, {"OpenAPI", a.url(pathInterface)}, {"AWAS", a.url(pathManifest)}}
	if !a.config.Static {
		links = append(links, link{"A2A", a.url(a2awire.CardPath)}, link{"agent.json", a.url(pathAgentJSON)})
	}
	return links
}

func (a *Agent) llms() []byte {
	text := fmt.Appendf(nil, "# %s\n\n> %s\n\nCallers sign their requests with a did:wba identity (RFC 9421).\n\n## Descriptions\n\n", strings.Join(strings.Fields(a.name), " "), a.about)
	for _, l := range a.links() {
		text = fmt.Appendf(text, "- [%s](%s)\n", l.Protocol, l.URL)
	}
	text = append(text, "\n## Actions\n\n"...)
	for _, one := range a.actions {
		text = fmt.Appendf(text, "- %q (%s): %s\n", one.ID, one.effect(), one.summary())
	}
	return text
}

//go:embed home.html
var homeSource string

func (a *Agent) home() ([]byte, error) {
	type row struct{ ID, Effect, Summary string }
	data := struct {
		Name, About, Origin string
		Links               []link
		Actions             []row
	}{Name: a.name, About: a.about, Origin: a.url(""), Links: a.links()}
	for _, one := range a.actions {
		data.Actions = append(data.Actions, row{one.ID, one.effect(), one.summary()})
	}
	var text bytes.Buffer
	err := template.Must(template.New("home").Parse(homeSource)).Execute(&text, data)
	return text.Bytes(), err
}

// ServePage answers a request for a description, and returns the status, or else 0.
// For a stranger, whom the service would not answer, it also has a home page and the
// like, and a 404 where clients look for other protocols.
func (a *Agent) ServePage(w http.ResponseWriter, r *http.Request, stranger func() bool) int {
	path := r.URL.Path
	p, guessed := a.pages[path], strings.HasPrefix(path, "/.well-known/") && !IsEndpoint(path) || path == "/agent/manifest.json"
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
	if !reads || p == nil && !guessed || !slices.Contains(described, path) && !stranger() {
		return 0
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", "*")
	if p == nil {
		http.NotFound(w, r)
		return http.StatusNotFound
	}
	if r.Method == http.MethodOptions {
		h.Set("Access-Control-Allow-Methods", "GET, HEAD")
		h.Set("Access-Control-Allow-Headers", "*")
		w.WriteHeader(http.StatusNoContent)
		return http.StatusNoContent
	}
	if path == a2awire.CardPath {
		// No signature could cover both layouts, so a signed card yields only to a named 0.3.
		version := r.Header.Get(a2awire.VersionHeader)
		if h.Set("Vary", a2awire.VersionHeader); version == "" && !p.signed || strings.HasPrefix(version, "0.") {
			p = a.pages[keyOldCard]
		}
	} else if !slices.Contains(described, path) {
		h.Set("Vary", "Signature, Authorization")
	}
	h.Set("Content-Type", p.mediaType)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	h.Set("Cache-Control", "public, max-age=300")
	h.Set("ETag", p.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(p.body))
	return http.StatusOK
}

// Signable are the paths of the ANP description and the A2A card.
const (
	SignableDescription = pathDescription
	SignableCard        = a2awire.CardPath
)

// Files returns the descriptions that need no endpoint, by path, and the card.
func (a *Agent) Files() map[string][]byte {
	files := map[string][]byte{}
	for path := range a.pages {
		if path != "/" && path != pathRobots && path != pathAgentJSON && path != keyOldCard {
			files[path] = a.pages[path].body
		}
	}
	return files
}

// UseSigned serves a signed copy in place of a description. Call it before serving.
func (a *Agent) UseSigned(path string, signed []byte) error {
	canonical := func(text []byte) string {
		text, _ = jcs.Transform(encode(without(text, "did", "proof", "signatures"))) // what fails differs
		return string(text)
	}
	members := document.Lenient[document.Object](signed)
	switch {
	case members.Get("proof") == nil && members.Get("signatures") == nil:
		return errors.New("it is not signed")
	case canonical(signed) != canonical(a.pages[path].body):
		return errors.New("it was signed for another file, origin or choice of operations")
	}
	a.put(path, "application/json", signed)
	a.pages[path].signed = true
	return nil
}
