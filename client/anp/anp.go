// Package anp reads the Agent Network Protocol's descriptions. Give a [Protocol]
// to [client.New].
package anp

import (
	"context"

	"github.com/didwba/didwba/client"
)

// Protocol is ANP.
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "anp" }

// Probe implements [client.Protocol].
func (Protocol) Probe(context.Context, *client.Visit) []client.Agent { return nil }

// Read implements [client.Protocol].
func (Protocol) Read(context.Context, *client.Visit, *client.Document) []client.Agent { return nil }
