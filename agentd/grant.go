package agentd

import (
	"context"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// An Approval says which requests through a grant wait for the owner to approve them.
type Approval string

// With the zero Approval, no request waits.
const (
	// ApproveAll has every request wait.
	ApproveAll Approval = "all"
	// ApproveWrites has all but GET, HEAD and OPTIONS wait. A legacy header is
	// valid for any method, so a request for one waits too.
	ApproveWrites Approval = "writes"
)

// Terms say what may be signed through a grant's socket, and by whom.
type Terms struct {
	// Identity is a name, or empty for the daemon's only identity.
	Identity string `json:"identity,omitempty"`
	// Socket is the absolute path where the daemon is to listen.
	Socket string `json:"socket"`
	// Allow lists URL prefixes. Each matches its exact origin and whole path segments.
	Allow []string `json:"allow"`
	// Methods, if there are any, are the only ones allowed.
	Methods []string `json:"methods,omitempty"`
	// Expires is zero for a grant that never expires.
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
	// Deadline is when the request is refused, if the owner has not answered.
	Deadline time.Time `json:"deadline"`
}

// Grant opens a grant's socket. The grant lasts across restarts of the daemon.
func (c *Client) Grant(ctx context.Context, terms Terms) (Grant, error) {
	return post[Grant](ctx, c, "grants", terms)
}

// Grants returns the grants that have not expired, oldest first.
func (c *Client) Grants(ctx context.Context) ([]Grant, error) {
	return get[[]Grant](ctx, c, "grants")
}

// OwnGrant returns the grant whose socket c uses. On the owner's socket it fails
// with [CodeNotFound].
func (c *Client) OwnGrant(ctx context.Context) (Grant, error) {
	return get[Grant](ctx, c, "grant")
}

// Revoke ends a grant and its open connections.
func (c *Client) Revoke(ctx context.Context, id string) error {
	return postNoReply(ctx, c, "revoke", api.ID{ID: id})
}

// Pending returns the requests that wait for approval, oldest first.
func (c *Client) Pending(ctx context.Context) ([]Pending, error) {
	return get[[]Pending](ctx, c, "pending")
}

// Approve lets one waiting request be signed, and returns it.
func (c *Client) Approve(ctx context.Context, id string) (Pending, error) {
	return post[Pending](ctx, c, "approve", api.ID{ID: id})
}

// Deny refuses one waiting request, and returns it.
func (c *Client) Deny(ctx context.Context, id string) (Pending, error) {
	return post[Pending](ctx, c, "deny", api.ID{ID: id})
}
