package publish

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

// requestTimeout bounds one request that is sent without a resolver.
const requestTimeout = 30 * time.Second

// A network is how an operation reaches the web.
type network struct {
	// resolve fetches a document as a verifier would, and never from a cache.
	resolve func(ctx context.Context, id did.DID) (*did.Document, error)
	// transport is for a didwba host, and for the headers of a document.
	transport http.RoundTripper
}

// newNetwork returns a network on which the identity's own host and the target may have private
// addresses, since the owner chose both.
func (p *Publisher) newNetwork(id did.DID, target agentd.Publication) network {
	ownHost := []string{id.Hostname()}

	resolve := func(ctx context.Context, id did.DID) (*did.Document, error) {
		// Each fetch has a new resolver, because a cache would hide a change.
		uncached := resolver.New(resolver.Config{RootCAs: p.config.RootCAs, AllowPrivate: ownHost})

		return uncached.Resolve(ctx, id)
	}

	targetOrigin, _ := wire.ParseOrigin(target.URL) // zero for a folder
	trust := guard.Config{RootCAs: p.config.RootCAs, AllowPrivate: ownHost}

	return network{resolve: resolve, transport: trust.TransportExempting(targetOrigin, time.Minute)}
}

// fetchHeader returns the status and the header of a document's public URL, which a resolver does not show.
func (n network) fetchHeader(ctx context.Context, id did.DID) (status int, _ http.Header, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id.URL(), nil)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("User-Agent", "didwba")

	response, err := crossorigin.FollowNone(n.transport, request)
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", id.URL(), err)
	}
	defer response.Body.Close()

	return response.StatusCode, response.Header, nil
}
