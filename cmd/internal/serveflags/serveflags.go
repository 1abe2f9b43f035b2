// Package serveflags turns the flags and signals that all servers share into the settings of
// package serve. Declare [Flags], and read them with [Config].
package serveflags

import (
	"crypto/x509"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/crypto/acme"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/wire"
)

// Flags declares the flags of every command that serves the public. Read them with [Config].
func Flags(defaultListen string) []cli.Flag {
	return cmdline.Grouped("Serving",
		&cli.StringFlag{Name: "listen", Usage: "listen on `ADDR`, such as :443", DefaultText: defaultListen},
		&cli.StringFlag{Name: "tls-cert", Usage: "serve HTTPS with the PEM chain in `FILE`"},
		&cli.StringFlag{Name: "tls-key", Usage: "the PEM `FILE` with that certificate's key"},
		cmdline.SwitchFlag("acme",
			"get certificates from a CA, and so accept its terms; it must reach --listen on port 443"),
		&cli.StringFlag{Name: "acme-directory", Value: acme.LetsEncryptURL, Usage: "the CA's `URL`"},
		&cli.StringFlag{Name: "acme-email", Usage: "the `ADDRESS` that the CA may write to"},
		&cli.StringFlag{
			Name:        "acme-cache",
			Usage:       "keep certificates and their keys in `DIR`",
			DefaultText: "acme in the home",
		},
		&cli.DurationFlag{Name: "drain", Usage: "at SIGTERM, give requests in flight `DURATION`", DefaultText: "20s"},
		&cli.StringFlag{Name: "log-format", Value: "text", Usage: "log as `FORMAT`: text or json"},
	)
}

// Config reads [Flags], for a server with these public origins.
func Config(ui *terminal.UI, c *cli.Context, origins []wire.Origin, roots *x509.CertPool) (serve.Config, error) {
	config := serve.Config{
		Listen:    c.String("listen"),
		CertFile:  c.String("tls-cert"),
		KeyFile:   c.String("tls-key"),
		DrainTime: c.Duration("drain"),
	}

	err := cmdline.CheckCompanions(c,
		[2]string{"tls-cert", "tls-key"},
		[2]string{"tls-key", "tls-cert"},
		[2]string{"acme-directory", "acme"},
		[2]string{"acme-email", "acme"},
		[2]string{"acme-cache", "acme"},
	)
	if err != nil {
		return config, err
	}

	if c.IsSet("drain") && config.DrainTime <= 0 {
		return config, cmdline.UsageErrorf(c, "--drain must be positive")
	}

	format := strings.ToLower(cmdline.FlagText(c, "log-format"))

	switch format {
	case "text":
		config.Logger = NewLog(ui, TextLog)
	case "json":
		config.Logger = NewLog(ui, jsonLog)
	default:
		return config, cmdline.UsageErrorf(c, "--log-format is %q: want text or json", format)
	}

	if c.Bool("acme") {
		config.ACME, err = acmeConfig(c, origins, roots)
		if err != nil {
			return config, err
		}
	}

	return config, nil
}

func acmeConfig(c *cli.Context, origins []wire.Origin, roots *x509.CertPool) (serve.ACME, error) {
	config := serve.ACME{
		Directory: c.String("acme-directory"),
		Email:     c.String("acme-email"),
		CacheDir:  c.String("acme-cache"),
		RootCAs:   roots,
	}

	if c.String("listen") == "" {
		return config, cmdline.UsageErrorf(c, "--acme needs an address that the CA can reach, such as --listen :443")
	}

	for _, origin := range origins {
		config.Hosts = append(config.Hosts, origin.Hostname())
	}

	if config.CacheDir == "" {
		home, err := agentd.DefaultHome()
		if err != nil {
			return config, err
		}

		config.CacheDir = filepath.Join(home, "acme")
	}

	return config, nil
}

// PublicOrigins reads --origin, which must be given.
func PublicOrigins(c *cli.Context) ([]wire.Origin, error) {
	var origins []wire.Origin

	for _, text := range cmdline.List(c, "origin") {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, cmdline.UsageErrorf(c, "--origin: %w", err)
		}

		origins = append(origins, origin)
	}

	if origins == nil {
		return nil, cmdline.UsageErrorf(c,
			"name the URL that callers use with --origin, such as https://api.example.com")
	}

	return origins, nil
}
