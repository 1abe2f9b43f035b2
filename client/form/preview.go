package form

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"
)

// A Preview describes a request that waits for approval. What the request will do at the site is not known.
type Preview struct {
	Header
	ID          string `json:"preview_id"`
	OperationID string `json:"operation_id"`
	// Label is the name of the button that the request stands for.
	Label string `json:"label"`
	// Risk is always unknown.
	Risk    string `json:"risk"`
	Request struct {
		Method string `json:"method"`
		// URL has digests in place of its path's segments and its query's parameters.
		URL    string `json:"url"`
		Origin string `json:"origin"`
	} `json:"request"`
	Effect struct {
		// Status is always not_claimed.
		Status string `json:"status"`
	} `json:"effect"`
	Assurance Assurance `json:"assurance"`
	Bindings  struct {
		// EntryNames are the names of the values that will be sent, in order.
		EntryNames []string `json:"ordered_entry_names"`
	} `json:"bindings"`
	// NotBound and NotBoundCookies name the hidden fields and the cookies that change on every fetch.
	// The approval does not cover their values, and the latest ones are sent.
	NotBound        []string `json:"not_bound"`
	NotBoundCookies []string `json:"not_bound_cookies"`
	// RequestDigest covers the request's method, URL, headers and body. The receipt repeats it.
	RequestDigest string `json:"request_digest"`
	// ApprovalBindingDigest covers the request, the form and the session. Give it to [Bridge.Submit].
	ApprovalBindingDigest string `json:"approval_binding_digest"`
	// Digest identifies this preview. The receipt repeats it.
	Digest    string    `json:"preview_digest"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

func newPreview(pending *approval, planned *plan) *Preview {
	preview := &Preview{
		Header:                newHeader("request_preview"),
		ID:                    "preview_" + rand.Text(),
		OperationID:           planned.operation.ID,
		Label:                 planned.operation.Label,
		Risk:                  "unknown",
		Assurance:             newAssurance(planned.page),
		NotBound:              []string{},
		NotBoundCookies:       append([]string{}, pending.Unbound.Cookies...),
		RequestDigest:         pending.requestDigest(planned),
		ApprovalBindingDigest: pending.bindingDigest(planned),
		CreatedAt:             timestamp(),
		ExpiresAt:             pending.Expires,
	}
	preview.Request.Method = planned.request.method
	preview.Request.URL = pending.Key.redact(planned.request.url)
	preview.Request.Origin = planned.request.url.Origin.String()
	preview.Effect.Status = "not_claimed"

	preview.Bindings.EntryNames = make([]string, len(planned.entries))
	for i, entry := range planned.entries {
		preview.Bindings.EntryNames[i] = entry.Name
	}
	for _, i := range pending.Unbound.Entries {
		preview.NotBound = append(preview.NotBound, planned.entries[i].Name)
	}

	// This digest needs no key, since the preview holds no secret.
	content := fmt.Appendf(nil, "%+v", *preview)
	preview.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(content))

	return preview
}
