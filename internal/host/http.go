package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/wire"
)

const handlePrefix = "/.well-known/handle/"

// ServeHTTP implements [http.Handler].
func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store") // a cached 404 would hide a first upload
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "ETag, Retry-After")
	methods := []string{http.MethodGet, http.MethodHead, http.MethodOptions}
	if r.URL.Path == hosting.Path {
		methods = append(methods, http.MethodPost)
	}
	allow := strings.Join(methods, ", ")
	var err error
	switch {
	case !slices.Contains(methods, r.Method):
		header.Set("Allow", allow)
		err = refuse(http.StatusMethodNotAllowed, codeRequest, "this URL takes %s", allow)
	case r.Method == http.MethodOptions:
		header.Set("Allow", allow)
		header.Set("Access-Control-Allow-Methods", allow)
		header.Set("Access-Control-Allow-Headers", "*")
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodPost:
		err = h.serveUpload(w, r)
	case r.URL.Path == hosting.Path:
		err = h.serveStored(w, r)
	case strings.HasPrefix(r.URL.Path, handlePrefix):
		err = h.serveHandle(w, r)
	default:
		err = h.serveDocument(w, r)
	}
	if err != nil {
		h.fail(w, r, err)
	}
}

func (h *Host) serveUpload(w http.ResponseWriter, r *http.Request) error {
	overLimit := h.attempts.spend(client(r), h.now())
	sent, err := readUpload(w, r)

	// Behind a proxy many share one address, and a stranger there must not hold up a rotation.
	if overLimit != nil && (err != nil || !h.fromMember(sent)) {
		return overLimit
	}
	if err != nil {
		return err
	}

	checked, err := h.check(sent)
	if err != nil {
		return err
	}

	accepted, err := h.accept(checked)
	if err != nil {
		return err
	}

	answer(w, http.StatusOK, accepted.stored())

	return nil
}

func readUpload(w http.ResponseWriter, r *http.Request) (hosting.Upload, error) {
	var sent hosting.Upload

	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxUpload))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return sent, tooLarge()
	}

	if err != nil || json.Unmarshal(body, &sent) != nil {
		return sent, refuse(http.StatusBadRequest, codeRequest,
			"the body is not an upload in JSON; send it with 'didwba publish --to'")
	}

	return sent, nil
}

func (h *Host) serveStored(w http.ResponseWriter, r *http.Request) error {
	id, err := did.Parse(r.URL.Query().Get("did"))
	if err != nil {
		return refuse(http.StatusBadRequest, codeRequest, "%v", err)
	}
	e, _ := h.lookUp(id.URL())
	if e == nil || e.Document.ID() != id {
		return refuse(http.StatusNotFound, hosting.CodeNotFound, "this host has no document for %s", id)
	}
	answer(w, http.StatusOK, e.stored())
	return nil
}

func (h *Host) serveDocument(w http.ResponseWriter, r *http.Request) error {
	switch e, known := h.lookUp(h.origin(r).String() + r.URL.EscapedPath()); {
	case !known:
		return refuse(http.StatusNotFound, hosting.CodeNotFound, "no document is hosted at this URL")
	case e == nil:
		return refuse(http.StatusGone, codeGone, "this DID was announced as a successor, and then abandoned")
	default:
		h.servePublic(w, r, e.Document.JSON())
		return nil
	}
}

func (h *Host) serveHandle(w http.ResponseWriter, r *http.Request) error {
	local := strings.TrimPrefix(r.URL.Path, handlePrefix)
	handle, _ := did.ParseHandle(local + "." + h.origin(r).Hostname())
	h.mu.RLock()
	owner := h.byHandle[handle]
	h.mu.RUnlock()
	if owner == nil || handle.Local() != strings.ToLower(local) {
		return refuse(http.StatusNotFound, "handle_not_found", "nobody has this handle")
	}
	b := owner.binding(handle)
	if b.Status == did.HandleRevoked {
		return refuse(http.StatusGone, "handle_revoked", "the handle %s is revoked for good", handle)
	}
	body, err := json.Marshal(b.record())
	if err == nil {
		h.servePublic(w, r, append(body, '\n'))
	}
	return err
}

func (h *Host) servePublic(w http.ResponseWriter, r *http.Request, body []byte) {
	w.Header().Set("Cache-Control", h.cacheControl)
	w.Header().Set("ETag", `"`+digest(string(body))[:32]+`"`)
	// No Last-Modified: two versions may share a second.
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

func (h *Host) lookUp(url string) (e *entry, known bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	e, known = h.byURL[url]
	return e, known
}

// origin returns the origin that r asks about. With a lone origin a proxy may
// rewrite Host, since each answer names its own subject.
func (h *Host) origin(r *http.Request) wire.Origin {
	if len(h.origins) == 1 {
		return h.origins[0]
	}
	return wire.NewOrigin("https", r.Host)
}

func (h *Host) fail(w http.ResponseWriter, r *http.Request, err error) {
	no, ok := errors.AsType[*refusal](err)
	switch {
	case !ok:
		h.log.Error("failed", "cause", err)
		no = refuse(http.StatusInternalServerError, codeInternal, "the host failed, and its log says why; try again later")
	case no.retryAfter > 0: // unlogged, or a flood would fill the log
		w.Header().Set("Retry-After", strconv.Itoa(int((no.retryAfter+time.Second-1)/time.Second)))
	case r.Method == http.MethodPost && r.URL.Path == hosting.Path:
		h.log.Info("refused", "status", no.status, "error", no.Code, "client", client(r), "cause", no.Message)
	}
	if strings.HasPrefix(r.URL.Path, handlePrefix) { // handles have an error body of their own
		answer(w, no.status, struct {
			Error   string `json:"error"`
			Message string `json:"message"`
		}{no.Code, no.Message})
		return
	}
	answer(w, no.status, no.Refusal)
}

func answer(w http.ResponseWriter, status int, body any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
