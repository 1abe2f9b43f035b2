package publish

import (
	"context"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	didhost "github.com/didwba/didwba/internal/host"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

const modelOrigin = "https://id.test" // answered in this process, and never dialled

// A web is the model's web server: a real didwba host, or a site to which a folder is deployed.
// It checks each version of a document as it goes live.
type web struct {
	t      *testing.T
	target agentd.Publication
	host   *didhost.Host // nil for a folder
	data   string        // the host's

	// late holds back deploys, or a host's uploads. down fails every request.
	late, down bool

	served  map[did.DID]*did.Document
	offered map[did.DID]bool // the DIDs that a host has been asked about
	ended   map[did.DID]bool
	dropped map[string]bool // by thumbprint
	first   did.DID
	// services are those that have been in force. The model removes none.
	services map[string]bool
}

func newWeb(t *testing.T, hosted bool) *web {
	w := &web{
		t:        t,
		served:   map[did.DID]*did.Document{},
		offered:  map[did.DID]bool{},
		ended:    map[did.DID]bool{},
		dropped:  map[string]bool{},
		services: map[string]bool{},
	}

	if !hosted {
		w.newFolder()

		return w
	}

	w.data = t.TempDir()
	w.target.URL = modelOrigin
	w.host = testenv.Must(didhost.Open(didhost.Config{
		Dir:     w.data,
		Origins: []wire.Origin{testenv.Must(wire.ParseOrigin(modelOrigin))},
		MaxAge:  -1,
		Logger:  slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(func() { w.host.Close() })

	return w
}

// newFolder starts from an empty one. What the last one had not deployed is lost.
func (w *web) newFolder() {
	if w.host == nil {
		w.target.Dir = w.t.TempDir()
	}
}

// RoundTrip implements [http.RoundTripper].
func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	isWanted := func(id did.DID) bool { return id.URL() == r.URL.String() }
	answer := httptest.NewRecorder()
	w.update()

	switch {
	case w.down, w.late && r.Method == http.MethodPost:
		return nil, &resolver.Error{URL: r.URL.String(), Kind: resolver.ErrUnreachable}
	case w.host != nil:
		if id, err := did.Parse(r.URL.Query().Get("did")); err == nil {
			w.offered[id] = true
		}

		w.host.ServeHTTP(answer, r)
		w.update()
	case !slices.ContainsFunc(slices.Collect(maps.Keys(w.served)), isWanted):
		answer.WriteHeader(http.StatusNotFound)
	}

	return answer.Result(), nil
}

// Resolve serves the publisher and the verifier.
func (w *web) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	w.update()

	switch {
	case w.down:
		return nil, &resolver.Error{URL: id.URL(), Kind: resolver.ErrUnreachable}
	case w.served[id] == nil:
		return nil, &resolver.Error{URL: id.URL(), Kind: resolver.ErrNotFound}
	}

	return w.served[id], nil
}

// update brings served up to date. A deploy copies files, and deletes none.
func (w *web) update() {
	next := maps.Clone(w.served)
	take := func(text []byte) {
		for _, doc := range w.served {
			if string(doc.JSON()) == string(text) {
				return
			}
		}

		doc := testenv.Must(did.ParseDocument(text))
		next[doc.ID()] = doc
	}

	for id := range w.offered {
		answer := httptest.NewRecorder()
		w.host.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, id.URL(), nil))

		if answer.Code == http.StatusOK {
			take(answer.Body.Bytes())
		} else {
			delete(next, id)
		}
	}

	if w.host == nil && !w.late {
		testenv.Check(filepath.WalkDir(w.target.Dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "did.json" {
				take(testenv.Must(os.ReadFile(path)))
			}

			return err
		}))
	}

	w.goLive(next)
}

// goLive holds that nothing which has ended returns.
func (w *web) goLive(next map[did.DID]*did.Document) {
	for id, doc := range next {
		before := w.served[id]
		if doc == before {
			continue
		}

		if before != nil && !proofDate(doc).After(proofDate(before)) && !doc.Deactivated() {
			w.t.Fatalf("%s: the version of %s follows that of %s", id, proofDate(doc), proofDate(before))
		}

		if w.ended[id] {
			w.t.Fatalf("%s had ended, and has a new document", id)
		}

		for _, key := range usableKeys(doc) {
			if w.dropped[key] {
				w.t.Fatalf("the dropped key %s is back in %s", key, doc.JSON())
			}
		}
	}

	for id, before := range w.served {
		doc := next[id]
		if doc == nil || doc.Deactivated() {
			w.ended[id] = true

			continue
		}

		for _, key := range usableKeys(before) {
			w.dropped[key] = w.dropped[key] || !slices.Contains(usableKeys(doc), key)
		}
	}

	w.served = next
	w.checkServices()
}

// checkServices holds that no change is undone by a machine that did not know of it.
func (w *web) checkServices() {
	doc := w.inForce()
	if doc == nil {
		return
	}

	for _, service := range doc.Services() {
		w.services[service.Endpoint] = true
	}

	if len(doc.Services()) != len(w.services) {
		w.t.Fatalf("of the services %v, some are missing from %s", w.services, doc.JSON())
	}
}

// inForce returns the active document that the first DID leads to, or nil.
func (w *web) inForce() *did.Document {
	doc := w.served[w.first]
	for doc != nil && doc.Deactivated() {
		successor, _ := doc.Successor()
		doc = w.served[successor]
	}

	return doc
}

func (w *web) invite(context.Context, did.DID) (string, error) {
	invitation, err := didhost.Invite(w.data, "alice", time.Hour)

	return invitation.Secret, err
}

// usableKeys returns the thumbprints of the keys that can sign a request or name a successor.
func usableKeys(doc *did.Document) (keys []string) {
	for _, method := range append(doc.Authentication(), doc.RecoveryKeys()...) {
		keys = append(keys, method.Key.Thumbprint())
	}

	return keys
}
