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
	// URL is redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS. The schemes
	// valkey:// and valkeys:// mean the same. A cluster is detected, and more of its nodes
	// may follow as ?addr=HOST:PORT&addr=HOST:PORT. With TLS, the certificate of every
	// node must be valid for the first HOST.
	URL string

	// Password, if set, replaces the one in the URL.
	Password string

	// RootCAs, if set, replaces the system's roots. It needs a URL with TLS.
	RootCAs *x509.CertPool

	// Prefix starts every key, and has at most 64 bytes and no braces. Stores with
	// the same prefix share nonces and quotas. The default is "didwba:".
	Prefix string

	// Logger is told when Redis fails and when it is back, and is warned of settings
	// that lose data. The default is [slog.Default].
	Logger *slog.Logger
}

// errURL replaces the errors of the URL parsers, which quote the URL. In a malformed
// URL, any part may be a piece of the password.
var errURL = errors.New("the URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], " +
	"or rediss:// for TLS, with any punctuation in the password percent-encoded")

// options checks the config, and returns the options for the Redis client.
func (c Config) options() (valkey.ClientOption, error) {
	options, err := parseURL(strings.TrimSpace(c.URL))
	if err != nil {
		return valkey.ClientOption{}, err
	}

	if len(c.Prefix) > maxPrefix || strings.ContainsAny(c.Prefix, "{}") {
		return valkey.ClientOption{}, errors.New("the key prefix must have at most 64 bytes and no braces")
	}

	if c.RootCAs != nil {
		if options.TLSConfig == nil {
			return valkey.ClientOption{}, errors.New("CA certificates are given, but the URL has no TLS: use rediss://")
		}

		options.TLSConfig.RootCAs = c.RootCAs
	}

	if c.Password != "" {
		options.Password = c.Password
	}

	options.DisableRetry = true // A command whose answer was lost may have run.
	options.DisableCache = true
	options.AlwaysPipelining = true // A reader is then always there to see the connection close.
	options.PipelineMultiplex = -1  // One connection to each node makes the largest batches.
	options.Dialer.Timeout = timeout
	options.ConnWriteTimeout = timeout
	options.ClusterOption.MaxMovedRedirections = 8

	return options, nil
}

func parseURL(text string) (valkey.ClientOption, error) {
	if err := checkURL(text); err != nil {
		return valkey.ClientOption{}, err
	}

	options, err := valkey.ParseURL(text)
	if err != nil || options.SelectDB < 0 || slices.ContainsFunc(options.InitAddress, isBadAddress) {
		return valkey.ClientOption{}, errURL
	}

	return options, nil
}

// checkURL refuses URLs that the client library would accept, but that are unsafe or
// probably mistyped.
func checkURL(text string) error {
	parsed, err := url.Parse(text)
	if err != nil {
		return errURL
	}

	knownScheme := slices.Contains([]string{"redis", "rediss", "valkey", "valkeys"}, parsed.Scheme)
	passwordIsUnescaped := parsed.Fragment != "" || strings.Contains(parsed.RawQuery, "@")
	if !knownScheme || parsed.Hostname() == "" || passwordIsUnescaped {
		return errURL
	}

	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return errURL
	}

	if query.Has("skip_verify") {
		return errors.New("skip_verify is refused: trust the server's CA instead")
	}
	for name := range query {
		if name != "addr" && name != "db" {
			return errors.New("the URL may have no options but addr and db")
		}
	}

	return nil
}

func isBadAddress(address string) bool {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return true
	}

	port, err := strconv.ParseUint(portText, 10, 16)

	return err != nil || port == 0 || strings.ContainsAny(host, ", /")
}
