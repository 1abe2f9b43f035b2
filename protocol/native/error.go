package native

// An Error is a site's reason for a refusal. It is the member "error" of the response.
type Error struct {
	// Code is for programs. It is one of the codes below, or another of the protocol's or the site's own.
	Code string `json:"code"`
	// Message is for people.
	Message string `json:"message"`
}

// The error codes that tell a client what to do next.
const (
	// CodeConfirmationRequired refuses a commit that lacks [CommitRequest.Confirmation].
	CodeConfirmationRequired = "CONFIRMATION_REQUIRED"
	// CodeIdempotencyConflict refuses a commit whose key was used before with another body.
	CodeIdempotencyConflict = "IDEMPOTENCY_CONFLICT"

	// CodeStalePreview refuses a commit because the state that its preview depends on has changed.
	CodeStalePreview = "STALE_PREVIEW"
	// CodePreviewExpired refuses a commit because its preview is too old.
	CodePreviewExpired = "PREVIEW_EXPIRED"
	// CodePreviewNotFound refuses a commit because the site does not know its preview.
	CodePreviewNotFound = "PREVIEW_NOT_FOUND"

	// CodeResyncRequired refuses a stream because the site no longer has the events that were asked for.
	CodeResyncRequired = "RESYNC_REQUIRED"
	// CodeInvalidSequence refuses a stream because the site has not reached the sequence that was named.
	CodeInvalidSequence = "INVALID_SEQUENCE"
)
