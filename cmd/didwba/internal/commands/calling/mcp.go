package calling

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/client/mcpserver"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/buildinfo"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/internal/wire"
)

func mcpCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "mcp",
		Usage: "let a language model discover and call sites, as an MCP server on stdio",
		Description: "It only reads, and signs only for what --allow names. With DIDWBA_SOCK set to a\n" +
			"grant's socket, it signs what that grant allows.\n\n" +
			"Example: didwba mcp --allow https://weather.example.com",
		Flags: append(clientFlags(),
			cmdline.ListFlag("allow", "sign for the URLs below `URLPREFIX`, or with '*' for every site"),
			cmdline.SwitchFlag("allow-writes",
				"run actions that write, whose effect is unknown, or that go to another origin"),
			cmdline.SwitchFlag("host-confirms",
				"also run those that need a person's approval, since the MCP host asks one before each call")),
		Action: g.serveMCP,
	}
}

func (g *group) serveMCP(c *cli.Context) error {
	if err := cmdline.CheckCompanions(c, [2]string{"host-confirms", "allow-writes"}); err != nil {
		return err
	}

	clientConfig, err := g.clientConfig(c)
	if err != nil {
		return err
	}

	allowSigning, err := g.signingRule(c)
	if err != nil {
		return err
	}

	server, err := mcpserver.New(mcpserver.Config{
		Client:       clientConfig,
		AllowSigning: allowSigning,
		AllowWrites:  c.Bool("allow-writes"),
		HostConfirms: c.Bool("host-confirms"),
		Timeout:      c.Duration("timeout"),
		Version:      buildinfo.Current().String(),
	})
	if err != nil {
		return err
	}

	err = server.Run(c.Context, &mcp.IOTransport{Reader: io.NopCloser(g.Stdin), Writer: os.Stdout})
	if c.Err() != nil {
		return nil //nolint:nilerr // An interrupt is how serving ends.
	}

	return err
}

// signingRule returns the rule of --allow for the URLs that may be signed. Without that flag,
// only a grant's socket is asked to sign, since the grant has a rule of its own.
func (g *group) signingRule(c *cli.Context) (func(ctx context.Context, url string) (bool, error), error) {
	prefixes := cmdline.List(c, "allow")
	if len(prefixes) == 0 {
		onlyWithGrant := func(ctx context.Context, _ string) (bool, error) { return g.usesGrant(ctx, c) }
		return onlyWithGrant, nil
	}

	if c.Bool("anonymous") {
		return nil, cmdline.UsageErrorf(c, "give --allow or --anonymous, not both")
	}

	everySite := false
	var allowed []scope.Prefix

	for i, text := range prefixes {
		if text == "*" {
			everySite = true
			continue
		}

		prefix, err := scope.Parse(text)
		if err != nil {
			return nil, cmdline.UsageErrorf(c, "--allow: prefix %d: %w", i+1, err)
		}

		allowed = append(allowed, prefix)
	}

	isAllowed := func(_ context.Context, url string) (bool, error) {
		return everySite || anyCovers(allowed, url), nil
	}

	return isAllowed, nil
}

// anyCovers reports whether a URL is at or below one of the prefixes.
func anyCovers(prefixes []scope.Prefix, url string) bool {
	target, err := wire.ParseTarget(url)
	if err != nil {
		return false
	}

	return slices.ContainsFunc(prefixes, func(prefix scope.Prefix) bool { return prefix.Covers(target) })
}

// usesGrant reports whether DIDWBA_SOCK is a grant's socket. It asks the daemon each time,
// since the socket's path may pass from one daemon to another.
func (g *group) usesGrant(ctx context.Context, c *cli.Context) (bool, error) {
	if cmdline.Getenv("DIDWBA_SOCK") == "" {
		return false, nil
	}

	daemon, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return false, err
	}
	defer daemon.Client.Close()

	_, err = daemonconn.Call(ctx, daemon, daemon.Client.OwnGrant)
	if agentd.CodeOf(err) == agentd.CodeNotFound {
		return false, nil
	}

	return err == nil, err
}
