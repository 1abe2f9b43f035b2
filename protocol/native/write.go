package native

import (
	"encoding/json"
	"time"
)

// A PreviewRequest asks what an action would do. The URL names the action.
type PreviewRequest struct {
	// Arguments has a JSON value for each property of [Action.InputSchema]. It may be empty, but not null.
	Arguments map[string]json.RawMessage `json:"arguments"`
}

// A Preview is a site's account of what an action would do. Making one changes nothing. It belongs to the
// caller who asked for it, and lasts until it expires or the state that it depends on changes.
type Preview struct {
	// ID is what a [CommitRequest] names.
	ID string `json:"preview_id"`
	// Action is the [Action.Name].
	Action string `json:"action"`
	// Arguments are those of the request, as the site understood them.
	Arguments json.RawMessage `json:"arguments"`
	// Risk is the site's own rating, such as "low".
	Risk string `json:"risk"`
	// RequiresConfirmation means that the site refuses a commit without [CommitRequest.Confirmation].
	RequiresConfirmation bool      `json:"requires_confirmation"`
	Effect               Effect    `json:"effect"`
	ExpiresAt            time.Time `json:"expires_at,omitzero"`
	// Digest is opaque. The receipt repeats it.
	Digest string `json:"digest"`
	// Raw is the preview as it was received.
	Raw json.RawMessage `json:"-"`
}

// An Effect is the change that an action makes.
type Effect struct {
	// Summary is the change in words.
	Summary string `json:"summary,omitempty"`
	// Patch is the change as an RFC 6902 patch of the whole state.
	Patch json.RawMessage `json:"patch,omitempty"`
}

// HeaderIdempotencyKey is the header that a [CommitRequest] must have, with a value of 8 to 200 characters.
// A site answers the same key and body again with the first receipt, and does not act again.
const HeaderIdempotencyKey = "Idempotency-Key"

// A CommitRequest asks a site to carry out a preview.
type CommitRequest struct {
	PreviewID string `json:"preview_id"`
	// Confirmation says that consent was given.
	Confirmation bool `json:"confirmation,omitempty"`
}

// StatusCommitted is the [Receipt.Status] of an action that was carried out.
const StatusCommitted = "committed"

// A Receipt is a site's statement that it has acted. Nothing signs it.
type Receipt struct {
	ID string `json:"receipt_id"`
	// Status is [StatusCommitted].
	Status string `json:"status"`
	// Sequence is the sequence of the [Event] that the commit caused.
	Sequence int64 `json:"sequence"`
	// Action is the [Action.Name].
	Action  string `json:"action"`
	Summary string `json:"summary"`
	Effect  Effect `json:"effect"`
	// PreviewID and PreviewDigest repeat the ID and Digest of the [Preview] that was committed.
	PreviewID     string `json:"preview_id"`
	PreviewDigest string `json:"preview_digest"`
	// Replayed means that an earlier request made the commit.
	Replayed bool `json:"replayed"`
	// Raw is the receipt as it was received.
	Raw json.RawMessage `json:"-"`
}
