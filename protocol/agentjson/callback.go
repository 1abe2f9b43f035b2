package agentjson

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
)

// The headers that authenticate a [Callback].
const (
	// TimestampHeader holds the time of sending, in Unix seconds.
	TimestampHeader = "X-AgentInbox-Timestamp"
	// SignatureHeader holds the result of [CallbackSignature], in hexadecimal.
	SignatureHeader = "X-AgentInbox-Signature"
)

// A Callback is an answer that a site POSTs to [Sender.CallbackURL].
type Callback struct {
	MessageID  string `json:"message_id"`
	ResponseID string `json:"response_id"`
	// Body is the answer in words.
	Body string `json:"body"`
	// Data is the answer as an object.
	Data        json.RawMessage `json:"structured_data"`
	RespondedBy string          `json:"responded_by"`
	// RespondedAt is in ISO 8601, as the site wrote it.
	RespondedAt string `json:"responded_at"`
}

// CallbackSignature returns the HMAC-SHA256 of a callback's body and the text of its
// [TimestampHeader]. The key is the site's bearer token. Compare the result with [hmac.Equal].
func CallbackSignature(token, timestamp string, body []byte) []byte {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)

	return mac.Sum(nil)
}
