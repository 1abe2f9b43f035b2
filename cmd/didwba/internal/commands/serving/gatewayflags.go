package serving

import (
	"net/netip"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/resolver/doh"
	"github.com/didwba/didwba/verifier"
)

func gatewayFlags() []cli.Flag {
	basics := []cli.Flag{
		cmdline.ListFlag("origin", "the public `URL` that callers sign for (required)"),
		&cli.StringFlag{Name: "upstream", Usage: "the service's `URL`, or unix:PATH"},
		&cli.StringFlag{Name: "policy", Usage: "the YAML `FILE` with levels, routes, quotas and a deny list"},
	}

	agent := append(openAPIFlags(), &cli.StringFlag{
		Name:  "signed",
		Usage: "serve the descriptions that 'didwba describe --identity' signed into `DIR`",
	})

	resolving := append(cmdline.NetworkFlags(), &cli.StringFlag{
		Name:  "doh",
		Usage: "look callers' hosts up by DNS over HTTPS at `URL`",
	})

	return slices.Concat(
		cmdline.Grouped("Basics", basics...),
		cmdline.Grouped("Basics", ruleFlags()...),
		cmdline.Grouped("WebAgent", agent...),
		cmdline.Grouped("Credentials", credentialFlags()...),
		cmdline.Grouped("Fleet", fleetFlags()...),
		cmdline.Grouped("Proxying", proxyingFlags()...),
		cmdline.Grouped("Resolving", resolving...),
		serveflags.Flags(gatewayAddress+", or the port of an http origin"))
}

func credentialFlags() []cli.Flag {
	return []cli.Flag{
		cmdline.SwitchFlag("tokens", "issue bearer tokens, which spare callers a signature per request"),
		&cli.DurationFlag{Name: "token-lifetime", Value: 15 * time.Minute, Usage: "a token lasts `DURATION`"},
		cmdline.SwitchFlag("server-nonces", "accept only nonces from this gateway's challenges"),
		cmdline.SwitchFlag("legacy", "accept the old DIDWba header, which covers neither method, path nor body"),
		&cli.StringFlag{
			Name:        "data",
			Usage:       "keep what must outlast a restart in `DIR`",
			DefaultText: "gateway in the home",
		},
		&cli.StringFlag{Name: "max-body", Value: "10MiB", Usage: "refuse a signed body above `SIZE`"},
	}
}

func fleetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:    "redis",
			Usage:   "share nonces and quotas in the Redis or Valkey at `URL`",
			EnvVars: []string{"DIDWBA_REDIS"},
		},
		&cli.StringFlag{Name: "redis-password-file", Usage: "read its password from `FILE`"},
		&cli.StringFlag{Name: "redis-prefix", Usage: "start its keys with `TEXT`", DefaultText: "didwba:"},
		&cli.StringFlag{
			Name:  "secret-file",
			Usage: "the `FILE` of secrets for tokens and server nonces, one a line; the first issues",
		},
		&cli.StringFlag{Name: "metrics-listen", Usage: "serve /metrics, /healthz and /readyz on `ADDR`"},
	}
}

func proxyingFlags() []cli.Flag {
	return []cli.Flag{
		cmdline.SwitchFlag("forward-auth", "answer the questions of nginx, Caddy or Traefik, in place of --upstream"),
		cmdline.SwitchFlag("allow-unchecked-body", "with --forward-auth, pass requests whose body cannot be checked"),
		cmdline.ListFlag("trusted-proxy",
			"believe X-Forwarded headers from this address or `CIDR`, in place of loopback"),
		&cli.DurationFlag{
			Name:  "upstream-timeout",
			Value: 5 * time.Minute,
			Usage: "wait `DURATION` for a response to start",
		},
		cmdline.SwitchFlag("upstream-own-host", "send the upstream its own name as Host, in place of the origin's"),
	}
}

// gatewayConfig reads the flags that need no file and no connection.
func gatewayConfig(c *cli.Context) (config gateway.Config, err error) {
	if err := checkGatewayFlags(c); err != nil {
		return config, err
	}

	config = gateway.Config{
		Verifier: verifier.Config{
			Origins:      cmdline.List(c, "origin"),
			AllowLegacy:  c.Bool("legacy"),
			ServerNonces: c.Bool("server-nonces"),
		},
		SecretFile:         c.String("secret-file"),
		CheckSecret:        gateway.RefuseGuessable,
		AllowUncheckedBody: c.Bool("allow-unchecked-body"),
	}

	if c.Bool("tokens") {
		config.Verifier.TokenLifetime = c.Duration("token-lifetime")
	}

	if c.IsSet("upstream") {
		config.Upstream, err = upstream.Parse(c.String("upstream"))
		if err != nil {
			return config, cmdline.UsageErrorf(c, "--upstream: %w", err)
		}

		config.Upstream.Timeout = c.Duration("upstream-timeout")
		config.Upstream.OwnHost = c.Bool("upstream-own-host")
	}

	config.Policy, err = policySource(c, c.String("policy"))
	if err != nil {
		return config, err
	}

	config.Verifier.MaxBodySize, err = cmdline.Size(c, "max-body")
	if err != nil {
		return config, err
	}

	config.TrustedProxies, err = trustedProxies(c)

	return config, err
}

// checkGatewayFlags refuses flags that do not go together, and durations out of range.
func checkGatewayFlags(c *cli.Context) error {
	// In each pair, the first flag needs the second.
	companions := [][2]string{
		{"allow-unchecked-body", "forward-auth"},
		{"token-lifetime", "tokens"},
		{"redis-password-file", "redis"},
		{"redis-prefix", "redis"},
		{"openapi", "upstream"},
		{"openapi-base", "openapi"},
		{"exclude", "openapi"},
		{"free-form", "openapi"},
		{"signed", "openapi"},
		{"upstream-timeout", "upstream"},
		{"upstream-own-host", "upstream"},
	}
	if err := cmdline.CheckCompanions(c, companions...); err != nil {
		return err
	}

	hasBothOrNeitherMode := c.Bool("forward-auth") == c.IsSet("upstream")
	sharesNonces := c.Bool("server-nonces") && c.String("redis") != ""
	tokenLifetime := c.Duration("token-lifetime")

	switch {
	case hasBothOrNeitherMode:
		return cmdline.UsageErrorf(c, "give either --upstream, the URL of the service to protect, or --forward-auth")
	case sharesNonces && c.String("secret-file") == "":
		return cmdline.UsageErrorf(c,
			"--server-nonces with --redis needs --secret-file, so that replicas accept each other's nonces")
	case tokenLifetime < time.Second || tokenLifetime > 24*time.Hour:
		return cmdline.UsageErrorf(c, "--token-lifetime must be from 1s to 24h")
	case c.Duration("upstream-timeout") <= 0:
		return cmdline.UsageErrorf(c, "--upstream-timeout must be positive")
	default:
		return nil
	}
}

// callersNetwork says how the gateway reaches its callers' documents.
func callersNetwork(c *cli.Context) (guard.Config, error) {
	network, err := cmdline.Network(c)
	if err != nil || !c.IsSet("doh") {
		return network, err
	}

	client, err := doh.New(c.String("doh"), network.RootCAs)
	if err != nil {
		return network, cmdline.UsageErrorf(c, "--doh: %w", err)
	}
	network.LookupIP = client.LookupIP

	return network, nil
}

// trustedProxies reads --trusted-proxy, whose default is loopback.
func trustedProxies(c *cli.Context) (upstream.TrustedProxies, error) {
	texts := cmdline.List(c, "trusted-proxy")
	if len(texts) == 0 {
		texts = []string{"127.0.0.0/8", "::1"}
	}

	var proxies upstream.TrustedProxies
	for _, text := range texts {
		prefix, err := parseAddressOrRange(text)
		if err != nil {
			return nil, cmdline.UsageErrorf(c,
				"--trusted-proxy is %q: want an address or a range such as 10.0.0.0/8", text)
		}
		proxies = append(proxies, prefix)
	}

	return proxies, nil
}

func parseAddressOrRange(text string) (netip.Prefix, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return netip.ParsePrefix(text)
	}

	return address.Prefix(address.BitLen())
}
