package native

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/watchdog"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

var (
	// ErrStale means that a preview has expired, or that the state it depends on has changed.
	// Make a new preview, and have that one approved.
	ErrStale = errors.New("the preview no longer holds")
	// ErrConfirmation means that the site wants a confirmation that was not given.
	ErrConfirmation = errors.New("nothing was committed")
)

// An UnclearError is a commit whose outcome is still unknown. It wraps [client.ErrUnclear].
// Committing the same preview again is safe, and shows whether the site has acted.
type UnclearError struct {
	// PreviewID is the id of the preview to commit again.
	PreviewID string
	// Err is the failure that left the outcome unknown.
	Err error
}

// Error gives the cause, and says how to go on.
func (e *UnclearError) Error() string {
	return fmt.Sprintf("%v; make no new preview, but resume with the id %.200q, which cannot act twice",
		e.Err, e.PreviewID)
}

// Unwrap returns e.Err.
func (e *UnclearError) Unwrap() error {
	return e.Err
}

// Preview asks what an action would do. It changes nothing.
func (s *Site) Preview(
	ctx context.Context, action string, arguments client.Arguments,
) (*nativeprotocol.Preview, error) {
	endpoint, err := s.previewEndpoint(action)
	if err != nil {
		return nil, err
	}

	if arguments == nil {
		arguments = client.Arguments{}
	}
	body := nativeprotocol.PreviewRequest{Arguments: arguments}

	var preview nativeprotocol.Preview
	preview.Raw, err = s.fetchJSON(ctx, request{url: endpoint, body: body}, &preview)
	if err != nil {
		return nil, err
	}

	if preview.ID == "" || preview.Action != action {
		return nil, fmt.Errorf("the site's answer is no preview of %.100q", action)
	}

	return &preview, nil
}

func (s *Site) previewEndpoint(action string) (*url.URL, error) {
	return s.endpoint("actions", s.manifest.Endpoints.Actions, action, "preview")
}

// Commit has the site carry out a preview. Get approval first: if the preview requires confirmation,
// Commit confirms it.
//
// The request depends only on the preview's ID and RequiresConfirmation. So it is the same at each attempt, in
// any process, and the site acts once. Commit tries four times before it returns an [*UnclearError]. It sends
// an expired preview too, because the site may hold a receipt for it.
func (s *Site) Commit(ctx context.Context, preview *nativeprotocol.Preview) (*nativeprotocol.Receipt, error) {
	endpoint, err := s.endpoint("commits", s.manifest.Endpoints.Commits)
	if err != nil {
		return nil, err
	}
	if preview.ID == "" {
		return nil, fmt.Errorf("%w: the preview has no id", client.ErrArguments)
	}

	// One watchdog covers all attempts, so that a site which has used up its time is not tried again.
	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
	defer cancel()

	// unclear is the latest failure after which the site may have acted. It wraps client.ErrUnclear.
	var unclear error

	for attempt := 1; ; attempt++ {
		var receipt *nativeprotocol.Receipt
		receipt, err = s.attemptCommit(ctx, endpoint, preview)
		if err == nil {
			return receipt, nil
		}

		refusal := refusalOf(err)
		refused := refusal.Status != 0

		switch {
		case unclear == nil && isStale(refusal.Code):
			return nil, fmt.Errorf("%w: %w", ErrStale, err)

		case unclear == nil && refusal.Code == nativeprotocol.CodeConfirmationRequired:
			return nil, fmt.Errorf("%w: %w", ErrConfirmation, err)

		case errors.Is(err, client.ErrUnclear):
			unclear = err

		case refused && !isClientError(refusal.Status):
			// A proxy may send such a status after the site has acted.
			unclear = fmt.Errorf("%w: %w", client.ErrUnclear, err)

		case asksForRetry(err):
			// This attempt did nothing, and the next may succeed.

		case unclear == nil:
			return nil, err

		case refused:
			// The refusal says nothing about the earlier attempt, which may be what made the preview stale.
			return nil, &UnclearError{PreviewID: preview.ID, Err: fmt.Errorf("%w; then %w", unclear, err)}
		}

		if attempt == maxAttempts {
			break
		}

		waited := waitToRetry(ctx, attempt-1, err)
		if !waited {
			break
		}
	}

	if unclear != nil {
		return nil, &UnclearError{PreviewID: preview.ID, Err: unclear}
	}

	return nil, err
}

// isStale reports whether an error code means that a preview can never be committed.
func isStale(code string) bool {
	return code == nativeprotocol.CodeStalePreview ||
		code == nativeprotocol.CodePreviewExpired ||
		code == nativeprotocol.CodePreviewNotFound
}

// attemptCommit makes one attempt to commit a preview.
func (s *Site) attemptCommit(
	ctx context.Context, endpoint *url.URL, preview *nativeprotocol.Preview,
) (*nativeprotocol.Receipt, error) {
	receipt, err := s.sendCommit(ctx, endpoint, preview, preview.RequiresConfirmation)

	// A conflict means that the preview was committed before, by a caller who knew that it needed no
	// confirmation. Sending the same body as that caller returns the receipt.
	if preview.RequiresConfirmation && refusalOf(err).Code == nativeprotocol.CodeIdempotencyConflict {
		return s.sendCommit(ctx, endpoint, preview, false)
	}

	return receipt, err
}

// sendCommit sends one commit request, and checks that the answer is a receipt for this preview.
func (s *Site) sendCommit(
	ctx context.Context, endpoint *url.URL, preview *nativeprotocol.Preview, confirmed bool,
) (*nativeprotocol.Receipt, error) {
	key := fmt.Sprintf("didwba-%x", sha256.Sum256([]byte(preview.ID)))
	commit := request{
		url:    endpoint,
		body:   nativeprotocol.CommitRequest{PreviewID: preview.ID, Confirmation: confirmed},
		header: http.Header{nativeprotocol.HeaderIdempotencyKey: {key}},
		writes: true,
	}

	var receipt nativeprotocol.Receipt
	raw, err := s.fetchJSON(ctx, commit, &receipt)
	if err != nil {
		return nil, err
	}
	receipt.Raw = raw

	committed := receipt.ID != "" && receipt.Status == nativeprotocol.StatusCommitted
	digestMatches := preview.Digest == "" || receipt.PreviewDigest == preview.Digest
	if !committed || receipt.PreviewID != preview.ID || !digestMatches {
		return nil, fmt.Errorf("%w: the answer (receipt %.100q, status %.40q) is no receipt for this preview",
			client.ErrUnclear, receipt.ID, receipt.Status)
	}

	return &receipt, nil
}

// Receipt returns the receipt with the given id.
func (s *Site) Receipt(ctx context.Context, id string) (*nativeprotocol.Receipt, error) {
	endpoint, err := s.siblingEndpoint("receipts", id)
	if err != nil {
		return nil, err
	}

	var receipt nativeprotocol.Receipt
	receipt.Raw, err = s.fetchJSON(ctx, request{url: endpoint}, &receipt)
	if err != nil {
		return nil, err
	}

	if receipt.ID != id {
		return nil, fmt.Errorf("the site's answer is not the receipt %.100q", id)
	}

	return &receipt, nil
}
