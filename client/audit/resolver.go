package audit

import (
	"context"
	"errors"
	"net/url"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// A memoResolver resolves each name once, however often the survey reads the site.
type memoResolver struct {
	next      client.Resolver
	endpoints endpoints

	documents memo[did.DID, *did.Document]
	bindings  memo[did.Handle, resolver.Binding]
}

// A handleResolver is a [client.Resolver] that also knows handles.
type handleResolver interface {
	ResolveHandle(context.Context, did.Handle) (resolver.Binding, error)
}

func (m *memoResolver) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	return m.documents.get(id, func() (*did.Document, error) { return m.resolveOnce(ctx, id) })
}

func (m *memoResolver) resolveOnce(ctx context.Context, id did.DID) (*did.Document, error) {
	address, err := url.Parse(id.URL())
	if err == nil && m.endpoints.has(address) {
		return nil, errEndpoint
	}

	doc, err := m.next.Resolve(ctx, id)
	if errors.Is(err, resolver.ErrBlocked) {
		return nil, errPrivate
	}

	// The cause is left out, since it may hold a port or a time that differs from run to run.
	if failure, ok := errors.AsType[*resolver.Error](err); ok {
		return nil, &resolver.Error{URL: failure.URL, Kind: failure.Kind}
	}

	return doc, err
}

func (m *memoResolver) ResolveHandle(ctx context.Context, handle did.Handle) (resolver.Binding, error) {
	handles, ok := m.next.(handleResolver)
	if !ok {
		return resolver.Binding{}, errors.New("the resolver knows no handles")
	}

	return m.bindings.get(handle, func() (resolver.Binding, error) { return handles.ResolveHandle(ctx, handle) })
}

// A memo keeps the first outcome for each key, failures too. It is not a cache: if an entry
// were evicted, two rules could judge by different answers.
type memo[K comparable, V any] struct {
	outcomes sync.Map
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	stored, _ := m.outcomes.LoadOrStore(key, sync.OnceValues(compute))
	outcome := stored.(func() (V, error))

	return outcome()
}
