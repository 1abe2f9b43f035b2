package agentd

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// A Publication is where an identity's documents go. The daemon only remembers
// it: a client writes them there, reads them back, and calls [Client.Seen].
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

// Editions are what an identity should have published now.
type Editions struct {
	// Identity is as it was when these were read.
	Identity Identity `json:"identity"`
	// Documents are in the order in which they must go live.
	Documents []Edition `json:"documents"`
	// Earlier holds the [did.Document.Digest] of versions that these may replace.
	Earlier []string `json:"earlier,omitempty"`
	// Published is the proof's date of the latest version that is known to have been published.
	// An older one may be replaced too. Any other version comes from somewhere else.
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

// An Edition is one DID's document.
type Edition struct {
	Document string `json:"document"`
	Live     bool   `json:"live"`
	// Past marks a predecessor that was retired earlier, and whose keys are gone.
	Past bool `json:"past,omitempty"`
	// Withdrawn marks a successor that never came into force. Its document is a
	// deactivated one. It is enough if its URL serves none.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// An AdoptRequest tells the daemon what was published from elsewhere.
type AdoptRequest struct {
	Identity string `json:"identity,omitempty"`
	// Document is a version of the identity's document that the daemon does not know.
	// It takes the place of the daemon's own.
	Document string `json:"document,omitempty"`
	// Replace keeps the daemon's own, dated to follow Document. It is refused if a dropped
	// key could return: the DID must have been made anew here, or Document be an edit
	// with no good proof that lists all of the daemon's keys.
	Replace bool `json:"replace,omitempty"`
	// Abandoned is as in [RotateRequest].
	Abandoned []string `json:"abandoned,omitempty"`
}

// An UploadRequest asks for the signature that a didwba host wants.
type UploadRequest struct {
	Identity string `json:"identity,omitempty"`
	// DID picks one of the identity's [Editions].
	DID did.DID `json:"did"`
	// Key is the DID URL of a key of the identity, or of the recovery key.
	Key      string    `json:"key"`
	Replaces uint64    `json:"replaces"`
	Recovery *Recovery `json:"recovery,omitempty"`
}

// A ServiceRequest changes a document's services.
type ServiceRequest struct {
	Identity string `json:"identity,omitempty"`
	// ID is a fragment, such as "ad". A service that has it is replaced.
	ID string `json:"id"`
	// With no Type and no Endpoint, the service is removed.
	Type     string `json:"type,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`
}

// SetPublication records where the named identity is published.
func (c *Client) SetPublication(ctx context.Context, name string, p Publication) error {
	return c.post(ctx, "publication?name="+url.QueryEscape(name), p)
}

// Editions returns what the named identity should have published.
func (c *Client) Editions(ctx context.Context, name string) (Editions, error) {
	return call[Editions](ctx, c, http.MethodGet, "editions?name="+url.QueryEscape(name), nil)
}

// Seen records that the public URL of one of the named identity's [Editions] served it.
func (c *Client) Seen(ctx context.Context, name string, live *did.Document) error {
	return c.post(ctx, "seen", api.Seen{Identity: name, Digest: live.Digest()})
}

// Adopt prepares a change to a document that was last published from elsewhere.
func (c *Client) Adopt(ctx context.Context, r AdoptRequest) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "adopt", r)
}

// SignUpload returns the signature of an upload to a didwba host.
func (c *Client) SignUpload(ctx context.Context, r UploadRequest) ([]byte, error) {
	reply, err := call[api.Signature](ctx, c, http.MethodPost, "upload", r)
	return reply.Signature, err
}

// SetService adds, replaces or removes a service, and proves the document again.
func (c *Client) SetService(ctx context.Context, r ServiceRequest) (Identity, error) {
	return call[Identity](ctx, c, http.MethodPost, "service", r)
}
