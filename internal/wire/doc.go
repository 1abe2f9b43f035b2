// Package wire reads and writes the authentication headers of did:wba: signatures (RFC 9421), body
// digests (RFC 9530), the legacy Authorization header, and challenges.
//
// A signer calls [FormatSignatureParams] and [SetSignature], and a verifier calls [ParseSignature]. Both build
// the signed text with [Message.AppendBase], so the two cannot disagree about it.
package wire

// The names of the headers, in the canonical form that [net/http.Header] uses for its keys.
const (
	HeaderSignature       = "Signature"
	HeaderSignatureInput  = "Signature-Input"
	HeaderContentDigest   = "Content-Digest"
	HeaderAcceptSignature = "Accept-Signature"
	HeaderAuthorization   = "Authorization"
	HeaderChallenge       = "Www-Authenticate"
	HeaderAuthInfo        = "Authentication-Info"
)

// AuthScheme is the authentication scheme of the legacy header and of a challenge.
const AuthScheme = "DIDWba"

// MaxHeaderSize bounds each header that this package parses, in bytes.
const MaxHeaderSize = 8 << 10
