package a2a

import (
	"encoding/json"

	"github.com/didwba/didwba/internal/cardsig"
)

// Signature has moved to cardsig.
type Signature = cardsig.Signature

// SignatureHeader has moved to cardsig.
type SignatureHeader = cardsig.Header

// These have moved to cardsig.
var (
	SigningInput   = cardsig.SigningInput
	Payloads       = cardsig.Payloads
	PayloadsToSign = cardsig.PayloadsToSign
)

// Response has moved to jsonrpc.
type Response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}
