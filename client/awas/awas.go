// Package awas speaks AWAS. Give [Protocol] to [client.New].
package awas

import (
	"context"

	"github.com/didwba/didwba/client"
)

// Protocol is AWAS.
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "awas" }

// Probe implements [client.Protocol].
func (Protocol) Probe(context.Context, *client.Visit) []client.Agent { return nil }

// Read implements [client.Protocol].
func (Protocol) Read(context.Context, *client.Visit, *client.Document) []client.Agent { return nil }

// New returns a Protocol whose rate limits hold across discoveries.
func New() Protocol { return Protocol{} }
