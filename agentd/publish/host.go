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

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/hosting"
)

// maxHostAnswer leaves room for a document of the largest size, escaped as a JSON string.
const maxHostAnswer = 8 * did.MaxDocumentSize

// A hostStore is a didwba host. An upload names the version that get has fetched, so that
// no other upload can slip in between the check and the write.
type hostStore struct {
	op      *operation
	fetched map[did.DID]hostedDocument
}

// A hostedDocument is a document with the host's version number, which is 0 if the host lacks it.
type hostedDocument struct {
	*did.Document
	version uint64
}

func (h *hostStore) get(ctx context.Context, id did.DID) ([]byte, string, error) {
	hostURL := h.op.target.URL

	stored, err := h.send(ctx, http.MethodGet, hosting.Query(id), nil)
	if refusal, ok := errors.AsType[*HostError](err); ok && refusal.Code == hosting.CodeNotFound {
		return nil, hostURL, nil
	}
	if err != nil {
		return nil, "", err
	}

	doc, err := did.ParseDocument([]byte(stored.Document))
	if err != nil {
		return nil, "", fmt.Errorf("%s has a bad document for %s: %w", hostURL, id, err)
	}

	h.fetched[id] = hostedDocument{Document: doc, version: stored.Version}

	return doc.JSON(), hostURL, nil
}

func (h *hostStore) put(ctx context.Context, doc *did.Document) error {
	authority, err := h.findAuthority(ctx, doc)
	if err != nil {
		return err
	}

	upload, err := h.signUpload(ctx, doc, authority)
	if err != nil {
		return err
	}

	if authority.version == 0 && h.op.config.Invite != nil {
		upload.Invite, err = h.op.config.Invite(ctx, doc.ID())
		if err != nil {
			return err
		}
	}

	body, err := json.Marshal(upload)
	if err != nil {
		return err
	}

	if _, err := h.send(ctx, http.MethodPost, "", body); err != nil {
		return err
	}

	h.op.progressf("uploaded %s", doc.ID().URL())

	return nil
}

// findAuthority returns the document whose key must sign doc's upload: the host's version of doc,
// or else that of a predecessor. If the host has neither, doc signs for itself and needs an invite.
func (h *hostStore) findAuthority(ctx context.Context, doc *did.Document) (hostedDocument, error) {
	if own, ok := h.fetched[doc.ID()]; ok {
		return own, nil
	}

	for _, name := range doc.AlsoKnownAs() {
		predecessor, err := did.Parse(name)
		if err != nil || predecessor == doc.ID() || predecessor.Stable() != doc.ID().Stable() {
			continue
		}

		if _, _, err := h.get(ctx, predecessor); err != nil {
			return hostedDocument{}, err
		}

		if hosted, ok := h.fetched[predecessor]; ok {
			return hosted, nil
		}
	}

	return hostedDocument{Document: doc}, nil
}

// signUpload has the daemon sign doc's upload with a key of authority.
func (h *hostStore) signUpload(
	ctx context.Context, doc *did.Document, authority hostedDocument,
) (hosting.Upload, error) {
	keyID := h.uploadKey(doc, authority)
	request := agentd.UploadRequest{
		Identity: h.op.identity.Name,
		DID:      doc.ID(),
		Key:      keyID,
		Replaces: authority.version,
	}

	isUploadKey := func(method did.Method) bool { return method.ID == keyID }
	if slices.ContainsFunc(authority.RecoveryKeys(), isUploadKey) {
		request.Recovery = h.op.recovery
	}

	signature, err := callDaemon(ctx, h.op.Publisher, func(ctx context.Context) ([]byte, error) {
		return h.op.daemon.SignUpload(ctx, request)
	})
	if err != nil {
		return hosting.Upload{}, err
	}

	return hosting.Upload{
		Document:  string(doc.JSON()),
		Key:       keyID,
		Replaces:  authority.version,
		Signature: signature,
	}, nil
}

// uploadKey returns the id of the key that signs doc's upload.
func (h *hostStore) uploadKey(doc *did.Document, authority hostedDocument) string {
	// A host takes a superseded document only from the key that proved it.
	if _, superseded := doc.Successor(); superseded {
		prover, _ := doc.Prover()

		return prover
	}

	// In a recovery the binding key is lost. A first upload is the exception: only the binding key may sign it.
	recoveryKeys := authority.RecoveryKeys()
	if h.op.recovery != nil && authority.version > 0 && len(recoveryKeys) > 0 {
		return recoveryKeys[len(recoveryKeys)-1].ID
	}

	binding, _ := authority.BindingKey()

	return binding.ID
}

// withdraw has nothing to do: a host ends an announced successor when it takes another, or a deactivation.
func (*hostStore) withdraw(context.Context, *did.Document) error { return nil }

// straySuccessors finds none, because a host ends them by itself.
func (*hostStore) straySuccessors(did.DID, []did.DID) []*did.Document { return nil }

// deploy has nothing to do: a host derives a handle's record from the documents.
func (*hostStore) deploy(context.Context, did.DID, *did.HandleRecord) error { return nil }

// send makes one request to the host. A refusal is a [HostError].
func (h *hostStore) send(ctx context.Context, method, query string, body []byte) (hosting.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	hostURL := h.op.target.URL

	request, err := http.NewRequestWithContext(ctx, method, hostURL+hosting.Path+query, bytes.NewReader(body))
	if err != nil {
		return hosting.Stored{}, err
	}
	request.Header.Set("Content-Type", "application/json")

	// A redirect could take the invite elsewhere.
	response, err := crossorigin.FollowNone(h.op.network.transport, request)
	if err != nil {
		return hosting.Stored{}, fmt.Errorf("%s: %w", hostURL, err)
	}
	defer response.Body.Close()

	return readHostAnswer(hostURL, response)
}

func readHostAnswer(hostURL string, response *http.Response) (hosting.Stored, error) {
	status := response.StatusCode
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxHostAnswer))
	notAHost := fmt.Errorf("%s answered HTTP %d, and not as a didwba host would", hostURL, status)

	if status >= 200 && status < 300 {
		var stored hosting.Stored

		err := decoder.Decode(&stored)
		if err != nil || stored.Version == 0 {
			return hosting.Stored{}, notAHost
		}

		return stored, nil
	}

	var refusal hosting.Refusal

	err := decoder.Decode(&refusal)
	if err != nil || refusal.Code == "" || refusal.Message == "" {
		return hosting.Stored{}, notAHost
	}

	return hosting.Stored{}, &HostError{URL: hostURL, Status: status, Code: refusal.Code, Message: refusal.Message}
}
