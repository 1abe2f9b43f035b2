package browse

import (
	"context"
	"net/http"
	"sync"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// signing looks for an identity at its first request, and with none sends unsigned.
type signing struct {
	base http.RoundTripper
	make func(context.Context, http.RoundTripper) (*signer.Transport, error)

	mu     sync.Mutex
	signer *signer.Transport
}

func (s *signing) transport(ctx context.Context) (_ *signer.Transport, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signer == nil && s.make != nil {
		s.signer, err = s.make(ctx, s.base)
	}
	return s.signer, err
}

func (s *signing) RoundTrip(r *http.Request) (*http.Response, error) {
	switch t, err := s.transport(r.Context()); {
	case err != nil:
		return nil, err
	case t == nil:
		return s.base.RoundTrip(r)
	default:
		return t.RoundTrip(r)
	}
}

// signIfAsked reads descriptions unsigned, which tells a site nothing and spends no
// quota. It signs only for the named origin, so that no link can borrow the identity.
type signIfAsked struct {
	named   wire.Origin
	base    http.RoundTripper
	signing *signing
}

func (s *signIfAsked) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := s.base.RoundTrip(r)
	if err != nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden || wire.OriginOf(r.URL) != s.named {
		return resp, err
	}
	t, err := s.signing.transport(r.Context())
	if t == nil && err == nil {
		return resp, nil
	}
	resp.Body.Close()
	if err != nil {
		return nil, err
	}
	return t.RoundTrip(r)
}
