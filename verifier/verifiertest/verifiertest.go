// Package verifiertest makes callers for testing a protected handler, with no
// network, daemon or keyring. Call [NewAgent], give the agent to the verifier
// as its Resolver, and send the handler [Agent.NewRequest].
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

// An Agent is a throwaway identity. It is a [signer.Signer], and a resolver
// that knows its own document.
type Agent struct {
	signer.Signer
	DID      did.DID
	Document *did.Document
}

// NewAgent makes an identity at a location such as "example.com/alice". Like
// the helpers of [httptest], it panics on a bad argument.
func NewAgent(location string) *Agent {
	identity, err := did.Create(did.Template{Location: location})
	check(err)
	s, err := signer.New(identity.Request)
	check(err)
	return &Agent{s, identity.Document.ID(), identity.Document}
}

// NewRequest returns a signed request to hand to a handler. url is absolute.
func (a *Agent) NewRequest(method, url, body string) *http.Request {
	target, err := wire.ParseTarget(url) // the host must be sent as it is signed
	check(err)
	r := httptest.NewRequestWithContext(context.Background(), method, target.String(), strings.NewReader(body))
	signed, err := a.Sign(r.Context(), signer.Request{Method: r.Method, URL: url, BodyDigest: signer.Digest([]byte(body))})
	check(err)
	maps.Copy(r.Header, signed.Header)
	return r
}

// Client returns a client that signs as a, for a test with a real server.
func (a *Agent) Client() *http.Client { return signer.NewClient(a) }

// Resolve implements verifier.Resolver for a alone.
func (a *Agent) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	return Agents{a}.Resolve(ctx, id)
}

// Agents is a verifier.Resolver that knows several agents.
type Agents []*Agent

// Resolve implements verifier.Resolver.
func (agents Agents) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	for _, a := range agents {
		if a.DID == id {
			return a.Document, nil
		}
	}
	return nil, fmt.Errorf("verifiertest: no agent has the DID %s", id)
}

func check(err error) {
	if err != nil {
		panic("verifiertest: " + err.Error())
	}
}
