package cmdline

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/resolver"
)

// CAFileFlag declares --ca-file, for a command that reaches only what the user typed.
func CAFileFlag() cli.Flag {
	return &cli.StringFlag{
		Name:    "ca-file",
		Usage:   "also trust the PEM certificates in `FILE`",
		EnvVars: []string{"DIDWBA_CA_FILE"},
	}
}

// NetworkFlags declares --ca-file and --allow-private. Read them with [Network].
func NetworkFlags() []cli.Flag {
	const usage = "let `HOST`, though named by someone else, have a non-public address"

	return []cli.Flag{
		CAFileFlag(),
		ListFlag("allow-private", usage, "DIDWBA_ALLOW_PRIVATE"),
	}
}

// Network returns the certificates and the private hosts that the user trusts.
func Network(c *cli.Context) (guard.Config, error) {
	privateHosts := List(c, "allow-private")

	for _, host := range privateHosts {
		if err := checkPrivateHost(host); err != nil {
			return guard.Config{}, UsageError(c, err)
		}
	}

	roots, err := trustedRoots(FlagText(c, "ca-file"))
	if err != nil {
		return guard.Config{}, err
	}

	return guard.Config{AllowPrivate: privateHosts, RootCAs: roots}, nil
}

// checkPrivateHost refuses a value that could never match a host.
func checkPrivateHost(host string) error {
	if strings.Contains(host, "*") {
		return fmt.Errorf("--allow-private is %q: it takes no wildcard, so name each host", host)
	}

	if strings.Contains(host, "/") {
		return errors.New("--allow-private wants a host's name or address, not a URL or a range")
	}

	return nil
}

// trustedRoots returns the system's root certificates together with those in a file. With
// no file it returns nil, which means the system's alone.
func trustedRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}

	certificates, err := textfile.ReadPEM(path)
	if err != nil {
		return nil, fmt.Errorf("reading the CA file: %w", err)
	}

	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificates: %w", err)
	}

	if !roots.AppendCertsFromPEM(certificates) {
		return nil, terminal.WithHint(fmt.Errorf("%s holds no PEM certificate", path),
			"want text with a BEGIN CERTIFICATE line; convert a binary file with 'openssl x509 -inform der -in FILE'")
	}

	return roots, nil
}

// ResolverConfig returns the settings of a resolver that trusts what the user trusts.
func ResolverConfig(trust guard.Config) resolver.Config {
	return resolver.Config{
		RootCAs:      trust.RootCAs,
		AllowPrivate: trust.AllowPrivate,
		LookupIP:     trust.LookupIP,
	}
}

// NewResolver returns a resolver with [ResolverConfig].
func NewResolver(trust guard.Config) *resolver.Resolver {
	return resolver.New(ResolverConfig(trust))
}
