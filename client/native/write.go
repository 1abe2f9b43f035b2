package native

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/watchdog"
)

var (
	// ErrStale means that a preview has expired, or that the state under it has moved.
	// Make a new one, and have that approved.
	ErrStale = errors.New("the preview no longer holds")
	// ErrConfirmation means that the site wants a confirmation that was not given.
	ErrConfirmation = errors.New("nothing was committed")
)

// A Preview is the site's account of what an action would do.
type Preview struct {
	ID                   string          `json:"preview_id"`
	Action               string          `json:"action"`
	Arguments            json.RawMessage `json:"arguments"`
	Risk                 string          `json:"risk"`
	RequiresConfirmation bool            `json:"requires_confirmation"`
	Effect               Effect          `json:"effect"`
	ExpiresAt            time.Time       `json:"expires_at,omitzero"`
	// Digest is opaque. The receipt repeats it.
	Digest string          `json:"digest"`
	Raw    json.RawMessage `json:"-"`
}

// An Effect is a change, in words and as an RFC 6902 patch of the whole state.
type Effect struct {
	Summary string          `json:"summary,omitempty"`
	Patch   json.RawMessage `json:"patch,omitempty"`
}

// A Receipt is the site's word that it has acted. Nothing signs it.
type Receipt struct {
	ID     string `json:"receipt_id"`
	Status string `json:"status"`
	// Sequence is that of the [Event] that the commit caused.
	Sequence      int64  `json:"sequence"`
	Action        string `json:"action"`
	Summary       string `json:"summary"`
	Effect        Effect `json:"effect"`
	PreviewID     string `json:"preview_id"`
	PreviewDigest string `json:"preview_digest"`
	// Replayed says that an earlier request made the commit.
	Replayed bool            `json:"replayed"`
	Raw      json.RawMessage `json:"-"`
}

// An UnclearError is a commit whose outcome is still unknown. It wraps
// [client.ErrUnclear]. Committing the same preview again is safe, and finds out.
type UnclearError struct {
	PreviewID string
	Err       error
}

func (e *UnclearError) Error() string {
	return fmt.Sprintf("%v; make no new preview, but resume with the id %.200q, which cannot act twice", e.Err, e.PreviewID)
}

func (e *UnclearError) Unwrap() error { return e.Err }

// Preview asks what an action would do. It changes nothing.
func (s *Site) Preview(ctx context.Context, action string, arguments client.Arguments) (*Preview, error) {
	u, err := s.previewURL(action)
	if err != nil {
		return nil, err
	}
	if arguments == nil {
		arguments = client.Arguments{}
	}
	var p Preview
	if p.Raw, err = s.decode(ctx, request{url: u, body: map[string]client.Arguments{"arguments": arguments}}, &p); err != nil {
		return nil, err
	}
	if p.ID == "" || p.Action != action {
		return nil, fmt.Errorf("the site's answer is no preview of %.100q", action)
	}
	return &p, nil
}

func (s *Site) previewURL(action string) (*url.URL, error) {
	return s.endpoint("actions", s.manifest.Endpoints.Actions, action, "preview")
}

// Commit makes a preview so. Get approval first: where the preview requires
// confirmation, this gives it.
//
// The request depends only on p.ID and p.RequiresConfirmation. So it is the same at
// each try, in any process, and the site acts once. Commit tries four times before it
// returns an [*UnclearError]. Expiry is left to the site, which may hold a receipt.
func (s *Site) Commit(ctx context.Context, p *Preview) (*Receipt, error) {
	u, err := s.endpoint("commits", s.manifest.Endpoints.Commits)
	if err != nil {
		return nil, err
	}
	if p.ID == "" {
		return nil, fmt.Errorf("%w: the preview has no id", client.ErrArguments)
	}

	// One watchdog for all tries, so that a site which has used up its time is not tried again.
	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
	defer cancel()

	var doubt error // why an earlier try may have acted
	for try := 1; ; try++ {
		receipt, err := s.commit(ctx, u, p, p.RequiresConfirmation)
		if p.RequiresConfirmation && refusalOf(err).Code == "IDEMPOTENCY_CONFLICT" {
			// It has been committed by a caller who knew that it needed no confirmation.
			receipt, err = s.commit(ctx, u, p, false)
		}
		switch refusal := refusalOf(err); {
		case err == nil:
			return receipt, nil
		case doubt == nil && slices.Contains([]string{"STALE_PREVIEW", "PREVIEW_EXPIRED", "PREVIEW_NOT_FOUND"}, refusal.Code):
			return nil, fmt.Errorf("%w: %w", ErrStale, err)
		case doubt == nil && refusal.Code == "CONFIRMATION_REQUIRED":
			return nil, fmt.Errorf("%w: %w", ErrConfirmation, err)
		case errors.Is(err, client.ErrUnclear):
			doubt = err
		case refusal.Status != 0 && refusal.Status/100 != 4: // a proxy may say so after the site has acted
			doubt = fmt.Errorf("%w: %w", client.ErrUnclear, err)
		case doubt == nil && !busy(err):
			return nil, err
		case refusal.Status != 0 && !busy(err): // even "stale" may be the earlier try's doing
			return nil, &UnclearError{p.ID, fmt.Errorf("%w; then %w", doubt, err)}
		}
		if try < attempts && pause(ctx, try-1, err) {
			continue
		}
		if doubt != nil {
			return nil, &UnclearError{p.ID, doubt}
		}
		return nil, err
	}
}

func (s *Site) commit(ctx context.Context, u *url.URL, p *Preview, confirmed bool) (_ *Receipt, err error) {
	body := struct {
		PreviewID    string `json:"preview_id"`
		Confirmation bool   `json:"confirmation,omitempty"`
	}{p.ID, confirmed}
	header := http.Header{"Idempotency-Key": {fmt.Sprintf("didwba-%x", sha256.Sum256([]byte(p.ID)))}}
	var r Receipt
	if r.Raw, err = s.decode(ctx, request{u, body, header, true}, &r); err != nil {
		return nil, err
	}
	if r.ID == "" || r.Status != "committed" || r.PreviewID != p.ID || p.Digest != "" && r.PreviewDigest != p.Digest {
		return nil, fmt.Errorf("%w: the answer (receipt %.100q, status %.40q) is no receipt for this preview", client.ErrUnclear, r.ID, r.Status)
	}
	return &r, nil
}

// Receipt returns the receipt with an id.
func (s *Site) Receipt(ctx context.Context, id string) (*Receipt, error) {
	u, err := s.sibling("receipts", id)
	if err != nil {
		return nil, err
	}
	var r Receipt
	if r.Raw, err = s.decode(ctx, request{url: u}, &r); err != nil {
		return nil, err
	}
	if r.ID != id {
		return nil, fmt.Errorf("the site's answer is not the receipt %.100q", id)
	}
	return &r, nil
}
