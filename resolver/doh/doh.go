// Package doh looks up addresses by DNS over HTTPS (RFC 8484). Call [New], and put [Client.LookupIP] in
// the resolver's Config.
package doh

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/didwba/didwba/internal/crossorigin"
)

const (
	mediaType     = "application/dns-message"
	lookupTimeout = 5 * time.Second
)

// These two are definite answers. Any other failure is the server's or the network's, and is temporary.
var (
	errNoSuchName = errors.New("no such host")
	errNoAddress  = errors.New("the name has no address")
)

// A Client asks one server, and caches nothing. It is safe for concurrent use.
type Client struct {
	url       string
	server    string // the host alone, for errors: the URL's path or query may hold an account's secret
	transport http.RoundTripper
}

// New returns a client for an https URL such as https://dns.example/dns-query. That host may be private,
// and the system's resolver finds its address. No redirect is followed and no proxy is used. If rootCAs
// is nil, the system's roots apply.
func New(serverURL string, rootCAs *x509.CertPool) (*Client, error) {
	parsed, err := url.Parse(strings.TrimSpace(serverURL))
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("a DNS-over-HTTPS server needs an https URL, such as https://dns.example/dns-query")
	}
	if parsed.User != nil {
		return nil, errors.New("the URL of a DNS-over-HTTPS server cannot hold a user or a password")
	}

	return &Client{url: parsed.String(), server: parsed.Host, transport: newTransport(rootCAs)}, nil
}

func newTransport(rootCAs *x509.CertPool) *http.Transport {
	dialer := &net.Dialer{Timeout: lookupTimeout}

	return &http.Transport{
		DialContext:            dialer.DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: rootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    lookupTimeout,
		ForceAttemptHTTP2:      true,
		MaxConnsPerHost:        64,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 16 << 10,
		// Without pings, every lookup would go on using a dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: lookupTimeout, PingTimeout: lookupTimeout},
	}
}

// LookupIP returns up to eight IPv4 addresses of host and then up to eight IPv6 ones, within five
// seconds. It succeeds if either family has an address.
//
// Its error is a [*net.DNSError]. IsNotFound is set if the name is known to have no address, and
// IsTemporary otherwise.
func (c *Client) LookupIP(ctx context.Context, host string) ([]netip.Addr, error) {
	if _, ok := dns.IsDomainName(host); !ok {
		return nil, c.dnsError(host, errNoSuchName)
	}

	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()

	var ipv6 []netip.Addr
	var errIPv6 error
	var lookups sync.WaitGroup
	lookups.Go(func() { ipv6, errIPv6 = c.lookup(ctx, host, dns.TypeAAAA) })

	ipv4, errIPv4 := c.lookup(ctx, host, dns.TypeA)
	lookups.Wait()

	if len(ipv4) == 0 && len(ipv6) == 0 {
		return nil, c.dnsError(host, whyNoAddress(errIPv4, errIPv6))
	}

	return append(ipv4, ipv6...), nil
}

// whyNoAddress picks the cause to report when neither family has an address. A failure comes before
// "no such host", because absence is certain only if both questions were answered.
func whyNoAddress(errIPv4, errIPv6 error) error {
	switch {
	case errIPv4 != nil && !errors.Is(errIPv4, errNoSuchName):
		return errIPv4
	case errIPv6 != nil:
		return errIPv6
	case errIPv4 != nil:
		return errIPv4
	default:
		return errNoAddress
	}
}

func (c *Client) dnsError(host string, cause error) error {
	absent := errors.Is(cause, errNoSuchName) || errors.Is(cause, errNoAddress)
	network, isNetworkError := errors.AsType[net.Error](cause)

	return &net.DNSError{
		UnwrapErr:   cause,
		Err:         cause.Error(),
		Name:        host,
		Server:      c.server,
		IsNotFound:  absent,
		IsTemporary: !absent,
		IsTimeout:   isNetworkError && network.Timeout(),
	}
}

// lookup asks for one family of addresses: dns.TypeA or dns.TypeAAAA.
func (c *Client) lookup(ctx context.Context, host string, family uint16) ([]netip.Addr, error) {
	query := new(dns.Msg).SetQuestion(dns.CanonicalName(host), family)
	query.Id = 0 // RFC 8484 asks for this, so that HTTP caches can match queries

	reply, err := c.exchange(ctx, query)
	if err != nil {
		return nil, err
	}

	question := query.Question[0]
	if err := checkReply(reply, question); err != nil {
		return nil, err
	}

	return addressesOf(reply.Answer, question.Name, family)
}

// exchange posts a query to the server, and returns the message that comes back.
func (c *Client) exchange(ctx context.Context, query *dns.Msg) (*dns.Msg, error) {
	packed, err := query.Pack()
	if err != nil {
		return nil, err
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", mediaType)
	request.Header.Set("Accept", mediaType)
	request.Header.Set("User-Agent", "didwba")

	// This key is not sent, but lets net/http repeat the POST if the connection turns out to be stale.
	request.Header["Idempotency-Key"] = nil

	response, err := crossorigin.FollowNone(c.transport, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	return readReply(response)
}

func readReply(response *http.Response) (*dns.Msg, error) {
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered HTTP %d", response.StatusCode)
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, dns.MaxMsgSize+1))
	if err != nil {
		return nil, err
	}
	if len(body) > dns.MaxMsgSize {
		return nil, errors.New("the server's answer is larger than any DNS message")
	}

	var reply dns.Msg
	if err := reply.Unpack(body); err != nil {
		return nil, fmt.Errorf("the server's answer is not a DNS message: %w", err)
	}

	return &reply, nil
}
