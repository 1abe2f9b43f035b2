package form

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"mime"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// Dispatch says how far a request is known to have come.
type Dispatch string

// The states of a dispatch.
const (
	// NotSent means that no connection was made.
	NotSent Dispatch = "not_sent"
	// ResponseReceived means that the site answered. It does not mean that the submission worked.
	ResponseReceived Dispatch = "response_received"
	// TransportAmbiguous means that no answer came, but the site may have received the request.
	TransportAmbiguous Dispatch = "transport_ambiguous"
)

// A Receipt is the bridge's own record of an attempt to submit. It proves no effect at the site.
type Receipt struct {
	Header
	ID string `json:"receipt_id"`
	// Authority is always bridge_local_observation.
	Authority string `json:"authority"`
	// PreviewID, PreviewDigest and RequestDigest repeat those of the approved [Preview].
	PreviewID     string   `json:"preview_id"`
	PreviewDigest string   `json:"preview_digest"`
	RequestDigest string   `json:"request_digest"`
	Dispatch      Dispatch `json:"dispatch"`
	// Outcome is unverified, or unknown after [TransportAmbiguous].
	Outcome string `json:"outcome"`
	// Response is nil unless Dispatch is [ResponseReceived].
	Response   *Response `json:"response,omitempty"`
	StartedAt  time.Time `json:"started_at"`
	ObservedAt time.Time `json:"observed_at"`
}

// A Response describes what the site answered.
type Response struct {
	Status int `json:"status"`
	// URL has digests in place of its path's segments and its query's parameters.
	URL string `json:"final_url"`
	// ContentType is text/html, text/plain, application/json, other, or empty.
	ContentType string `json:"content_type"`
	ByteLength  int    `json:"byte_length"`
	BodyDigest  string `json:"body_digest"`
	// Incomplete is true if the body broke off or passed the limit.
	Incomplete bool `json:"incomplete,omitempty"`
	// Body may repeat what was sent, so it is never part of the JSON.
	Body []byte `json:"-"`
}

// dispatch sends an approved submission once, and follows no redirect. It always returns a receipt.
func (v *visit) dispatch(ctx context.Context, approved *approval, planned *plan) (*Receipt, error) {
	// A transport that reports neither event leaves open whether it sent the request.
	var askedForConnection, gotConnection atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { askedForConnection.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { gotConnection.Store(true) },
	})

	receipt := &Receipt{
		Header:        newHeader("attempt_receipt"),
		ID:            "attempt_" + rand.Text(),
		Authority:     "bridge_local_observation",
		PreviewID:     approved.PreviewID,
		PreviewDigest: approved.PreviewDigest,
		RequestDigest: approved.requestDigest(planned),
		Outcome:       "unverified",
		StartedAt:     timestamp(),
	}

	answer, err := v.send(ctx, planned.request)
	receipt.ObservedAt = timestamp()

	// Even a response whose body broke off shows that the site has received the request.
	if answer != nil {
		receipt.Dispatch = ResponseReceived
		receipt.Response = newResponse(approved.Key, planned.request.url, answer)
		receipt.Response.Incomplete = err != nil

		return receipt, nil
	}

	if askedForConnection.Load() && !gotConnection.Load() {
		receipt.Dispatch = NotSent
		return receipt, err
	}

	receipt.Dispatch = TransportAmbiguous
	receipt.Outcome = "unknown"

	return receipt, problemf(CodeOutcomeUnknown, "the request may have been received: %v", err).withCause(err)
}

// newResponse describes the answer that came from a URL.
func newResponse(key digestKey, from weburl.URL, answer *response) *Response {
	return &Response{
		Status:      answer.status,
		URL:         key.redact(from),
		ContentType: redactContentType(answer.header.Get("Content-Type")),
		ByteLength:  len(answer.body),
		BodyDigest:  key.digest(sha256.Sum256(answer.body)),
		Body:        answer.body,
	}
}

// redactContentType returns only a common media type, since a site could repeat a secret in this header too.
func redactContentType(contentType string) string {
	mediaType, _, _ := mime.ParseMediaType(contentType)

	switch mediaType {
	case "", "text/html", "text/plain", "application/json":
		return mediaType
	}

	return "other"
}
