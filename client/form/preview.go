package form

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"mime"
	"slices"
	"time"
)

// A Preview is a request that waits for approval. What it will do is not known.
type Preview struct {
	Header
	ID          string `json:"preview_id"`
	OperationID string `json:"operation_id"`
	Label       string `json:"label"`
	Risk        string `json:"risk"`
	Request     struct {
		Method string `json:"method"`
		URL    string `json:"url"`
		Origin string `json:"origin"`
	} `json:"request"`
	Effect struct {
		Status string `json:"status"`
	} `json:"effect"`
	Assurance Assurance `json:"assurance"`
	Bindings  struct {
		EntryNames []string `json:"ordered_entry_names"`
	} `json:"bindings"`
	// NotBound and NotBoundCookies name the per-fetch tokens, whose fresh values are sent.
	NotBound              []string  `json:"not_bound"`
	NotBoundCookies       []string  `json:"not_bound_cookies"`
	RequestDigest         string    `json:"request_digest"`
	ApprovalBindingDigest string    `json:"approval_binding_digest"`
	Digest                string    `json:"preview_digest"`
	CreatedAt             time.Time `json:"created_at"`
	ExpiresAt             time.Time `json:"expires_at"`
}

func newPreview(a *approval, p *plan) *Preview {
	v := &Preview{
		Header: newHeader("request_preview"), ID: "preview_" + rand.Text(), OperationID: p.operation.ID, Label: p.operation.Label,
		Risk: "unknown", Assurance: p.page.assurance(), NotBound: []string{}, NotBoundCookies: append([]string{}, a.Unbound.Cookies...),
		RequestDigest: a.requestDigest(p), ApprovalBindingDigest: a.binding(p), CreatedAt: now(), ExpiresAt: a.Expires,
	}
	v.Request.Method, v.Request.URL, v.Request.Origin = p.method, a.Key.redact(p.url), p.url.Origin.String()
	v.Effect.Status, v.Bindings.EntryNames = "not_claimed", make([]string, len(p.entries))
	for i, e := range p.entries {
		v.Bindings.EntryNames[i] = e.Name
	}
	for _, i := range a.Unbound.Entries {
		v.NotBound = append(v.NotBound, p.entries[i].Name)
	}
	v.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%+v", *v)))
	return v
}

// Dispatch says how far a request is known to have come.
type Dispatch string

// The states of a dispatch.
const (
	NotSent            Dispatch = "not_sent"
	ResponseReceived   Dispatch = "response_received"
	TransportAmbiguous Dispatch = "transport_ambiguous"
)

// A Receipt is the bridge's own record of an attempt. It proves no effect at the site.
type Receipt struct {
	Header
	ID            string   `json:"receipt_id"`
	Authority     string   `json:"authority"`
	PreviewID     string   `json:"preview_id"`
	PreviewDigest string   `json:"preview_digest"`
	RequestDigest string   `json:"request_digest"`
	Dispatch      Dispatch `json:"dispatch"`
	// Outcome is unverified, or unknown after [TransportAmbiguous].
	Outcome    string    `json:"outcome"`
	Response   *Response `json:"response,omitempty"`
	StartedAt  time.Time `json:"started_at"`
	ObservedAt time.Time `json:"observed_at"`
}

func newReceipt(a *approval, p *plan) *Receipt {
	return &Receipt{
		Header: newHeader("attempt_receipt"), ID: "attempt_" + rand.Text(), Authority: "bridge_local_observation",
		PreviewID: a.PreviewID, PreviewDigest: a.PreviewDigest, RequestDigest: a.requestDigest(p), Outcome: "unverified", StartedAt: now(),
	}
}

// A Response is what the site answered.
type Response struct {
	Status      int    `json:"status"`
	URL         string `json:"final_url"`
	ContentType string `json:"content_type"`
	ByteLength  int    `json:"byte_length"`
	BodyDigest  string `json:"body_digest"`
	// Incomplete tells that the body broke off, or passed the limit.
	Incomplete bool `json:"incomplete,omitempty"`
	// Body may repeat what was sent, so it is never part of the JSON.
	Body []byte `json:"-"`
}

func newResponse(k key, r request, res *response, whole bool) *Response {
	media, _, _ := mime.ParseMediaType(res.header.Get("Content-Type"))
	if !slices.Contains([]string{"", "text/html", "text/plain", "application/json"}, media) {
		media = "other" // the site could repeat a value here too
	}
	sum := sha256.Sum256(res.body)
	return &Response{res.status, k.redact(r.url), media, len(res.body), k.digest(sum), !whole, res.body}
}
