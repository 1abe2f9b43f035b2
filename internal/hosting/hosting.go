// Package hosting defines the messages between a publisher, its daemon and a didwba host.
// A publisher gets a document's [Stored] version from [Path], and posts an [Upload] there.
package hosting

import (
	"crypto/sha256"
	"fmt"
	"net/url"

	"github.com/didwba/didwba/did"
)

// Path is the host's one route beside the public files. A GET with [Query] answers with a [Stored],
// or with 404. A POST of an [Upload] answers with the new [Stored]. Any other answer is a [Refusal].
const Path = "/.well-known/didwba/v1/document"

// Query returns the query that asks for id's document.
func Query(id did.DID) string { return "?did=" + url.QueryEscape(id.String()) }

// Stored is a document as the host has it.
type Stored struct {
	// Version starts at 1, and rises with each upload that a key of this DID signs.
	Version uint64 `json:"version"`
	// Document is did.json, byte for byte.
	Document string `json:"document"`
}

// An Upload asks the host to serve a document.
//
// It is not signed as an HTTP request is. If it were, whoever holds a grant could get an upload
// signed by an identity whose request key is also its binding key.
type Upload struct {
	// Document is did.json, byte for byte.
	Document string `json:"document"`
	// Key is the DID URL of the signing key. For a successor's first upload it is a key of the predecessor.
	Key string `json:"key"`
	// Replaces is the version that the host has of Key's DID, or 0 with an invite.
	Replaces uint64 `json:"replaces"`
	// Signature is Key's signature of [Upload.Message].
	Signature []byte `json:"signature"`
	// Invite is needed with the first upload for a stable path.
	Invite string `json:"invite,omitempty"`
}

// Message returns the signed text. No request's signature base, legacy digest or proof can be the
// same text. The signature is good at one host only, because the document's id names that host.
func (u Upload) Message() []byte {
	digest := sha256.Sum256([]byte(u.Document))

	return fmt.Appendf(nil, "didwba upload 1\nkey %q\nreplaces %d\ndocument %x\n", u.Key, u.Replaces, digest)
}

// A Refusal is the body of an answer with an error status.
type Refusal struct {
	Code    string `json:"error"`
	Message string `json:"error_description"`
}

func (r *Refusal) Error() string { return r.Message }

// The codes of a [Refusal] that a publisher can act on.
const (
	CodeNotFound   = "not_found"
	CodeNeedInvite = "invite_needed"
	CodeStale      = "stale_version"
)
