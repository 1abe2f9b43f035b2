package publish

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
)

const hostTimeout = 30 * time.Second

// A host is a didwba host. An upload replaces the version that get saw, so that
// nothing slips in between the check and the write.
type host struct {
	*Publisher
	stored map[did.DID]storedDocument
}

type storedDocument struct {
	*did.Document
	version uint64
}

func (h *host) get(ctx context.Context, id did.DID) ([]byte, string, error) {
	stored, err := h.exchange(ctx, http.MethodGet, hosting.Query(id), nil)
	if refusalCode(err) == hosting.CodeNotFound {
		return nil, h.Target.URL, nil
	} else if err != nil {
		return nil, "", err
	}
	doc, err := did.ParseDocument([]byte(stored.Document))
	if err != nil {
		return nil, "", fmt.Errorf("%s has a bad document for %s: %w", h.Target.URL, id, err)
	}
	h.stored[id] = storedDocument{doc, stored.Version}
	return doc.JSON(), h.Target.URL, nil
}

// authority returns the document whose key must sign doc's upload: its own last
// version, its predecessor's, or with an invite itself.
func (h *host) authority(ctx context.Context, doc *did.Document) (storedDocument, error) {
	for _, name := range append([]string{doc.ID().String()}, doc.AlsoKnownAs()...) {
		id, err := did.Parse(name)
		if err != nil || id.Stable() != doc.ID().Stable() {
			continue
		}
		if id != doc.ID() {
			if _, _, err := h.get(ctx, id); err != nil {
				return storedDocument{}, err
			}
		}
		if stored, ok := h.stored[id]; ok {
			return stored, nil
		}
	}
	return storedDocument{Document: doc}, nil
}

func (h *host) put(ctx context.Context, doc *did.Document) error {
	by, err := h.authority(ctx, doc)
	if err != nil {
		return err
	}

	request := agentd.UploadRequest{Identity: h.Name, DID: doc.ID(), Key: h.uploadKey(doc, by), Replaces: by.version}
	if slices.ContainsFunc(by.RecoveryKeys(), func(m did.Method) bool { return m.ID == request.Key }) {
		request.Recovery = h.Recovery
	}

	upload := hosting.Upload{Document: string(doc.JSON()), Key: request.Key, Replaces: request.Replaces}
	upload.Signature, err = ask(ctx, h.Publisher, func(ctx context.Context) ([]byte, error) {
		return h.Daemon.SignUpload(ctx, request)
	})
	if err != nil {
		return err
	}

	if by.version == 0 {
		if upload.Invite, err = h.Invite(); err != nil {
			return err
		}
	}

	body, err := json.Marshal(upload)
	if err != nil {
		return err
	}

	if _, err := h.exchange(ctx, http.MethodPost, "", body); err != nil {
		return err
	}

	h.notef("uploaded %s", doc.ID().URL())

	return nil
}

// uploadKey returns the key of by that signs doc's upload.
func (h *host) uploadKey(doc *did.Document, by storedDocument) string {
	if _, superseded := doc.Successor(); superseded {
		prover, _ := doc.Prover()

		return prover
	}

	recoveryKeys := by.RecoveryKeys()
	if h.Recovery != nil && by.version > 0 && len(recoveryKeys) > 0 {
		return recoveryKeys[len(recoveryKeys)-1].ID
	}

	binding, _ := by.BindingKey()

	return binding.ID
}

// withdraw has nothing to do: a host ends an announced successor when it takes another, or a deactivation.
func (*host) withdraw(context.Context, *did.Document) error { return nil }

// successors finds none, for the same reason.
func (*host) successors(did.DID, []did.DID) []*did.Document { return nil }

// deploy has nothing to do: a host derives a handle's record from the documents.
func (*host) deploy(context.Context, did.DID, *did.HandleRecord) error { return nil }

func refusalCode(err error) string {
	if refusal, ok := errors.AsType[*hosting.Refusal](err); ok {
		return refusal.Code
	}
	return ""
}

func (h *host) exchange(ctx context.Context, method, query string, body []byte) (stored hosting.Stored, err error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, h.Target.URL+hosting.Path+query, bytes.NewReader(body))
	if err != nil {
		return stored, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := h.Transport.RoundTrip(req) // no redirect may take the invite elsewhere
	if err != nil {
		return stored, fmt.Errorf("%s: %w", h.Target.URL, err)
	}
	defer resp.Body.Close()
	answer, refusal := json.NewDecoder(io.LimitReader(resp.Body, 8*did.MaxDocumentSize)), &hosting.Refusal{}
	switch ok := resp.StatusCode/100 == 2; {
	case ok && answer.Decode(&stored) == nil && stored.Version > 0:
		return stored, nil
	case !ok && answer.Decode(refusal) == nil && refusal.Code != "" && refusal.Message != "":
		return stored, &HostError{h.Target.URL, resp.StatusCode, refusal}
	}
	return stored, fmt.Errorf("%s answered HTTP %d, and not as a didwba host would", h.Target.URL, resp.StatusCode)
}

// A HostError is a host's refusal.
type HostError struct {
	URL    string
	Status int
	*hosting.Refusal
}

func (e *HostError) Error() string { return fmt.Sprintf("%s refused: %.500s", e.URL, e.Message) }

func (e *HostError) Unwrap() error { return e.Refusal }
