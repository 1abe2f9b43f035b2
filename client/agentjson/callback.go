package agentjson

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/agentjson"
)

const (
	maxCallbackSize = 1 << 20
	maxClockSkew    = 5 * time.Minute
	// timestampBits bounds a timestamp, so that no calculation with it overflows.
	timestampBits = 40
)

// CallbackConfig describes the receiver of one site's callbacks. Every field but Now is required.
type CallbackConfig struct {
	// Token is the site's bearer token, which is also the key that signs its callbacks. Anyone who
	// holds the token can sign one.
	Token string
	// Sent reports whether the id is that of a message which you have sent.
	Sent func(messageID string) bool
	// Receive gets each answer once. If it returns an error, the site may deliver the answer again.
	Receive func(context.Context, agentjson.Callback) error
	// Now defaults to [time.Now].
	Now func() time.Time
}

// NewCallbackHandler returns the handler to serve at [agentjson.Sender.CallbackURL]. It takes a body
// of up to 1 MiB that was signed within five minutes of now. It drops repeats of an answer for an hour.
func NewCallbackHandler(config CallbackConfig) (http.Handler, error) {
	// The reference server signs with the key "unsigned" when it has no token.
	if config.Token == "" || config.Token == "unsigned" {
		return nil, errors.New("agentjson: anyone can sign the callbacks of a site with no token; poll it instead")
	}
	if config.Sent == nil || config.Receive == nil {
		return nil, errors.New("agentjson: Sent and Receive are required")
	}

	if config.Now == nil {
		config.Now = time.Now
	}

	return &callbackHandler{config: config, deliveries: newDeliveryLog(config.Now)}, nil
}

type callbackHandler struct {
	config     CallbackConfig
	deliveries *deliveryLog
}

// ServeHTTP checks a callback's time and signature before it parses the body.
func (h *callbackHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "a callback is a POST", http.StatusMethodNotAllowed)
		return
	}

	timestamp := r.Header.Get(agentjson.TimestampHeader)
	if !h.isRecent(timestamp) {
		http.Error(w, "the timestamp is missing, or more than five minutes off", http.StatusUnauthorized)
		return
	}

	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallbackSize))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		http.Error(w, "the body is larger than 1 MiB", http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil || !h.isSigned(r.Header.Get(agentjson.SignatureHeader), timestamp, body) {
		http.Error(w, "the signature is wrong", http.StatusUnauthorized)
		return
	}

	callback, ok := parseCallback(body)
	if !ok {
		http.Error(w, "the body is not a callback", http.StatusBadRequest)
		return
	}
	if !h.config.Sent(callback.MessageID) {
		http.Error(w, "no such message was sent", http.StatusNotFound)
		return
	}

	status := h.deliver(r.Context(), callback)
	w.WriteHeader(status)
}

func (h *callbackHandler) isRecent(timestamp string) bool {
	seconds, err := strconv.ParseInt(timestamp, 10, timestampBits)
	if err != nil {
		return false
	}

	skew := h.config.Now().Sub(time.Unix(seconds, 0))
	return skew.Abs() <= maxClockSkew
}

func (h *callbackHandler) isSigned(hexSignature, timestamp string, body []byte) bool {
	signature, err := hex.DecodeString(hexSignature)
	if err != nil {
		return false
	}

	expected := agentjson.CallbackSignature(h.config.Token, timestamp, body)
	return hmac.Equal(signature, expected)
}

func parseCallback(body []byte) (agentjson.Callback, bool) {
	var callback agentjson.Callback
	if document.CheckDepth(body) != nil || json.Unmarshal(body, &callback) != nil {
		return agentjson.Callback{}, false
	}

	return callback, callback.MessageID != "" && callback.ResponseID != ""
}

// deliver passes an answer to Receive unless it is a repeat, and returns the HTTP status for the site.
func (h *callbackHandler) deliver(ctx context.Context, callback agentjson.Callback) int {
	key := deliveryKeyOf(callback)

	switch h.deliveries.begin(key) {
	case deliveryRepeated:
		return http.StatusNoContent
	case deliveryDeferred:
		return http.StatusServiceUnavailable
	}

	// The delivery is ended even if Receive panics, so that the site's next try is not refused.
	received := false
	defer func() { h.deliveries.end(key, received) }()

	if err := h.config.Receive(ctx, callback); err != nil {
		return http.StatusInternalServerError
	}

	received = true
	return http.StatusNoContent
}
