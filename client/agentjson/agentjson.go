// Package agentjson speaks agent.json. Give [Protocol] to [client.New].
package agentjson

import (
	"context"

	"github.com/didwba/didwba/client"
)

// Protocol is agent.json.
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "agent-json" }

// Probe implements [client.Protocol].
func (Protocol) Probe(context.Context, *client.Visit) []client.Agent { return nil }

// Read implements [client.Protocol].
func (Protocol) Read(context.Context, *client.Visit, *client.Document) []client.Agent { return nil }
