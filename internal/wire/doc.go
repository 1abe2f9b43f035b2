// Package wire is the did:wba authentication headers, in both directions: RFC
// 9421 signatures, RFC 9530 digests, the legacy header and challenges. Signer
// and verifier both build what is signed with [Message.AppendBase].
package wire

// Header names.
const (
	HeaderSignature      = "Signature"
	HeaderSignatureInput = "Signature-Input"
	HeaderContentDigest  = "Content-Digest"
	HeaderAccept         = "Accept-Signature"
	HeaderAuthorization  = "Authorization"
	HeaderChallenge      = "Www-Authenticate"
	HeaderAuthInfo       = "Authentication-Info"
)

// Scheme names the legacy header and the challenge.
const Scheme = "DIDWba"

// MaxHeaderSize bounds each header that this package parses, in bytes.
const MaxHeaderSize = 8 << 10
