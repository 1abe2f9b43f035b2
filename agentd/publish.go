package agentd

import (
	"context"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// A Publication is where an identity's documents go. The daemon only remembers
// the place. A client writes the documents there, reads them back, and calls [Client.Seen].
type Publication struct {
	// Dir is the absolute path of a web root.
	Dir string `json:"dir,omitempty"`
	// Exec is a shell command that deploys Dir, and ExecDir is where it runs.
	Exec    string `json:"exec,omitempty"`
	ExecDir string `json:"exec_dir,omitempty"`
	// URL is the origin of a didwba host, in place of Dir.
	URL string `json:"url,omitempty"`
}

// IsZero reports whether p names no place.
func (p Publication) IsZero() bool { return p == Publication{} }

// DocumentSet is the set of documents that an identity should have published now.
type DocumentSet struct {
	// Identity is as it was when the set was read.
	Identity Identity `json:"identity"`
	// Documents are in the order in which they must go live.
	Documents []PublicDocument `json:"documents"`
	// Earlier holds the [did.Document.Digest] of each version that Documents may replace.
	Earlier []string `json:"earlier,omitempty"`
	// Published is the proof's date of the latest version that is known to have been published.
	// An older version may be replaced too. Any other version was published from another machine.
	Published time.Time `json:"published,omitzero"`
	// LiveSince is when the current document was first seen live.
	LiveSince time.Time `json:"live_since,omitzero"`
	// First says that no version is known to have been published, from here or elsewhere.
	First bool `json:"first,omitempty"`
	// Restored says that the identity is from a backup, and has not been seen live since.
	Restored bool `json:"restored,omitempty"`
	// Handle is the record of the handle that the document names, if it names one.
	Handle *did.HandleRecord `json:"handle,omitempty"`
}

// PublicDocument is the document of one DID: the identity's own, a predecessor's or a successor's.
type PublicDocument struct {
	Document string `json:"document"`
	// Live says that the DID's URL has been seen to serve Document.
	Live bool `json:"live"`
	// Past marks a predecessor that was retired earlier, and whose keys are gone.
	Past bool `json:"past,omitempty"`
	// Withdrawn marks a successor that never came into force. Its document is a
	// deactivated one. A URL that serves no document counts as live too.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// An AdoptRequest tells the daemon what was published from elsewhere.
type AdoptRequest struct {
	Identity string `json:"identity,omitempty"`
	// Document is a version of the identity's document that the daemon does not know.
	// It takes the place of the daemon's version.
	Document string `json:"document,omitempty"`
	// Replace keeps the daemon's version, and dates it later than Document. That could bring
	// back a dropped key, so it is allowed in two cases only: the DID was made anew here, or
	// Document is an edit with no valid proof that still lists all of the daemon's keys.
	Replace bool `json:"replace,omitempty"`
	// Abandoned is as in [RotateRequest].
	Abandoned []string `json:"abandoned,omitempty"`
}

// An UploadRequest asks for the signature that a didwba host requires of an upload.
type UploadRequest struct {
	Identity string `json:"identity,omitempty"`
	// DID picks one document of the identity's [DocumentSet].
	DID did.DID `json:"did"`
	// Key is the DID URL of a key of the identity, or of the recovery key.
	Key string `json:"key"`
	// Replaces is the host's number of the version that the upload replaces.
	Replaces uint64 `json:"replaces"`
	// Recovery, if set, holds the key that signs.
	Recovery *Recovery `json:"recovery,omitempty"`
}

// A ServiceRequest changes a document's services.
type ServiceRequest struct {
	Identity string `json:"identity,omitempty"`
	// ID is a fragment, such as "ad". A service with the same ID is replaced.
	ID string `json:"id"`
	// With no Type and no Endpoint, the service is removed.
	Type     string `json:"type,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`
}

// SetPublication records where the named identity is published.
func (c *Client) SetPublication(ctx context.Context, name string, publication Publication) error {
	return postNoReply(ctx, c, forIdentity("publication", name), publication)
}

// DocumentSet returns the documents that the named identity should have published.
func (c *Client) DocumentSet(ctx context.Context, name string) (DocumentSet, error) {
	return get[DocumentSet](ctx, c, forIdentity("editions", name))
}

// Seen records that a document of the named identity's [DocumentSet] was served at its public URL.
func (c *Client) Seen(ctx context.Context, name string, live *did.Document) error {
	return postNoReply(ctx, c, "seen", api.Seen{Identity: name, Digest: live.Digest()})
}

// Adopt prepares a change to a document that was last published from elsewhere.
func (c *Client) Adopt(ctx context.Context, request AdoptRequest) (Identity, error) {
	return post[Identity](ctx, c, "adopt", request)
}

// SignUpload returns the signature of an upload to a didwba host.
func (c *Client) SignUpload(ctx context.Context, request UploadRequest) ([]byte, error) {
	reply, err := post[api.UploadReply](ctx, c, "upload", request)
	return reply.Signature, err
}

// SetService adds, replaces or removes a service, and proves the document again.
func (c *Client) SetService(ctx context.Context, request ServiceRequest) (Identity, error) {
	return post[Identity](ctx, c, "service", request)
}
