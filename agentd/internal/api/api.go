// Package api holds the socket's messages that only the client and the daemon
// need to name. The rest are types of package agentd.
package api

import (
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/signer"
)

// defaultLimit bounds the body of most requests, in bytes.
const defaultLimit = 64 << 10

// MaxApprovalSeconds bounds the wait for a person.
const MaxApprovalSeconds = 300

// Limit returns the largest message of a route, in bytes. The client names a route by its
// path below /v1/, and the daemon by its action in the audit log.
func Limit(route string) int {
	switch route {
	case "restore":
		return 96 << 20 // the largest backup, in base64
	case "describe", "describe/anp", "describe/a2a":
		return 16 << 20 // the largest description, escaped
	case "rotate", "adopt":
		return 8 * did.MaxDocumentSize // the largest document, escaped
	default:
		return defaultLimit
	}
}

// ID names a grant, or a request that waits for approval.
type ID struct {
	ID string `json:"id"`
}

// DID names an identity for a change that cannot be undone. A name would not do,
// since it could have passed to another DID.
type DID struct {
	DID did.DID `json:"did"`
}

// Sign is the body of POST /v1/sign.
type Sign struct {
	Identity string `json:"identity,omitempty"`
	signer.Request
}

// SignReply answers [Sign].
type SignReply struct {
	Headers map[string]string `json:"headers"`
	NoToken bool              `json:"no_token,omitempty"`
}

// Unlock is the body of POST /v1/unlock.
type Unlock struct {
	Passphrase string `json:"passphrase,omitempty"`
	// PassphraseBytes stands in for a passphrase that is not UTF-8, which a JSON
	// string cannot carry.
	PassphraseBytes []byte `json:"passphrase_base64,omitempty"`
	// StoreOnly opens the file store, and does not end the daemon's lock.
	StoreOnly bool `json:"store_only,omitempty"`
}

// Seen is the body of POST /v1/seen.
type Seen struct {
	Identity string `json:"identity,omitempty"`
	Digest   string `json:"digest"`
}

// Advance is the body of POST /v1/advance.
type Advance struct {
	Identity string `json:"identity,omitempty"`
	Step     string `json:"step"`
}

// NewRecovery is the body of POST /v1/recovery/new.
type NewRecovery struct {
	Identity   string `json:"identity,omitempty"`
	Passphrase string `json:"passphrase"`
}

// NewRecoveryReply answers [NewRecovery].
type NewRecoveryReply struct {
	File []byte `json:"file"`
	Key  string `json:"key"`
}

// Remove is the body of POST /v1/remove.
type Remove struct {
	DID     did.DID `json:"did"`
	Abandon bool    `json:"abandon,omitempty"`
}

// UploadReply answers POST /v1/upload.
type UploadReply struct {
	Signature []byte `json:"signature"`
}

// Describe is the body of POST /v1/describe/anp and /v1/describe/a2a.
type Describe struct {
	Identity string `json:"identity,omitempty"`
	Document string `json:"document"`
	Host     string `json:"host,omitempty"`
}

// DescribeReply answers [Describe].
type DescribeReply struct {
	Document string `json:"document"`
}

// Empty is the message or the reply of a route that needs none.
type Empty struct{}
