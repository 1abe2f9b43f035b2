// Package doh looks up addresses by DNS over HTTPS (RFC 8484). Call [New], and
// give [Client.LookupIP] to the resolver's Config.
package doh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	neturl "net/url"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const (
	mediaType     = "application/dns-message"
	lookupTimeout = 5 * time.Second
	// Whoever dials shares its time between the addresses, and a stranger's name
	// could have thousands.
	maxAddressesPerFamily = 8
	maxAliases            = 16
)

// The answers that a lookup's [*net.DNSError] may wrap, with IsNotFound set.
// Any other failure is the server's, or of the way to it, and sets IsTemporary.
var (
	ErrNoSuchName = errors.New("no such host")
	ErrNoAddress  = errors.New("the name has no address")
)

// A Client asks one server, and caches nothing. It is safe for concurrent use.
type Client struct {
	url       string
	server    string // for errors: a URL's path or query may hold an account's secret
	transport http.RoundTripper
}

// New returns a client for an https URL such as https://dns.example/dns-query.
// That host may be private, and the system's resolver finds it. No redirect is
// followed and no proxy is used. With nil rootCAs the system's roots apply.
func New(url string, rootCAs *x509.CertPool) (*Client, error) {
	u, err := neturl.Parse(strings.TrimSpace(url))
	switch {
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("a DNS-over-HTTPS server needs an https URL, such as https://dns.example/dns-query")
	case u.User != nil:
		return nil, errors.New("the URL of a DNS-over-HTTPS server cannot hold a user or a password")
	}
	return &Client{url: u.String(), server: u.Host, transport: &http.Transport{
		DialContext:            (&net.Dialer{Timeout: lookupTimeout}).DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: rootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    lookupTimeout,
		ForceAttemptHTTP2:      true,
		MaxConnsPerHost:        64,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 16 << 10,
		// Without pings, every lookup would go on using a dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: lookupTimeout, PingTimeout: lookupTimeout},
	}}, nil
}

// LookupIP returns up to eight IPv4 addresses of host and then up to eight IPv6
// ones, within five seconds. One family is enough. Errors are a [*net.DNSError].
func (c *Client) LookupIP(ctx context.Context, host string) ([]netip.Addr, error) {
	if _, ok := dns.IsDomainName(host); !ok {
		return nil, c.failure(host, ErrNoSuchName)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var (
		wg         sync.WaitGroup
		v4, v6     []netip.Addr
		err4, err6 error
	)
	wg.Go(func() { v6, err6 = c.lookup(ctx, host, dns.TypeAAAA) })
	v4, err4 = c.lookup(ctx, host, dns.TypeA)
	wg.Wait()
	if len(v4)+len(v6) > 0 {
		return append(v4, v6...), nil
	}
	if errors.Is(err4, ErrNoSuchName) {
		err4, err6 = err6, err4 // absence is certain only if neither question failed
	}
	return nil, c.failure(host, cmp.Or(err4, err6, ErrNoAddress))
}

func (c *Client) failure(host string, cause error) error {
	var timeout net.Error
	absent := errors.Is(cause, ErrNoSuchName) || errors.Is(cause, ErrNoAddress)
	return &net.DNSError{
		UnwrapErr: cause, Err: cause.Error(), Name: host, Server: c.server,
		IsNotFound: absent, IsTemporary: !absent, IsTimeout: errors.As(cause, &timeout) && timeout.Timeout(),
	}
}

func (c *Client) lookup(ctx context.Context, host string, family uint16) ([]netip.Addr, error) {
	query := new(dns.Msg).SetQuestion(dns.CanonicalName(host), family)
	query.Id = 0 // as RFC 8484 asks, for HTTP caches
	reply, err := c.exchange(ctx, query)
	switch asked := query.Question[0]; {
	case err != nil:
		return nil, err
	case reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError:
		return nil, fmt.Errorf("the server answered %s", cmp.Or(dns.RcodeToString[reply.Rcode], "with an unknown error"))
	case !reply.Response || len(reply.Question) != 1 ||
		reply.Question[0].Qtype != family || !strings.EqualFold(reply.Question[0].Name, asked.Name):
		return nil, errors.New("the server did not answer the question")
	case reply.Truncated:
		return nil, errors.New("the server's answer is truncated")
	case reply.Rcode == dns.RcodeNameError:
		return nil, ErrNoSuchName
	default:
		return addresses(reply.Answer, asked.Name, family)
	}
}

func (c *Client) exchange(ctx context.Context, query *dns.Msg) (*dns.Msg, error) {
	packed, err := query.Pack()
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", mediaType)
	req.Header.Set("Accept", mediaType)
	req.Header.Set("User-Agent", "didwba")
	req.Header["Idempotency-Key"] = nil // not sent: lets net/http retry on a stale connection
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered HTTP %d", resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, dns.MaxMsgSize+1))
	if err != nil {
		return nil, err
	}
	if len(body) > dns.MaxMsgSize {
		return nil, errors.New("the server's answer is larger than any DNS message")
	}
	reply := new(dns.Msg)
	if err := reply.Unpack(body); err != nil {
		return nil, fmt.Errorf("the server's answer is not a DNS message: %w", err)
	}
	return reply, nil
}

// addresses follows name's aliases, which a recursive server puts in the same
// answer, and ignores the records of other names.
func addresses(answer []dns.RR, name string, family uint16) ([]netip.Addr, error) {
	for range maxAliases + 1 {
		var found []netip.Addr
		var alias string
		for _, record := range answer {
			if !strings.EqualFold(record.Header().Name, name) {
				continue
			}
			var ip net.IP
			switch record := record.(type) {
			case *dns.CNAME:
				alias = record.Target
			case *dns.A:
				ip = record.A
			case *dns.AAAA:
				ip = record.AAAA
			}
			if addr, ok := netip.AddrFromSlice(ip); ok && record.Header().Rrtype == family && len(found) < maxAddressesPerFamily {
				found = append(found, addr.Unmap())
			}
		}
		if alias == "" {
			return found, nil
		}
		name = alias
	}
	return nil, fmt.Errorf("the server's answer has a loop, or more than %d aliases", maxAliases)
}
