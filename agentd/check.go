package agentd

import (
	"context"
	"net/http"
	"net/url"
)

// A HeldKey is one of an identity's keys, as its store has it now.
type HeldKey struct {
	ID         string `json:"id"` // a DID URL
	Thumbprint string `json:"thumbprint"`
	// Problem is nil if the key could be read.
	Problem *Error `json:"problem,omitempty"`
}

// CheckKeys has the daemon read each key of the named identity from its store,
// even one that it has in memory. A store that cannot be opened is an error.
func (c *Client) CheckKeys(ctx context.Context, name string) ([]HeldKey, error) {
	return call[[]HeldKey](ctx, c, http.MethodGet, "keys?name="+url.QueryEscape(name), nil)
}
