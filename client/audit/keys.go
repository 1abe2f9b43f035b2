package audit

import (
	"context"
	"errors"
	"net/url"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// A Resolver finds the documents of the DIDs that a site names.
type Resolver interface {
	Resolve(context.Context, did.DID) (*did.Document, error)
	ResolveHandle(context.Context, did.Handle) (resolver.Binding, error)
}

// keys resolves each name once, however often the site is read.
type keys struct {
	resolver  Resolver
	endpoints endpoints
	documents once[did.DID, *did.Document]
	bindings  once[did.Handle, resolver.Binding]
}

func (k *keys) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	return k.documents.do(id, func() (*did.Document, error) {
		if u, err := url.Parse(id.URL()); err == nil && k.endpoints.has(u) {
			return nil, errEndpoint
		}
		doc, err := k.resolver.Resolve(ctx, id)
		if errors.Is(err, resolver.ErrBlocked) {
			return nil, errPrivate
		} else if failure, ok := errors.AsType[*resolver.Error](err); ok {
			return nil, &resolver.Error{URL: failure.URL, Kind: failure.Kind} // the cause may hold a port or a time
		}
		return doc, err
	})
}

func (k *keys) ResolveHandle(ctx context.Context, h did.Handle) (resolver.Binding, error) {
	return k.bindings.do(h, func() (resolver.Binding, error) { return k.resolver.ResolveHandle(ctx, h) })
}

type once[K comparable, V any] struct{ results sync.Map }

func (o *once[K, V]) do(key K, f func() (V, error)) (V, error) {
	result, _ := o.results.LoadOrStore(key, sync.OnceValues(f))
	return result.(func() (V, error))()
}
