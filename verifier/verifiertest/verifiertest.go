// Package verifiertest makes callers for testing a protected handler, with no
// network, daemon or keyring. Call [NewAgent], give the agent to the verifier
// as its Resolver, and send the handler a request from [Agent.NewRequest].
package verifiertest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// An Agent is a throwaway identity. It is a [signer.Signer], and also a resolver
// that knows the agent's own document.
type Agent struct {
	signer.Signer
	DID      did.DID
	Document *did.Document
}

// NewAgent makes an identity at a location such as "example.com/alice". Like
// the helpers of [httptest], it panics on a bad argument.
func NewAgent(location string) *Agent {
	identity, err := did.Create(did.Template{Location: location})
	panicOnError(err)

	keySigner, err := signer.New(identity.Request)
	panicOnError(err)

	return &Agent{Signer: keySigner, DID: identity.Document.ID(), Document: identity.Document}
}

// NewRequest returns a signed request to pass to a handler. The URL must be absolute.
// NewRequest panics on a bad argument.
func (a *Agent) NewRequest(method, url, body string) *http.Request {
	// The request must name its host in the same spelling as the signature does.
	target, err := wire.ParseTarget(url)
	panicOnError(err)

	ctx := context.Background()
	request := httptest.NewRequestWithContext(ctx, method, target.String(), strings.NewReader(body))

	signed, err := a.Sign(ctx, signer.Request{
		Method:     request.Method,
		URL:        url,
		BodyDigest: signer.Digest([]byte(body)),
	})
	panicOnError(err)

	maps.Copy(request.Header, signed.Header)

	return request
}

// Client returns a client that signs as the agent, for a test with a real server.
func (a *Agent) Client() *http.Client {
	return signer.NewClient(a)
}

// Resolve implements verifier.Resolver. It knows only the agent's own DID.
func (a *Agent) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	return Agents{a}.Resolve(ctx, id)
}

// Agents is a verifier.Resolver that knows several agents.
type Agents []*Agent

// Resolve implements verifier.Resolver.
func (agents Agents) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	for _, agent := range agents {
		if agent.DID == id {
			return agent.Document, nil
		}
	}

	return nil, fmt.Errorf("verifiertest: no agent has the DID %s", id)
}

func panicOnError(err error) {
	if err != nil {
		panic("verifiertest: " + err.Error())
	}
}
