package agentd

import (
	"context"

	"github.com/didwba/didwba/agentd/internal/api"
)

// SignDescription returns an ANP agent description with the identity's DID and its
// proof added. The proof is valid only where host, a HOST[:PORT], serves the description.
func (c *Client) SignDescription(ctx context.Context, description []byte, host string) ([]byte, error) {
	message := api.Describe{Identity: c.identity, Document: string(description), Host: host}
	reply, err := post[api.DescribeReply](ctx, c, "describe/anp", message)

	return []byte(reply.Document), err
}

// SignCard returns an A2A agent card with the identity's signatures added.
func (c *Client) SignCard(ctx context.Context, card []byte) ([]byte, error) {
	message := api.Describe{Identity: c.identity, Document: string(card)}
	reply, err := post[api.DescribeReply](ctx, c, "describe/a2a", message)

	return []byte(reply.Document), err
}
