package serving

import (
	"net/netip"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/resolver/doh"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// ruleFlags are a policy without a file.
func ruleFlags() []cli.Flag {
	return []cli.Flag{
		cmdline.ListFlag("allow", "admit `PATTERN`: a DID, a prefix that ends in :*, or * for every DID"),
		&cli.StringFlag{Name: "quota", Usage: "hold each DID to `N/UNIT`, per second, minute or hour"},
		cmdline.SwitchFlag("follow-successors", "give a listed DID's place to its verified successor"),
	}
}

// rules reads [ruleFlags].
func rules(c *cli.Context, file string) (r gateway.Rules, err error) {
	r = gateway.Rules{File: file, Allow: cmdline.List(c, "allow"), FollowSuccessors: c.Bool("follow-successors")}
	if r.File == "" && len(r.Allow) == 0 {
		return r, cmdline.UsageErrorf(c, "say who may call, with --allow or --policy; --allow '*' admits every DID")
	}
	if len(r.Allow) > 0 {
		if _, err := policy.New(policy.Config{Allow: r.Allow}); err != nil {
			return r, cmdline.UsageErrorf(c, "--allow: %w", err)
		}
	}
	if c.IsSet("quota") {
		if r.Quota, err = verifier.ParseRate(c.String("quota")); err != nil {
			return r, cmdline.UsageErrorf(c, "--quota: %w", err)
		}
	}
	return r, nil
}

func gatewayConfig(c *cli.Context) (g gateway.Config, err error) {
	if err := cmdline.CheckCompanions(c, [2]string{"allow-unchecked-body", "forward-auth"}, [2]string{"token-lifetime", "tokens"},
		[2]string{"redis-password-file", "redis"}, [2]string{"redis-prefix", "redis"},
		[2]string{"openapi", "upstream"}, [2]string{"openapi-base", "openapi"}, [2]string{"exclude", "openapi"}, [2]string{"free-form", "openapi"}, [2]string{"signed", "openapi"},
		[2]string{"upstream-timeout", "upstream"}, [2]string{"upstream-own-host", "upstream"}); err != nil {
		return g, err
	}
	g = gateway.Config{
		Verifier:           verifier.Config{Origins: cmdline.List(c, "origin"), AllowLegacy: c.Bool("legacy"), ServerNonces: c.Bool("server-nonces")},
		SecretFile:         c.String("secret-file"),
		CheckSecret:        gateway.RefuseGuessable,
		AllowUncheckedBody: c.Bool("allow-unchecked-body"),
	}
	switch {
	case c.Bool("forward-auth") == c.IsSet("upstream"):
		return g, cmdline.UsageErrorf(c, "give either --upstream, the URL of the service to protect, or --forward-auth")
	case g.Verifier.ServerNonces && c.String("redis") != "" && g.SecretFile == "":
		return g, cmdline.UsageErrorf(c, "--server-nonces with --redis needs --secret-file, so that replicas accept each other's nonces")
	case c.Duration("token-lifetime") < time.Second || c.Duration("token-lifetime") > 24*time.Hour:
		return g, cmdline.UsageErrorf(c, "--token-lifetime must be from 1s to 24h")
	case c.Duration("upstream-timeout") <= 0:
		return g, cmdline.UsageErrorf(c, "--upstream-timeout must be positive")
	case c.Bool("tokens"):
		g.Verifier.TokenLifetime = c.Duration("token-lifetime")
	}
	if c.IsSet("upstream") {
		if g.Upstream, err = gateway.ParseUpstream(c.String("upstream")); err != nil {
			return g, cmdline.UsageErrorf(c, "--upstream: %w", err)
		}
		g.Upstream.Timeout, g.Upstream.OwnHost = c.Duration("upstream-timeout"), c.Bool("upstream-own-host")
	}
	if g.Policy, err = rules(c, c.String("policy")); err != nil {
		return g, err
	}
	if g.Verifier.MaxBodySize, err = cmdline.Size(c, "max-body"); err != nil {
		return g, err
	}
	if g.TrustedProxies, err = trustedProxies(c); err != nil {
		return g, err
	}

	return g, nil
}

// callersNetwork says how the gateway reaches its callers' documents.
func callersNetwork(c *cli.Context) (guard.Config, error) {
	trust, err := cmdline.Network(c)
	if err != nil || !c.IsSet("doh") {
		return trust, err
	}

	client, err := doh.New(c.String("doh"), trust.RootCAs)
	if err != nil {
		return trust, cmdline.UsageErrorf(c, "--doh: %w", err)
	}
	trust.LookupIP = client.LookupIP

	return trust, nil
}

func trustedProxies(c *cli.Context) (prefixes []netip.Prefix, err error) {
	texts := cmdline.List(c, "trusted-proxy")
	if len(texts) == 0 {
		texts = []string{"127.0.0.0/8", "::1"}
	}
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if address, errAddress := netip.ParseAddr(text); errAddress == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, cmdline.UsageErrorf(c, "--trusted-proxy is %q: want an address or a range such as 10.0.0.0/8", text)
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}
