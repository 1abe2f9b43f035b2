package agentd

import (
	"context"
	"net/http"

	"github.com/didwba/didwba/agentd/internal/api"
)

// SignDescription returns an ANP agent description with the identity's DID and its
// proof added. The proof is good for a copy that host, a HOST[:PORT], serves.
func (c *Client) SignDescription(ctx context.Context, description []byte, host string) ([]byte, error) {
	reply, err := call[api.Signed](ctx, c, http.MethodPost, "describe/anp", api.Describe{Identity: c.identity, Document: string(description), Host: host})
	return []byte(reply.Document), err
}

// SignCard returns an A2A agent card with the identity's signatures added.
func (c *Client) SignCard(ctx context.Context, card []byte) ([]byte, error) {
	reply, err := call[api.Signed](ctx, c, http.MethodPost, "describe/a2a", api.Describe{Identity: c.identity, Document: string(card)})
	return []byte(reply.Document), err
}
