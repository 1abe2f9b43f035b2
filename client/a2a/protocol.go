// Package a2a speaks the Agent2Agent protocol, 1.0 and 0.3.
package a2a

import (
	"context"

	"github.com/didwba/didwba/client"
)

// Protocol finds A2A cards for a [client.Client].
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "a2a" }

// Probe implements [client.Protocol].
func (Protocol) Probe(context.Context, *client.Visit) []client.Agent { return nil }

// Read implements [client.Protocol].
func (Protocol) Read(context.Context, *client.Visit, *client.Document) []client.Agent { return nil }
