package daemon

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/wire"
)

// The daemon uses no network. It says which documents should be published, and a client
// publishes them, reads them back, and reports what it has seen live.

// documentsToPublish returns an identity's documents, in the order in which a didwba host takes them.
func (r *identityRecord) documentsToPublish() []agentd.PublicDocument {
	var rotation rotationRecord // Its zero value stands for no rotation.
	if r.Rotation != nil {
		rotation = *r.Rotation
	}

	var documents []agentd.PublicDocument

	// Awaited predecessors come first, since a successor can change only once its predecessor names it.
	for _, predecessor := range r.Retired {
		if predecessor.Awaited {
			documents = append(documents, agentd.PublicDocument{Document: predecessor.Document})
		}
	}

	// A recovery leaves the current document out, since the key that could upload it is lost.
	isBeingRecovered := rotation.Recovered && rotation.Successor != nil
	if !isBeingRecovered {
		documents = append(documents, agentd.PublicDocument{Document: r.Document, Live: r.Publication.Live})
	}

	if successor := rotation.Successor; successor != nil {
		documents = append(documents, agentd.PublicDocument{Document: successor.Document, Live: successor.Live})
	}

	for _, predecessor := range slices.Backward(r.Retired) {
		if !predecessor.Awaited {
			documents = append(documents, agentd.PublicDocument{
				Document: predecessor.Document,
				Live:     predecessor.Live,
				Past:     predecessor.DID != rotation.From,
			})
		}
	}

	for _, withdrawn := range r.Withdrawn {
		documents = append(documents, agentd.PublicDocument{
			Document:  withdrawn.Document,
			Live:      withdrawn.Live,
			Past:      !withdrawn.Awaited,
			Withdrawn: true,
		})
	}

	return documents
}

// allLive reports whether each document of the last change has been seen live.
func (r *identityRecord) allLive() bool {
	for _, document := range r.documentsToPublish() {
		if !document.Live && !document.Past {
			return false
		}
	}

	return true
}

// A liveRule returns whether a document is live now, given its text and whether it was live.
type liveRule func(document string, wasLive bool) bool

// updateLive applies a rule to each of an identity's documents. It changes copies
// of the record's slices and pointers, since snapshots share the originals.
func (r *identityRecord) updateLive(isLive liveRule) {
	r.Publication.Live = isLive(r.Document, r.Publication.Live)

	if r.Rotation != nil && r.Rotation.Successor != nil {
		r.Rotation = new(*r.Rotation)
		r.Rotation.Successor = new(*r.Rotation.Successor)
		r.Rotation.Successor.updateLive(isLive)
	}

	r.Retired = slices.Clone(r.Retired)
	for i := range r.Retired {
		r.Retired[i].updateLive(isLive)
	}

	r.Withdrawn = slices.Clone(r.Withdrawn)
	for i := range r.Withdrawn {
		r.Withdrawn[i].updateLive(isLive)
	}
}

func (r *documentRecord) updateLive(isLive liveRule) {
	r.Live = isLive(r.Document, r.Live)
	if r.Live {
		r.Awaited = false
	}
}

// confirmLive records that doc, the identity's current document, is live.
func (r *identityRecord) confirmLive(doc *did.Document) {
	if r.Publication.Seen != doc.Digest() || r.Publication.Since.IsZero() {
		r.Publication.Since = time.Now().UTC()
	}

	r.Publication.Live = true
	r.Publication.Seen = doc.Digest()
	r.Publication.Dated = dateOf(doc)
	r.Restored = false
}

// handleListDocuments returns what an identity should have published, and what that may replace.
func (d *Daemon) handleListDocuments(call *apiCall, _ api.Empty) (agentd.DocumentSet, error) {
	identity, err := d.beginEdit(call, call.identityName()) // The edit is only read, and never saved.
	if err != nil {
		return agentd.DocumentSet{}, err
	}

	publication := identity.Publication
	everPublished := publication.Live || publication.Seen != "" || !publication.Dated.IsZero()

	reply := agentd.DocumentSet{
		Identity:  identity.public(),
		Documents: identity.documentsToPublish(),
		Earlier:   identity.Earlier,
		Published: publication.Dated,
		First:     !everPublished && !identity.Restored,
		Restored:  identity.Restored,
		Handle:    identity.recordOfHandle(),
	}

	if publication.Live {
		reply.LiveSince = publication.Since
	}

	// The last version that was seen may always be replaced, even once it is too old for Earlier.
	if publication.Seen != "" && !slices.Contains(identity.Earlier, publication.Seen) {
		reply.Earlier = append(slices.Clip(identity.Earlier), publication.Seen)
	}

	return reply, nil
}

// recordOfHandle returns the record of the handle that the document names, or nil.
// Its generation rises with each new DID, and with the deactivation.
func (e *edit) recordOfHandle() *did.HandleRecord {
	handle, ok := e.doc.Handle()
	if !ok {
		return nil
	}

	generation := 1 + len(e.Retired)
	status := did.HandleActive
	if e.Deactivated {
		generation++
		status = did.HandleRevoked
	}

	return &did.HandleRecord{Handle: handle, DID: e.DID, Status: status, Generation: strconv.Itoa(generation)}
}

func (d *Daemon) handleSetPublication(call *apiCall, publication agentd.Publication) (api.Empty, error) {
	if !isFolderPublication(publication) && !isHostPublication(publication) {
		return api.Empty{}, errorf(agentd.CodeBadRequest,
			"want an absolute dir, with an absolute exec_dir for any exec, or else only the url of a host")
	}

	target := publicationTarget(publication)

	err := d.state.update(func(next *state) error {
		identity, err := next.find(call.identityName())
		if err != nil {
			return err
		}

		// After a change of target, each document must be published and seen again.
		if identity.Publication.publicationTarget != target {
			identity.Publication.publicationTarget = target
			identity.updateLive(func(string, bool) bool { return false })
		}

		return nil
	})

	return api.Empty{}, err
}

func isFolderPublication(publication agentd.Publication) bool {
	if publication.Exec != "" && !filepath.IsAbs(publication.ExecDir) {
		return false
	}

	return filepath.IsAbs(publication.Dir) && publication.URL == ""
}

func isHostPublication(publication agentd.Publication) bool {
	_, err := wire.ParseOrigin(publication.URL)
	hasOnlyURL := publication == agentd.Publication{URL: publication.URL}

	return err == nil && hasOnlyURL
}

// handleSeen marks the identity's document that has a digest as live.
func (d *Daemon) handleSeen(_ *apiCall, message api.Seen) (api.Empty, error) {
	err := d.state.update(func(next *state) error {
		identity, err := next.find(message.Identity)
		if err != nil {
			return err
		}

		var seen *did.Document
		identity.updateLive(func(text string, wasLive bool) bool {
			doc, err := did.ParseDocument([]byte(text))
			if err != nil || doc.Digest() != message.Digest {
				return wasLive
			}

			seen = doc

			return true
		})
		if seen == nil {
			return errorf(agentd.CodeConflict,
				"that is not a current document of %s; another command may have changed it", identity.Name)
		}

		if seen.ID() == identity.DID {
			identity.confirmLive(seen)
		}

		return nil
	})

	return api.Empty{}, err
}

// handleSignUpload signs an upload to a didwba host. The client picks one of the
// identity's own documents by its DID, and cannot supply another.
func (d *Daemon) handleSignUpload(call *apiCall, request agentd.UploadRequest) (api.UploadReply, error) {
	identity, err := d.state.get().find(request.Identity)
	if err != nil {
		return api.UploadReply{}, err
	}
	call.event.Identity = identity.Name
	call.event.Detail = request.DID.String()

	documents := identity.documentsToPublish()
	i := slices.IndexFunc(documents, func(document agentd.PublicDocument) bool {
		return did.Inspect([]byte(document.Document)).ID == request.DID.String()
	})
	if i < 0 {
		return api.UploadReply{}, errorf(agentd.CodeNotFound,
			"%s has no document to publish for that DID", identity.Name)
	}

	key, err := d.loadUploadKey(call.Context(), identity, request)
	if err != nil {
		return api.UploadReply{}, err
	}

	upload := hosting.Upload{Document: documents[i].Document, Key: request.Key, Replaces: request.Replaces}
	signature, err := key.Sign(upload.Message())

	return api.UploadReply{Signature: signature}, err
}

// loadUploadKey returns the request's recovery key if it has one, and else the identity's key that it names.
func (d *Daemon) loadUploadKey(
	ctx context.Context, identity *identityRecord, request agentd.UploadRequest,
) (*did.PrivateKey, error) {
	if request.Recovery != nil {
		_, key, err := openRecovery(*request.Recovery)
		return key, err
	}

	credential, err := d.keys.credential(ctx, identity, request.Key)

	return credential.Key, err
}
