// Package hosting is what a publisher, its daemon and a didwba host say to each
// other. A publisher gets a document's [Stored] version, and posts an [Upload].
package hosting

import (
	"crypto/sha256"
	"fmt"
	"net/url"

	"github.com/didwba/didwba/did"
)

// Path is the host's one route beside the public files. A GET with [Query]
// answers a [Stored], or 404. A POST of an [Upload] answers the new [Stored].
// Any other answer is a [Refusal].
const Path = "/.well-known/didwba/v1/document"

// Query returns the query that asks for id's document.
func Query(id did.DID) string { return "?did=" + url.QueryEscape(id.String()) }

// Stored is a document as the host has it.
type Stored struct {
	// Version starts at 1, and rises with each upload that a key of this DID signs.
	Version  uint64 `json:"version"`
	Document string `json:"document"`
}

// An Upload asks the host to serve a document.
//
// Its signature is of a kind of its own. As a request's signature it could be had
// through a grant, from an identity that has one key for both.
type Upload struct {
	Document string `json:"document"`
	// Key is the DID URL of the signing key. For a successor's first upload it is
	// a key of the predecessor.
	Key string `json:"key"`
	// Replaces is the version stored for Key's DID, or 0 with an invite.
	Replaces  uint64 `json:"replaces"`
	Signature []byte `json:"signature"`
	Invite    string `json:"invite,omitempty"`
}

// Message returns the signed text. No request's signature base, legacy digest or
// proof can be the same. The document's id names the host that it is good for.
func (u Upload) Message() []byte {
	return fmt.Appendf(nil, "didwba upload 1\nkey %q\nreplaces %d\ndocument %x\n", u.Key, u.Replaces, sha256.Sum256([]byte(u.Document)))
}

// A Refusal is the host's no.
type Refusal struct {
	Code    string `json:"error"`
	Message string `json:"error_description"`
}

func (r *Refusal) Error() string { return r.Message }

// The codes that a publisher acts on.
const (
	CodeNotFound   = "not_found"
	CodeNeedInvite = "invite_needed"
	CodeStale      = "stale_version"
)
