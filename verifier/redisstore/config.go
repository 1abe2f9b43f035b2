package redisstore

import (
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/valkey-io/valkey-go"
)

const (
	defaultPrefix = "didwba:"
	maxPrefix     = 64
)

// Config says where Redis is.
type Config struct {
	// URL is redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS; valkey://
	// and valkeys:// mean the same. A cluster is detected, and more of its nodes may
	// follow as ?addr=HOST:PORT&addr=HOST:PORT. With TLS, the certificate of every
	// node must be valid for the first HOST.
	URL string
	// Password, if set, replaces the one in the URL.
	Password string
	// RootCAs, if set, replaces the system's roots. It needs a URL with TLS.
	RootCAs *x509.CertPool
	// Prefix starts every key, and has at most 64 bytes and no braces. Stores with
	// the same prefix share nonces and quotas. The default is "didwba:".
	Prefix string
	// Logger hears when Redis fails and returns, and of settings that lose
	// data. The default is [slog.Default].
	Logger *slog.Logger
}

// errURL stands in for the parsers' errors, which quote the URL. In a malformed
// URL, any part may be a piece of the password.
var errURL = errors.New("the URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], " +
	"or rediss:// for TLS, with any punctuation in the password percent-encoded")

func (c Config) options() (valkey.ClientOption, error) {
	o, err := parseURL(strings.TrimSpace(c.URL))
	switch {
	case err != nil:
		return o, err
	case len(c.Prefix) > maxPrefix || strings.ContainsAny(c.Prefix, "{}"):
		return o, errors.New("the key prefix must have at most 64 bytes and no braces")
	case o.TLSConfig != nil:
		o.TLSConfig.RootCAs = c.RootCAs
	case c.RootCAs != nil:
		return o, errors.New("CA certificates are given, but the URL has no TLS: use rediss://")
	}
	if c.Password != "" {
		o.Password = c.Password
	}
	o.DisableRetry = true // a command whose answer was lost may have run
	o.DisableCache = true
	o.AlwaysPipelining = true // a reader is always there to see the connection close
	o.PipelineMultiplex = -1  // one connection to a node makes the largest batches
	o.Dialer.Timeout = timeout
	o.ConnWriteTimeout = timeout
	o.ClusterOption.MaxMovedRedirections = 8
	return o, nil
}

func parseURL(s string) (none valkey.ClientOption, _ error) {
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.RawQuery, "@") ||
		!slices.Contains([]string{"redis", "rediss", "valkey", "valkeys"}, u.Scheme) {
		return none, errURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return none, errURL
	}
	if query.Has("skip_verify") {
		return none, errors.New("skip_verify is refused: trust the server's CA instead")
	}
	for name := range query {
		if name != "addr" && name != "db" {
			return none, errors.New("the URL may have no options but addr and db")
		}
	}
	o, err := valkey.ParseURL(s)
	if err != nil || o.SelectDB < 0 || slices.ContainsFunc(o.InitAddress, badAddress) {
		return none, errURL
	}
	return o, nil
}

func badAddress(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	n, err := strconv.ParseUint(port, 10, 16)
	return err != nil || n == 0 || strings.ContainsAny(host, ", /")
}
