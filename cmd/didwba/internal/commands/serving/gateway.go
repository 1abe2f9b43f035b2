package serving

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/webroot"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier/redisstore"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/openapi"
)

const gatewayAddress = "127.0.0.1:8400"

func gatewayCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "gateway",
		Usage: "put did:wba authentication in front of any HTTP service",
		Description: "The service gets the caller in X-Didwba-Did. SIGHUP reloads the policy, the\n" +
			"secrets and the certificate.\n\n" +
			"Example: didwba gateway --origin https://api.example.com --upstream http://127.0.0.1:8080 " +
			"--allow 'did:wba:example.com:*'",
		Flags:  gatewayFlags(),
		Action: g.gateway,
	}
}

func (g *group) gateway(c *cli.Context) error {
	// This comes first, since a SIGHUP during the start would otherwise end the process.
	hangups := serveflags.CatchHangups()

	origins, err := serveflags.PublicOrigins(c)
	if err != nil {
		return err
	}
	origin := origins[0]

	config, err := gatewayConfig(c)
	if err != nil {
		return err
	}

	network, err := callersNetwork(c)
	if err != nil {
		return err
	}
	config.RootCAs = network.RootCAs

	listening, err := serveflags.Config(g.UI, c, origins, config.RootCAs)
	if err != nil {
		return err
	}
	if listening.Listen == "" {
		listening.Listen = defaultAddress(origin)
	}

	log := listening.Logger
	defer serve.FlushLog(log)
	config.Verifier.Logger = log

	var results webagent.ResultStore
	if c.String("redis") != "" {
		store, err := openRedis(c, config)
		if err != nil {
			return err
		}
		defer store.Close()

		config.Verifier.Store = store
		results = store
	}

	if c.IsSet("openapi") {
		config.Agent, err = agentConfig(c, config, origin)
		if err != nil {
			return err
		}
		config.Agent.Results = results
	}

	if err := addResolverAndJournal(c, &config, network, origin); err != nil {
		return err
	}

	handler, err := gateway.New(c.Context, config)
	if err != nil {
		return err
	}

	return serveGateway(c, handler, listening, origin, hangups)
}

// serveGateway listens, and serves until the drain has ended. It reloads at each hangup.
func serveGateway(
	c *cli.Context, handler *gateway.Gateway, listening serve.Config, origin wire.Origin, hangups <-chan os.Signal,
) error {
	log := listening.Logger

	server, err := serve.Listen(c.Context, listening)
	if err != nil {
		return err
	}
	defer server.Close()

	if address := c.String("metrics-listen"); address != "" {
		admin, err := serveMetrics(c.Context, address, handler, log)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		defer admin.Close()
	}

	reload := func() error { return errors.Join(handler.Reload(), server.Reload()) }
	go serveflags.ReloadOn(c.Context, hangups, log, reload)

	log.Info("listening", "address", server.Addr().String(), "origin", origin.String())

	stopAwaitingDrain := context.AfterFunc(c.Context, func() { log.Info("draining") })
	defer stopAwaitingDrain()

	return server.Serve(c.Context, handler)
}

// defaultAddress is the port of an http origin, so that a trial on one machine names its port only once.
func defaultAddress(origin wire.Origin) string {
	port := (&url.URL{Host: origin.Host}).Port()
	if origin.Scheme != "http" || port == "" {
		return gatewayAddress
	}

	if net.ParseIP(origin.Hostname()) != nil {
		return origin.Host
	}

	return net.JoinHostPort("127.0.0.1", port)
}

func openRedis(c *cli.Context, config gateway.Config) (*redisstore.Store, error) {
	log := config.Verifier.Logger
	redis := redisstore.Config{URL: c.String("redis"), Prefix: c.String("redis-prefix"), Logger: log}

	if usesTLS(redis.URL) {
		redis.RootCAs = config.RootCAs
	}

	if path := c.String("redis-password-file"); path != "" {
		password, err := textfile.Secret(path)
		if err != nil {
			return nil, fmt.Errorf("--redis-password-file: %w", err)
		}
		redis.Password = password
	}

	store, err := redisstore.New(c.Context, redis)
	if err != nil {
		return nil, cmdline.UsageError(c, err)
	}

	if c.Bool("tokens") && config.SecretFile == "" {
		log.Warn("with no --secret-file, other replicas will refuse this one's tokens, and callers will sign again")
	}

	return store, nil
}

func usesTLS(redisURL string) bool {
	parsed, err := url.Parse(redisURL)

	return err == nil && (parsed.Scheme == "rediss" || parsed.Scheme == "valkeys")
}

// agentConfig loads --openapi, and checks that the descriptions in --signed were made from that file.
func agentConfig(c *cli.Context, config gateway.Config, origin wire.Origin) (*gateway.AgentConfig, error) {
	service, err := loadService(c, openapi.Config{Origin: origin.String(), Upstream: config.Upstream.Origin().String()})
	if err != nil {
		return nil, err
	}

	agent := &gateway.AgentConfig{Service: service}

	if c.IsSet("signed") {
		dir := c.String("signed")
		agent.ReadSigned = func(path string) ([]byte, error) {
			return textfile.Read(webroot.File(dir, path), 2*document.MaxSize)
		}

		if err := service.CheckSigned(agent.ReadSigned); err != nil {
			return nil, terminal.WithHint(fmt.Errorf("--signed %s: %w", dir, err),
				"write it with 'didwba describe --identity NAME --dir %s' and this gateway's "+
					"--origin, --openapi, --policy and --allow flags", terminal.ShellQuote(dir))
		}
	}

	for _, skipped := range service.Skipped {
		config.Verifier.Logger.Warn("left out of the descriptions", "what", skipped)
	}

	return agent, nil
}

// addResolverAndJournal completes a config with the parts that keep their state in the data file, if there is one.
func addResolverAndJournal(c *cli.Context, config *gateway.Config, network guard.Config, origin wire.Origin) error {
	log := config.Verifier.Logger

	data, err := openGatewayData(c, log)
	if err != nil {
		return err
	}

	resolving := cmdline.ResolverConfig(network)

	if data != nil {
		config.Verifier.Journal = data

		resolving.History, err = data.History(c.Context, origin.String(), log)
		if err != nil {
			return err
		}
	}

	// One resolver serves the verifier and the policy, and outlives reloads.
	callers := resolver.New(resolving)
	config.Verifier.Resolver = callers
	config.Policy.Resolver = callers

	return nil
}

// serveMetrics serves until its server is closed. So it outlasts the drain, and can report the drain.
func serveMetrics(
	ctx context.Context, address string, handler *gateway.Gateway, log *slog.Logger,
) (*serve.Server, error) {
	admin, err := serve.Listen(ctx, serve.Config{Listen: address, Logger: log})
	if err != nil {
		return nil, err
	}
	log.Info("serving metrics", "address", admin.Addr().String())

	go func() {
		if err := admin.Serve(context.WithoutCancel(ctx), handler.Admin(ctx)); err != nil {
			log.Error("the metrics listener failed", "cause", err)
		}
	}()

	return admin, nil
}
