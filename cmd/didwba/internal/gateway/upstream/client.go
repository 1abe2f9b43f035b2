package upstream

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/credential"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// TrustedProxies are the addresses of the proxies that may say who called and how.
type TrustedProxies []netip.Prefix

// Sent reports whether a request came from one of the proxies, so that its X-Forwarded headers can be believed.
func (t TrustedProxies) Sent(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return false
	}

	address := peer.Addr().Unmap().WithZone("")

	return slices.ContainsFunc(t, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// A Client sends requests to the service. It is safe for concurrent use.
type Client struct {
	// Transport sends a request that [Client.Rewrite] has prepared.
	Transport http.RoundTripper

	service *Service
	trusted TrustedProxies
	claims  *claimIndex
}

// NewClient returns a client for a service. The roots are for a service that is reached over https.
func NewClient(service *Service, roots *x509.CertPool, trusted TrustedProxies) *Client {
	return &Client{
		Transport: service.newTransport(roots),
		service:   service,
		trusted:   trusted,
		claims:    newClaimIndex(),
	}
}

// URL returns the service's URL for a request target. It reports false if the target cannot be sent unchanged.
func (c *Client) URL(target string) (*url.URL, bool) {
	return relay.URL(c.service.origin, target)
}

// Rewrite removes the headers that a caller must not set, and adds those that describe the caller and the public
// origin. It must run after the headers that Connection names are gone, or a caller could have the added ones removed.
func (c *Client) Rewrite(request *httputil.ProxyRequest, origin wire.Origin, caller verifier.Caller) {
	header := request.Out.Header
	trusted := c.trusted.Sent(request.In)

	for name := range header {
		if misleads(name) || c.isForgedClaim(name, trusted) {
			delete(header, name)
		}
	}

	// Some servers merge trailers into the headers.
	request.Out.Trailer = nil

	DescribeCaller(header, caller)

	// The service gets no credential that is meant for the gateway. Clients send their token to open routes too,
	// where the verifier does not read it, so the token's shape must be enough.
	if caller.Via == verifier.ViaToken || caller.Via == verifier.ViaLegacy || credential.CarriesToken(header) {
		delete(header, wire.HeaderAuthorization)
	}

	delete(header, "Expect")    // The gateway has answered it.
	delete(header, "Forwarded") // It would contradict the headers below.
	relay.SendOnce(header)

	if trusted {
		header[HeaderForwardedFor] = request.In.Header[HeaderForwardedFor]
	}

	request.SetXForwarded()
	header.Set(HeaderForwardedHost, origin.Host)
	header.Set(HeaderForwardedProto, origin.Scheme)

	request.Out.Host = origin.Host
	if c.service.OwnHost {
		request.Out.Host = ""
	}
}

// isForgedClaim reports whether a header is one of [proxyClaims] that no trusted proxy has set.
func (c *Client) isForgedClaim(name string, fromTrustedProxy bool) bool {
	return c.claims.has(name) && (!fromTrustedProxy || hasOddPunctuation(name))
}

// Get asks the service for a page on behalf of a reader. The answer may be shared among readers, so nothing of the
// reader's request but its address is sent.
func (c *Client) Get(
	ctx context.Context, path string, reader *http.Request, origin wire.Origin, caller verifier.Caller,
) (*http.Response, error) {
	target, ok := c.URL(path)
	if !ok {
		return nil, fmt.Errorf("the path %q cannot be passed on", path)
	}

	request := &http.Request{
		Method: http.MethodGet,
		URL:    target,
		Header: http.Header{"Accept": {"*/*"}, "User-Agent": {"didwba-gateway"}},
	}
	request = request.WithContext(ctx)
	c.Rewrite(&httputil.ProxyRequest{In: reader, Out: request}, origin, caller)

	return c.Transport.RoundTrip(request)
}

// Failure returns the answer to a request that got none from the service.
func Failure(err error) *verifier.Refusal {
	return relay.Failure(err, "the service behind this gateway did not answer")
}

// BadRequest returns the refusal of a request that cannot be passed on.
func BadRequest(detail string) *verifier.Refusal {
	return &verifier.Refusal{Status: http.StatusBadRequest, Code: verifier.InvalidRequest, Detail: detail}
}
