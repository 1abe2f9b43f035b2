package serving

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier/redisstore"
	"github.com/didwba/didwba/webagent"
)

const gatewayAddress = "127.0.0.1:8400"

func gatewayCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:  "gateway",
		Usage: "put did:wba authentication in front of any HTTP service",
		Description: "The service gets the caller in X-Didwba-Did. SIGHUP reloads the policy, the\n" +
			"secrets and the certificate.\n\n" +
			"Example: didwba gateway --origin https://api.example.com --upstream http://127.0.0.1:8080 --allow 'did:wba:example.com:*'",
		Flags: slices.Concat(
			cmdline.Grouped("Basics",
				cmdline.ListFlag("origin", "the public `URL` that callers sign for (required)"),
				&cli.StringFlag{Name: "upstream", Usage: "the service's `URL`, or unix:PATH"},
				&cli.StringFlag{Name: "policy", Usage: "the YAML `FILE` with levels, routes, quotas and a deny list"}),
			cmdline.Grouped("Basics", ruleFlags()...),
			cmdline.Grouped("WebAgent", append(openAPIFlags(), &cli.StringFlag{Name: "signed", Usage: "serve the descriptions that 'didwba describe --identity' signed into `DIR`"})...),
			cmdline.Grouped("Credentials",
				cmdline.SwitchFlag("tokens", "issue bearer tokens, which spare callers a signature per request"),
				&cli.DurationFlag{Name: "token-lifetime", Value: 15 * time.Minute, Usage: "a token lasts `DURATION`"},
				cmdline.SwitchFlag("server-nonces", "accept only nonces from this gateway's challenges"),
				cmdline.SwitchFlag("legacy", "accept the old DIDWba header, which covers neither method, path nor body"),
				&cli.StringFlag{
					Name: "data", Usage: "keep what must outlast a restart in `DIR`", DefaultText: "gateway in the home",
				},
				&cli.StringFlag{Name: "max-body", Value: "10MiB", Usage: "refuse a signed body above `SIZE`"}),
			cmdline.Grouped("Fleet",
				&cli.StringFlag{Name: "redis", Usage: "share nonces and quotas in the Redis or Valkey at `URL`", EnvVars: []string{"DIDWBA_REDIS"}},
				&cli.StringFlag{Name: "redis-password-file", Usage: "read its password from `FILE`"},
				&cli.StringFlag{Name: "redis-prefix", Usage: "start its keys with `TEXT`", DefaultText: "didwba:"},
				&cli.StringFlag{Name: "secret-file", Usage: "the `FILE` of secrets for tokens and server nonces, one a line; the first issues"},
				&cli.StringFlag{Name: "metrics-listen", Usage: "serve /metrics, /healthz and /readyz on `ADDR`"}),
			cmdline.Grouped("Proxying",
				cmdline.SwitchFlag("forward-auth", "answer the questions of nginx, Caddy or Traefik, in place of --upstream"),
				cmdline.SwitchFlag("allow-unchecked-body", "with --forward-auth, pass requests whose body cannot be checked"),
				cmdline.ListFlag("trusted-proxy", "believe X-Forwarded headers from this address or `CIDR`, in place of loopback"),
				&cli.DurationFlag{Name: "upstream-timeout", Value: 5 * time.Minute, Usage: "wait `DURATION` for a response to start"},
				cmdline.SwitchFlag("upstream-own-host", "send the upstream its own name as Host, in place of the origin's")),
			cmdline.Grouped("Resolving", append(cmdline.NetworkFlags(), &cli.StringFlag{Name: "doh", Usage: "look callers' hosts up by DNS over HTTPS at `URL`"})...),
			serveflags.Flags(gatewayAddress+", or the port of an http origin")),
		Action: u.gateway,
	}
}

func (u *group) gateway(c *cli.Context) error {
	hangups := serveflags.CatchHangups()

	origins, err := serveflags.PublicOrigins(c)
	if err != nil {
		return err
	}

	config, err := gatewayConfig(c)
	if err != nil {
		return err
	}

	trust, err := callersNetwork(c)
	if err != nil {
		return err
	}
	config.RootCAs = trust.RootCAs

	serving, err := serveflags.Config(u.UI, c, origins, config.RootCAs)
	if err != nil {
		return err
	}
	defer serve.FlushLog(serving.Logger)
	if serving.Listen == "" {
		serving.Listen = defaultAddress(origins[0])
	}

	log := serving.Logger
	config.Verifier.Logger = log

	var shelves webagent.Shelves
	if c.String("redis") != "" {
		store, err := openRedis(c, config)
		if err != nil {
			return err
		}
		defer store.Close()

		config.Verifier.Store = store
		shelves = store

		if c.Bool("tokens") && config.SecretFile == "" {
			log.Warn("with no --secret-file, other replicas will refuse this one's tokens, and callers will sign again")
		}
	}

	if c.IsSet("openapi") {
		config.Agent, err = loadAgent(c, webagent.Config{Origin: origins[0], Private: []wire.Origin{config.Upstream.Origin()}, Shelves: shelves})
		if err == nil && c.IsSet("signed") {
			err = useSigned(config.Agent, c.String("signed"))
		}
		if err != nil {
			return err
		}
		for _, skipped := range config.Agent.Skipped {
			log.Warn("left out of the descriptions", "what", skipped)
		}
	}

	data, err := openGatewayData(c, log)
	if err != nil {
		return err
	}

	resolving := cmdline.ResolverConfig(trust)
	if data != nil {
		config.Verifier.Journal = data

		resolving.History, err = data.History(c.Context, origins[0].String(), log)
		if err != nil {
			return err
		}
	}

	// One resolver serves the verifier and the policy, and outlives reloads.
	callers := resolver.New(resolving)
	config.Verifier.Resolver = callers
	config.Policy.Resolver = callers

	g, err := gateway.New(c.Context, config)
	if err != nil {
		return err
	}

	server, err := serve.Listen(c.Context, serving)
	if err != nil {
		return err
	}
	defer server.Close()

	if address := c.String("metrics-listen"); address != "" {
		admin, err := serveMetrics(c.Context, address, g, log)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		defer admin.Close()
	}

	go serveflags.ReloadOn(c.Context, hangups, log, func() error { return errors.Join(g.Reload(), server.Reload()) })

	log.Info("listening", "address", server.Addr().String(), "origin", origins[0].String())
	defer context.AfterFunc(c.Context, func() { log.Info("draining") })()

	return server.Serve(c.Context, g)
}

// serveMetrics serves until its server is closed. So it outlasts the drain, and can report it.
func serveMetrics(ctx context.Context, address string, g *gateway.Gateway, log *slog.Logger) (*serve.Server, error) {
	admin, err := serve.Listen(ctx, serve.Config{Listen: address, Logger: log})
	if err != nil {
		return nil, err
	}
	log.Info("serving metrics", "address", admin.Addr().String())

	go func() {
		if err := admin.Serve(context.WithoutCancel(ctx), g.Admin(ctx)); err != nil {
			log.Error("the metrics listener failed", "cause", err)
		}
	}()

	return admin, nil
}

// defaultAddress lets a trial on this machine name its port once.
func defaultAddress(origin wire.Origin) string {
	if port := (&url.URL{Host: origin.Host}).Port(); origin.Scheme == "http" && port != "" {
		if net.ParseIP(origin.Hostname()) != nil {
			return origin.Host
		}
		return net.JoinHostPort("127.0.0.1", port)
	}
	return gatewayAddress
}

func openRedis(c *cli.Context, g gateway.Config) (_ *redisstore.Store, err error) {
	config := redisstore.Config{URL: c.String("redis"), Prefix: c.String("redis-prefix"), Logger: g.Verifier.Logger}
	if u, err := url.Parse(config.URL); err == nil && (u.Scheme == "rediss" || u.Scheme == "valkeys") {
		config.RootCAs = g.RootCAs
	}
	if path := c.String("redis-password-file"); path != "" {
		if config.Password, err = textfile.Secret(path); err != nil {
			return nil, fmt.Errorf("--redis-password-file: %w", err)
		}
	}
	store, err := redisstore.New(c.Context, config)
	if err != nil {
		return nil, cmdline.UsageError(c, err)
	}
	return store, nil
}
