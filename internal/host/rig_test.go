package host

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

// A rig is a host for id.test, called with no network.
type rig struct {
	*Host
	t   *testing.T
	dir string
}

func config(dir string) Config {
	return Config{Dir: dir, Origins: []wire.Origin{wire.NewOrigin("https", "id.test")}, Logger: slog.New(slog.DiscardHandler)}
}

func openRig(t *testing.T, dir string) *rig {
	r := &rig{testenv.Must(Open(config(dir))), t, dir}
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) reopen() {
	testenv.Check(r.Close())
	r.Host = testenv.Must(Open(config(r.dir)))
}

func (r *rig) invite(path string) string { return testenv.Must(Invite(r.dir, path, time.Hour)).Secret }

func (r *rig) do(method, url string, body []byte) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, httptest.NewRequest(method, url, bytes.NewReader(body)))
	return w
}

func (r *rig) post(u hosting.Upload) *httptest.ResponseRecorder {
	return r.do(http.MethodPost, hosting.Path, testenv.Must(json.Marshal(u)))
}

// want posts u, which must be refused with code, or accepted if that is empty.
func (r *rig) want(code string, u hosting.Upload) {
	r.t.Helper()
	w := r.post(u)
	var no hosting.Refusal
	testenv.Check(json.Unmarshal(w.Body.Bytes(), &no))
	if no.Code != code || (w.Code == http.StatusOK) != (code == "") {
		r.t.Fatalf("got %d %q (%s), want %q", w.Code, no.Code, no.Message, code)
	}
}

func (r *rig) serves(doc *did.Document) {
	r.t.Helper()
	if w := r.do(http.MethodGet, doc.ID().URL(), nil); !bytes.Equal(w.Body.Bytes(), doc.JSON()) {
		r.t.Fatalf("got %d %s, want %s", w.Code, w.Body, doc.JSON())
	}
}

func (r *rig) status(url string, want int) {
	r.t.Helper()
	if w := r.do(http.MethodGet, url, nil); w.Code != want {
		r.t.Fatalf("%s: got %d %s, want %d", url, w.Code, w.Body, want)
	}
}

func (r *rig) record(id did.DID, status did.HandleStatus, generation string) {
	r.t.Helper()
	var got did.HandleRecord
	testenv.Check(json.Unmarshal(r.do(http.MethodGet, handlePrefix+"al", nil).Body.Bytes(), &got))
	if got.Handle.String() != "al.id.test" || got.DID != id || got.Status != status || got.Generation != generation {
		r.t.Fatalf("got %v, want %s %s %s", got, id, status, generation)
	}
}

// join hosts a new identity with a recovery key, at version 1.
func (r *rig) join(path string) (*did.Identity, did.Credential) {
	r.t.Helper()
	id := create(path, did.E1)
	recovery := testenv.Must(did.NewCredential(id.Document.ID(), "recovery"))
	id.Document = revise(id, did.Revision{Assertion: []did.Method{recovery.Method()}})
	r.want("", first(id, r.invite(path)))
	return id, recovery
}

func create(path string, profile did.Profile) *did.Identity {
	return testenv.Must(did.Create(did.Template{Location: "id.test/" + path, Profile: profile}))
}

func signed(doc *did.Document, by did.Credential, replaces uint64) hosting.Upload {
	u := hosting.Upload{Document: string(doc.JSON()), Key: by.ID, Replaces: replaces}
	u.Signature = testenv.Must(by.Key.Sign(u.Message()))
	return u
}

func first(id *did.Identity, invite string) hosting.Upload {
	u := signed(id.Document, id.Binding, 0)
	u.Invite = invite
	return u
}

func revise(id *did.Identity, r did.Revision) *did.Document {
	return testenv.Must(id.Document.Revise(r, id.Binding))
}

// changed returns a document with a new request key.
func changed(id *did.Identity) *did.Document {
	return revise(id, did.Revision{Authentication: []did.Method{testenv.Must(did.NewCredential(id.Document.ID(), "request")).Method()}})
}

func withHandle(id *did.Identity, local string) *did.Document {
	return revise(id, did.Revision{Services: []did.Service{{
		ID: id.Document.ID().String() + "#handle", Types: []string{did.HandleService}, Endpoint: "https://id.test" + handlePrefix + local,
	}}})
}

func superseded(id, next *did.Identity, by did.Credential) *did.Document {
	return testenv.Must(id.Document.Revise(did.Revision{Deactivate: true, Successor: next.Document.ID()}, by))
}
