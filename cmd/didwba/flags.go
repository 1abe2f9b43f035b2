package main

import (
	"crypto/x509"
	"fmt"
	"os"
	"strings"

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

// listFlag may be repeated, and splits at commas. Read it with [list].
func listFlag(name, usage string, env ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, EnvVars: env}
}

func list(c *cli.Context, name string) []string {
	return strings.Fields(strings.Join(c.StringSlice(name), " "))
}

func networkFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "ca-file", Usage: "also trust the PEM certificates in `FILE`", EnvVars: []string{"DIDWBA_CA_FILE"}},
		listFlag("allow-private", "let `HOST`, though named by someone else, have a non-public address", "DIDWBA_ALLOW_PRIVATE"),
	}
}

// network reads [networkFlags].
func network(c *cli.Context) (guard.Config, error) {
	config := guard.Config{AllowPrivate: list(c, "allow-private")}
	path := strings.TrimSpace(c.String("ca-file"))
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
	return resolver.New(resolver.Config{RootCAs: config.RootCAs, AllowPrivate: config.AllowPrivate, LookupIP: config.LookupIP})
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
