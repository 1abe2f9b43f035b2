package serveflags

import (
	"context"
	"crypto/x509"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/crypto/acme"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/wire"
)

// Flags are those of every command that serves the public.
func Flags(defaultListen string) []cli.Flag {
	return cmdline.Grouped("Serving",
		&cli.StringFlag{Name: "listen", Usage: "listen on `ADDR`, such as :443", DefaultText: defaultListen},
		&cli.StringFlag{Name: "tls-cert", Usage: "serve HTTPS with the PEM chain in `FILE`"},
		&cli.StringFlag{Name: "tls-key", Usage: "the PEM `FILE` with that certificate's key"},
		cmdline.SwitchFlag("acme", "get certificates from a CA, and so accept its terms; it must reach --listen on port 443"),
		&cli.StringFlag{Name: "acme-directory", Value: acme.LetsEncryptURL, Usage: "the CA's `URL`"},
		&cli.StringFlag{Name: "acme-email", Usage: "the `ADDRESS` that the CA may write to"},
		&cli.StringFlag{Name: "acme-cache", Usage: "keep certificates and their keys in `DIR`", DefaultText: "acme in the home"},
		&cli.DurationFlag{Name: "drain", Usage: "at SIGTERM, give requests in flight `DURATION`", DefaultText: "20s"},
		&cli.StringFlag{Name: "log-format", Value: "text", Usage: "log as `FORMAT`: text or json"},
	)
}

// serverConfig reads [Flags], for a server with these public origins.
func Config(u *terminal.UI, c *cli.Context, origins []wire.Origin, roots *x509.CertPool) (serve.Config, error) {
	config := serve.Config{
		Listen:    c.String("listen"),
		CertFile:  c.String("tls-cert"),
		KeyFile:   c.String("tls-key"),
		DrainTime: c.Duration("drain"),
	}

	err := cmdline.CheckCompanions(c, [2]string{"tls-cert", "tls-key"}, [2]string{"tls-key", "tls-cert"},
		[2]string{"acme-directory", "acme"}, [2]string{"acme-email", "acme"}, [2]string{"acme-cache", "acme"})
	if err != nil {
		return config, err
	}

	if c.IsSet("drain") && config.DrainTime <= 0 {
		return config, cmdline.UsageErrorf(c, "--drain must be positive")
	}

	switch format := strings.ToLower(cmdline.FlagText(c, "log-format")); format {
	case "text":
		config.Logger = NewLog(u, TextLog)
	case "json":
		config.Logger = NewLog(u, jsonLog)
	default:
		return config, cmdline.UsageErrorf(c, "--log-format is %q: want text or json", format)
	}

	if c.Bool("acme") {
		config.ACME, err = acmeConfig(c, origins, roots)
	}

	return config, err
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

// NewLog returns a log on stderr that can neither stall nor kill the process.
func NewLog(u *terminal.UI, format func(io.Writer) slog.Handler) *slog.Logger {
	// A write to a closed stderr then fails, in place of ending the process.
	// Unlike signal.Ignore, this is not inherited by a daemon that we start.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	return serve.NewLogger(u.Stderr, format)
}

func TextLog(out io.Writer) slog.Handler { return slog.NewTextHandler(out, nil) }

func jsonLog(out io.Writer) slog.Handler { return slog.NewJSONHandler(out, nil) }

// PublicOrigins reads --origin.
func PublicOrigins(c *cli.Context) (origins []wire.Origin, err error) {
	for _, text := range cmdline.List(c, "origin") {
		origin, err := wire.ParseOrigin(text)
		if err != nil {
			return nil, cmdline.UsageErrorf(c, "--origin: %w", err)
		}
		origins = append(origins, origin)
	}
	if origins == nil {
		return nil, cmdline.UsageErrorf(c, "name the URL that callers use with --origin, such as https://api.example.com")
	}
	return origins, nil
}

// CatchHangups keeps SIGHUP from ending the process, until [ReloadOn] takes over.
func CatchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

func ReloadOn(ctx context.Context, hangups <-chan os.Signal, log *slog.Logger, reload func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if err := reload(); err != nil {
			log.Error("reload failed; what could not be read stays as it was", "cause", err)
		} else {
			log.Info("reloaded")
		}
	}
}
