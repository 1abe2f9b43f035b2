package main

import (
	"crypto/x509"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/resolver"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true}
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func identityFlag() cli.Flag {
	return &cli.StringFlag{Name: "identity", Usage: "use the identity with this `NAME` or DID", EnvVars: []string{"DIDWBA_IDENTITY"}}
}

func nameFlag() cli.Flag {
	return &cli.StringFlag{Name: "name", Usage: "call it `NAME` here", DefaultText: "its last path segment"}
}

// flagText returns a flag's value without stray spaces.
func flagText(c *cli.Context, name string) string { return strings.TrimSpace(c.String(name)) }

// listFlag may be repeated, and splits at commas. Read it with [list].
func listFlag(name, usage string, env ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, EnvVars: env}
}

func list(c *cli.Context, name string) []string {
	return strings.Fields(strings.Join(c.StringSlice(name), " "))
}

// repeated is the value of a flag that takes each use whole, commas too.
type repeated []string

func (r *repeated) Set(value string) error { *r = append(*r, value); return nil }
func (*repeated) String() string           { return "" }

func repeatedValues(c *cli.Context, name string) []string { return *c.Generic(name).(*repeated) }

// parseSpan reads a positive duration, which may be in days.
func parseSpan(text string) (time.Duration, bool) {
	text = strings.ToLower(text)
	span, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		span = time.Duration(n) * 24 * time.Hour //nolint:gosec // 16 bits
	}
	return span, err == nil && span > 0
}

func yesFlag() cli.Flag { return switchFlag("yes", "do not ask") }

func passphraseFlag(whose string) cli.Flag {
	return &cli.StringFlag{Name: "passphrase-file", Usage: "read " + whose + " passphrase from `FILE`", DefaultText: "DIDWBA_PASSPHRASE_FILE"}
}

func caFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "ca-file", Usage: "also trust the PEM certificates in `FILE`", EnvVars: []string{"DIDWBA_CA_FILE"}}
}

func networkFlags() []cli.Flag {
	return []cli.Flag{
		caFileFlag(),
		listFlag("allow-private", "let `HOST`, though named by someone else, have a non-public address", "DIDWBA_ALLOW_PRIVATE"),
	}
}

// network reads [networkFlags].
func network(c *cli.Context) (guard.Config, error) {
	config := guard.Config{AllowPrivate: list(c, "allow-private")}

	for _, host := range config.AllowPrivate {
		if strings.Contains(host, "*") {
			return config, usagef(c, "--allow-private is %q: it takes no wildcard, so name each host", host)
		}

		if strings.Contains(host, "/") {
			return config, usagef(c, "--allow-private wants a host's name or address, not a URL or a range")
		}
	}

	path := flagText(c, "ca-file")
	if path == "" {
		return config, nil
	}
	text, err := textfile.ReadPEM(path)
	if err != nil {
		return config, fmt.Errorf("reading the CA file: %w", err)
	}
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		return config, fmt.Errorf("reading the system's certificates: %w", err)
	}
	if !config.RootCAs.AppendCertsFromPEM(text) {
		return config, withHint(fmt.Errorf("%s holds no PEM certificate", path), "want text with a BEGIN CERTIFICATE line; convert a binary file with 'openssl x509 -inform der -in FILE'")
	}
	return config, nil
}

func newResolver(config guard.Config) *resolver.Resolver {
	return resolver.New(resolverConfig(config))
}

func resolverConfig(config guard.Config) resolver.Config {
	return resolver.Config{RootCAs: config.RootCAs, AllowPrivate: config.AllowPrivate, LookupIP: config.LookupIP}
}

// setting returns an environment variable without the spaces that an env file may add.
func setting(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// readInput reads a text file, or stdin for "-".
func (u *ui) readInput(path string, limit int64) ([]byte, error) {
	if path == "-" {
		return textfile.ReadFrom(u.stdin, "the input", limit)
	}
	return textfile.Read(path, limit)
}
