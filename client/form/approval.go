package form

import "time"

// An approval is the stored format of a preview that waits to be submitted.
// It holds no field's value: Submit builds the request again, and compares digests.
type approval struct {
	fileHeader
	// SessionID and Generation tie the approval to one submission of one session.
	SessionID  string    `json:"session_id"`
	Generation int       `json:"generation"`
	Expires    time.Time `json:"expires_at"`
	// Key makes the digests of this approval.
	Key     digestKey      `json:"key"`
	Unbound perFetchTokens `json:"not_bound"`
	// Digest is the binding digest that the user approves.
	Digest string `json:"approval_binding_digest"`
	// PreviewID and PreviewDigest are repeated in the receipt.
	PreviewID     string `json:"preview_id"`
	PreviewDigest string `json:"preview_digest"`
}

// newApproval returns an approval for the next submission of a session. It has no digests yet.
func newApproval(owner *session, lifetime time.Duration, unbound perFetchTokens) *approval {
	return &approval{
		fileHeader: fileHeader{Kind: approvalKind, Version: fileVersion},
		SessionID:  owner.ID,
		Generation: owner.Generation,
		Expires:    timestamp().Add(lifetime),
		Key:        newDigestKey(),
		Unbound:    unbound,
	}
}

// checkUsable refuses an approval that is spent, belongs to another session, or has expired.
func (a *approval) checkUsable(current *session) error {
	if a.SessionID != current.ID || a.Generation != current.Generation {
		return problemf(CodeSessionConflict,
			"the approval is spent: the session has submitted since, or is another one")
	}

	if time.Now().After(a.Expires) {
		return problemf(CodeStale, "the preview expired at %s", a.Expires.Format(time.RFC3339))
	}

	return nil
}

// requestDigest covers the method, URL, headers and body of a planned request, without its per-fetch tokens.
func (a *approval) requestDigest(planned *plan) string {
	bound := planned.requestWithout(a.Unbound)

	return a.Key.digest(bound.method, bound.url.String(), bound.header(), bound.body)
}

// bindingDigest covers the request, the form and the page's URL. It also covers the approval's own terms, so
// that editing the approval's file voids it.
func (a *approval) bindingDigest(planned *plan) string {
	return a.Key.digest(
		a.requestDigest(planned),
		planned.operation.Fingerprint(),
		planned.requestedURL.String(),
		a.SessionID,
		a.Generation,
		a.Expires.UnixMilli(),
		a.Unbound.Entries,
		a.Unbound.Cookies,
	)
}
