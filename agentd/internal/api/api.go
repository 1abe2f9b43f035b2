// Package api holds the socket's messages that only the client and the daemon
// need to name. The rest are types of package agentd.
package api

import "github.com/didwba/didwba/signer"

// MaxMessageSize bounds the body of a request, in bytes.
const MaxMessageSize = 64 << 10

// Sign is the body of POST /v1/sign.
type Sign struct {
	Identity string `json:"identity,omitempty"`
	signer.Request
}

// SignReply answers [Sign].
type SignReply struct {
	Headers map[string]string `json:"headers"`
}

// Unlock is the body of POST /v1/unlock.
type Unlock struct {
	Passphrase string `json:"passphrase,omitempty"`
}

// Empty answers a request that has no result.
type Empty struct{}
