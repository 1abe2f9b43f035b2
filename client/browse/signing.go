package browse

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// signing signs each request that may be signed. It looks for an identity at the
// first of them, and with none sends unsigned.
type signing struct {
	base   http.RoundTripper
	config Config

	mu        sync.Mutex
	transport *signer.Transport
}

func (s *signing) RoundTrip(r *http.Request) (*http.Response, error) {
	transport, err := s.transportFor(r)
	if err != nil {
		return nil, err
	}

	if transport == nil {
		return s.base.RoundTrip(r)
	}

	return transport.RoundTrip(r)
}

// transportFor returns nil for a request that stays unsigned.
func (s *signing) transportFor(r *http.Request) (*signer.Transport, error) {
	if s.config.Signing == nil || crossorigin.Crossed(r) {
		return nil, nil
	}

	if s.config.MaySign != nil {
		allowed, err := s.config.MaySign(r.Context(), wire.OriginOf(r.URL).String()+r.URL.RequestURI())
		if err != nil || !allowed {
			return nil, err
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	if s.transport != nil {
		return s.transport, nil
	}

	transport, err := s.config.Signing(r.Context(), s.base)
	if transport != nil {
		transport.Signer = &firstAlone{Signer: transport.Signer}
		s.transport = transport
	}

	return transport, err
}

// firstAlone makes requests take turns until one has been signed, since the first
// may ask for a passphrase, and a discovery sends several at once.
type firstAlone struct {
	signer.Signer

	turn   sync.Mutex
	signed atomic.Bool
}

func (f *firstAlone) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	if !f.signed.Load() {
		f.turn.Lock()
		defer f.turn.Unlock()
	}

	signed, err := f.Signer.Sign(ctx, r)
	if err == nil {
		f.signed.Store(true)
	}

	return signed, err
}

// signIfAsked reads descriptions unsigned, which tells a site nothing and spends no
// quota, and signs only after a refusal.
type signIfAsked struct{ *signing }

func (s signIfAsked) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := s.base.RoundTrip(r)
	if err != nil {
		return nil, err
	}

	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return resp, nil
	}

	transport, err := s.transportFor(r)
	if transport == nil && err == nil {
		return resp, nil
	}

	resp.Body.Close()
	if err != nil {
		return nil, err
	}

	return transport.RoundTrip(r)
}
