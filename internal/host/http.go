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

// handlePrefix starts the path of each handle's record.
const handlePrefix = "/.well-known/handle/"

// ServeHTTP implements [http.Handler].
func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store") // a cached 404 would hide a first upload
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "ETag, Retry-After")

	if err := h.route(w, r); err != nil {
		h.writeError(w, r, err)
	}
}

// route writes the answer to a request, or returns an error for its caller to write.
func (h *Host) route(w http.ResponseWriter, r *http.Request) error {
	methods := []string{http.MethodGet, http.MethodHead, http.MethodOptions}
	if r.URL.Path == hosting.Path {
		methods = append(methods, http.MethodPost)
	}
	allow := strings.Join(methods, ", ")

	switch {
	case !slices.Contains(methods, r.Method):
		w.Header().Set("Allow", allow)
		return refuse(http.StatusMethodNotAllowed, codeRequest, "this URL takes %s", allow)
	case r.Method == http.MethodOptions:
		servePreflight(w, allow)
		return nil
	case r.Method == http.MethodPost:
		return h.serveUpload(w, r)
	case r.URL.Path == hosting.Path:
		return h.serveStored(w, r)
	case strings.HasPrefix(r.URL.Path, handlePrefix):
		return h.serveHandle(w, r)
	default:
		return h.serveDocument(w, r)
	}
}

func servePreflight(w http.ResponseWriter, allow string) {
	header := w.Header()
	header.Set("Allow", allow)
	header.Set("Access-Control-Allow-Methods", allow)
	header.Set("Access-Control-Allow-Headers", "*")
	header.Set("Access-Control-Max-Age", "86400")

	w.WriteHeader(http.StatusNoContent)
}

func (h *Host) serveUpload(w http.ResponseWriter, r *http.Request) error {
	limitErr := h.attempts.count(clientAddress(r), h.now())
	sent, readErr := readUpload(w, r)

	// Members are exempt from the limit. Behind a proxy many clients share one address,
	// and a stranger among them must not hold up a rotation.
	if limitErr != nil {
		exempt := readErr == nil && h.isFromMember(sent)
		if !exempt {
			return limitErr
		}
	}

	if readErr != nil {
		return readErr
	}

	parsed, err := h.parseUpload(sent)
	if err != nil {
		return err
	}

	accepted, err := h.accept(parsed)
	if err != nil {
		return err
	}

	writeJSON(w, http.StatusOK, accepted.stored())

	return nil
}

func readUpload(w http.ResponseWriter, r *http.Request) (hosting.Upload, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxUploadSize))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return hosting.Upload{}, tooLarge()
	}
	if err != nil {
		return hosting.Upload{}, notAnUpload()
	}

	var sent hosting.Upload
	if err := json.Unmarshal(body, &sent); err != nil {
		return hosting.Upload{}, notAnUpload()
	}

	return sent, nil
}

// serveStored answers a publisher with a document and its version number.
func (h *Host) serveStored(w http.ResponseWriter, r *http.Request) error {
	id, err := did.Parse(r.URL.Query().Get("did"))
	if err != nil {
		return refuse(http.StatusBadRequest, codeRequest, "%v", err)
	}

	// A did:wba and a did:web DID can have the same URL.
	found, _ := h.entryAt(id.URL())
	if found == nil || found.Document.ID() != id {
		return refuse(http.StatusNotFound, hosting.CodeNotFound, "this host has no document for %s", id)
	}

	writeJSON(w, http.StatusOK, found.stored())

	return nil
}

func (h *Host) serveDocument(w http.ResponseWriter, r *http.Request) error {
	found, known := h.entryAt(h.originOf(r).String() + r.URL.EscapedPath())
	if !known {
		return refuse(http.StatusNotFound, hosting.CodeNotFound, "no document is hosted at this URL")
	}

	if found == nil {
		return refuse(http.StatusGone, codeGone, "this DID was announced as a successor, and then abandoned")
	}

	h.serveCacheable(w, r, found.Document.JSON())

	return nil
}

func (h *Host) serveHandle(w http.ResponseWriter, r *http.Request) error {
	localPart := strings.TrimPrefix(r.URL.Path, handlePrefix)
	handle, _ := did.ParseHandle(localPart + "." + h.originOf(r).Hostname()) // nobody owns the zero handle

	// A local part with a dot would have parsed as a handle on another domain.
	owner := h.handleOwner(handle)
	if owner == nil || handle.Local() != strings.ToLower(localPart) {
		return refuse(http.StatusNotFound, codeHandleNotFound, "nobody has this handle")
	}

	binding := owner.bindingOf(handle)
	if binding.Status == did.HandleRevoked {
		return refuse(http.StatusGone, codeHandleRevoked, "the handle %s is revoked for good", handle)
	}

	body, err := json.Marshal(binding.record())
	if err != nil {
		return err
	}

	h.serveCacheable(w, r, append(body, '\n'))

	return nil
}

// serveCacheable serves a public file with an ETag. It sends no Last-Modified, because two
// versions may share a second.
func (h *Host) serveCacheable(w http.ResponseWriter, r *http.Request, body []byte) {
	tag := digest(string(body))[:32]

	w.Header().Set("Cache-Control", h.cacheControl)
	w.Header().Set("ETag", `"`+tag+`"`)

	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

// originOf returns the origin that a request asks about. With a single origin the Host header is
// ignored, so that a proxy may rewrite it. That is safe because each answer names its own subject.
func (h *Host) originOf(r *http.Request) wire.Origin {
	if len(h.origins) == 1 {
		return h.origins[0]
	}

	return wire.NewOrigin("https", r.Host)
}

// A handleErrorBody is a refusal in the form that the handle specification asks for.
type handleErrorBody struct {
	Error   string `json:"error"`
	Message string `json:"message"`
}

// writeError answers with a [refusal]. Any other error is for the log alone.
func (h *Host) writeError(w http.ResponseWriter, r *http.Request, err error) {
	refused, isRefusal := errors.AsType[*refusal](err)

	switch {
	case !isRefusal:
		h.log.Error("failed", "cause", err)
		refused = refuse(http.StatusInternalServerError, codeInternal,
			"the host failed, and its log says why; try again later")

	case refused.retryAfter > 0:
		// This is not logged, since a flood would fill the log.
		secondsRoundedUp := (refused.retryAfter + time.Second - 1) / time.Second
		w.Header().Set("Retry-After", strconv.Itoa(int(secondsRoundedUp)))

	case r.Method == http.MethodPost && r.URL.Path == hosting.Path:
		h.log.Info("refused",
			"status", refused.status, "error", refused.Code, "client", clientAddress(r), "cause", refused.Message)
	}

	if strings.HasPrefix(r.URL.Path, handlePrefix) {
		writeJSON(w, refused.status, handleErrorBody{Error: refused.Code, Message: refused.Message})
		return
	}

	writeJSON(w, refused.status, refused.Refusal)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}
