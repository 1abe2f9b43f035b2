package agentd

import (
	"context"
	"net/http"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// An Approval says which requests through a grant wait for the owner's yes.
type Approval string

// The zero Approval waits for none.
const (
	ApproveAll Approval = "all"
	// ApproveWrites waits for all but GET, HEAD and OPTIONS. A legacy header is
	// good for any method, so it waits too.
	ApproveWrites Approval = "writes"
)

// Terms say what may be signed through a grant's socket, and by whom.
type Terms struct {
	// Identity is a name, or empty for the only one.
	Identity string `json:"identity,omitempty"`
	// Socket is the absolute path where the daemon is to listen.
	Socket string `json:"socket"`
	// Allow lists URL prefixes. Each matches its exact origin and whole path segments.
	Allow []string `json:"allow"`
	// Methods, if there are any, are the only ones allowed.
	Methods []string `json:"methods,omitempty"`
	// Expires, if zero, is never.
	Expires time.Time `json:"expires,omitzero"`
	// UID is an account that may connect, beside the owner's.
	UID *int `json:"uid,omitempty"`
	// Legacy allows the legacy header, which escapes the limits on path and method.
	Legacy  bool     `json:"legacy,omitempty"`
	Approve Approval `json:"approve,omitempty"`
	// ApprovalSeconds is how long a request waits: 60 by default, and at most 300.
	ApprovalSeconds int `json:"approval_seconds,omitempty"`
}

// A Grant is a second socket that signs for one identity and does nothing else.
type Grant struct {
	ID string `json:"id"`
	Terms
	Created time.Time `json:"created"`
	// Problem says why the socket could not be opened again after a restart.
	Problem string `json:"problem,omitempty"`
}

// A Pending is a request that waits for approval.
type Pending struct {
	ID       string  `json:"id"`
	Grant    string  `json:"grant"`
	Identity string  `json:"identity"`
	DID      did.DID `json:"did"`
	UID      int     `json:"uid"`
	PID      int     `json:"pid"`
	// Process is the name that the asking process gives itself, if that is known.
	Process string `json:"process,omitempty"`
	Method  string `json:"method"`
	URL     string `json:"url"`
	// BodyDigest is all that the daemon knows of a body.
	BodyDigest []byte `json:"body_sha256,omitempty"`
	Legacy     bool   `json:"legacy,omitempty"`
	// Deadline is when no answer becomes a no.
	Deadline time.Time `json:"deadline"`
}

// Grant opens a grant's socket. It lasts across restarts of the daemon.
func (c *Client) Grant(ctx context.Context, t Terms) (Grant, error) {
	return call[Grant](ctx, c, http.MethodPost, "grants", t)
}

// Grants returns the grants that have not expired, oldest first.
func (c *Client) Grants(ctx context.Context) ([]Grant, error) {
	return call[[]Grant](ctx, c, http.MethodGet, "grants", nil)
}

// OwnGrant returns the grant whose socket c uses. On the owner's socket it fails
// with [CodeNotFound].
func (c *Client) OwnGrant(ctx context.Context) (Grant, error) {
	return call[Grant](ctx, c, http.MethodGet, "grant", nil)
}

// Revoke ends a grant and its open connections.
func (c *Client) Revoke(ctx context.Context, id string) error {
	return c.post(ctx, "revoke", api.ID{ID: id})
}

// Pending returns the requests that wait for approval, oldest first.
func (c *Client) Pending(ctx context.Context) ([]Pending, error) {
	return call[[]Pending](ctx, c, http.MethodGet, "pending", nil)
}

// Approve lets one waiting request be signed, and returns it.
func (c *Client) Approve(ctx context.Context, id string) (Pending, error) {
	return call[Pending](ctx, c, http.MethodPost, "approve", api.ID{ID: id})
}

// Deny refuses one waiting request, and returns it.
func (c *Client) Deny(ctx context.Context, id string) (Pending, error) {
	return call[Pending](ctx, c, http.MethodPost, "deny", api.ID{ID: id})
}
