package calling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/cmd/didwba/internal/signproxy"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

func proxyCommand(g *group) *cli.Command {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "origin", Usage: "the `URL` to forward to, in place of the argument"},
		&cli.StringFlag{Name: "listen", Usage: "listen on the loopback `ADDR`", DefaultText: "a free port"},
		&cli.StringFlag{Name: "socket", Usage: "listen on a Unix socket at `PATH`, for this account alone"},
		&cli.StringFlag{Name: "auth", Value: "auto", Usage: "the `KIND` of header: auto, signature or legacy"},
		&cli.StringFlag{Name: "max-body", Value: "10MiB", Usage: "refuse a request's body above `SIZE`"},
		&cli.DurationFlag{Name: "timeout", Value: 5 * time.Minute, Usage: "wait `DURATION` for a response to start"},
		cmdline.IdentityFlag(),
		cmdline.JSONFlag(),
	}

	return &cli.Command{
		Name:      "proxy",
		Usage:     "sign for any program: serve a local base URL that forwards to one origin",
		ArgsUsage: "[ORIGIN]",
		Description: "It prints the base URL, which a program uses in place of ORIGIN. Whoever knows that\n" +
			"URL, or can open --socket, calls ORIGIN in your name.\n\n" +
			"Example: didwba proxy https://api.example.com --socket api.sock &\n" +
			"         curl --unix-socket api.sock http://localhost/weather",
		Flags:  append(flags, cmdline.NetworkFlags()...),
		Action: g.proxy,
	}
}

// proxyResult is what the command prints with --json.
type proxyResult struct {
	URL    string `json:"url"`
	Socket string `json:"socket,omitempty"`
	Origin string `json:"origin"`
	DID    string `json:"did"`
}

func (g *group) proxy(c *cli.Context) error {
	config, err := proxyConfig(c)
	if err != nil {
		return err
	}

	const anyFreePort = "0"
	address, err := signproxy.LoopbackAddress(cmp.Or(c.String("listen"), anyFreePort))
	if err != nil {
		return cmdline.UsageErrorf(c, "--listen: %w", err)
	}

	daemon, identity, err := g.openProxySession(c)
	if err != nil {
		return err
	}

	log := serveflags.NewLog(g.UI, serveflags.TextLog)
	config.Logger = log
	config.Signer = daemon
	config.Grant = daemon.session.Client.OwnGrant

	server, host, err := listenLocally(c.Context, c.String("socket"), serve.Config{Listen: address, Logger: log})
	if err != nil {
		return err
	}
	defer server.Close()

	proxy := signproxy.New(config)
	result := proxyResult{
		URL:    proxy.BaseURL(host),
		Socket: c.String("socket"),
		Origin: config.Origin.String(),
		DID:    identity.DID.String(),
	}
	if err := g.Result(c, result, result.URL); err != nil {
		return err
	}

	log.Info("listening", "address", server.Addr().String(), "origin", result.Origin, "did", result.DID)

	cancelDrainNotice := context.AfterFunc(c.Context, func() { log.Info("draining") })
	defer cancelDrainNotice()

	return server.Serve(c.Context, proxy)
}

// proxyConfig reads the flags. The signer, the grant and the logger are left to be filled in.
func proxyConfig(c *cli.Context) (signproxy.Config, error) {
	if err := checkProxyFlags(c); err != nil {
		return signproxy.Config{}, err
	}

	origin, err := wire.ParseOrigin(cmp.Or(c.String("origin"), c.Args().First()))
	if err != nil {
		return signproxy.Config{}, cmdline.UsageError(c, err)
	}

	mode, err := authMode(c)
	if err != nil {
		return signproxy.Config{}, err
	}

	maxBody, err := cmdline.Size(c, "max-body")
	if err != nil {
		return signproxy.Config{}, err
	}

	trust, err := cmdline.Network(c)
	if err != nil {
		return signproxy.Config{}, err
	}

	toService := trust
	toService.IdleTimeout = relay.IdleTimeout

	return signproxy.Config{
		Origin:   origin,
		Mode:     mode,
		Base:     toService.TransportExempting(origin, c.Duration("timeout")),
		Resolver: cmdline.NewResolver(trust),
		MaxBody:  maxBody,
		OnSocket: c.IsSet("socket"),
	}, nil
}

func checkProxyFlags(c *cli.Context) error {
	onSocket := c.IsSet("socket")
	socket := c.String("socket")

	switch {
	case c.IsSet("origin") == c.Args().Present(): // Both are given, or neither is.
		return cmdline.UsageErrorf(c, "name one origin to forward to, such as https://api.example.com")
	case onSocket && c.IsSet("listen"):
		return cmdline.UsageErrorf(c, "give --socket or --listen, not both")
	case onSocket && (socket == "" || socket[0] == '@'): // An abstract socket has no file mode.
		return cmdline.UsageErrorf(c, "--socket needs the path of a file")
	case c.Duration("timeout") <= 0:
		return cmdline.UsageErrorf(c, "--timeout must be positive")
	default:
		return nil
	}
}

// listenLocally listens on socket if one is named, and otherwise on config.Listen. It also
// returns the host that clients put in URLs.
func listenLocally(ctx context.Context, socket string, config serve.Config) (*serve.Server, string, error) {
	if socket != "" {
		listener, err := unixsock.Listen(ctx, socket, 0o600)
		if err != nil {
			return nil, "", err
		}

		return serve.On(listener, config), "localhost", nil
	}

	server, err := serve.Listen(ctx, config)
	if err != nil {
		return nil, "", err
	}

	return server, server.Addr().String(), nil
}

// openProxySession connects to the daemon, and pins the session to the chosen identity. If a
// second identity is made while the proxy runs, the proxy still signs with the first.
func (g *group) openProxySession(c *cli.Context) (*proxySession, agentd.Identity, error) {
	session, identity, err := daemonconn.ChosenIdentity(g.UI, c)
	if err != nil {
		return nil, agentd.Identity{}, err
	}

	// A grant's socket has only one identity, so it needs no pinning.
	_, err = session.Client.OwnGrant(c.Context)
	if err == nil {
		return &proxySession{session: session, throughGrant: true}, identity, nil
	}

	session.Client.Close()

	session.Client, err = agentd.NewClient(agentd.DialConfig{Identity: identity.Name})
	if err != nil {
		return nil, agentd.Identity{}, err
	}

	return &proxySession{session: session}, identity, nil
}

// A proxySession is the proxy's signer. It never starts the daemon, because any local
// program's request could then undo the owner's 'agentd stop'.
type proxySession struct {
	session      *daemonconn.Session
	throughGrant bool
	// prompting lets only one request at a time ask for the passphrase.
	prompting sync.Mutex
}

// Sign implements [signer.Signer].
func (s *proxySession) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	// With a grant's socket, the session neither asks for a passphrase nor starts a daemon.
	if s.throughGrant {
		return s.session.Sign(ctx, request)
	}

	signed, err := s.session.Client.Sign(ctx, request)
	if errors.Is(err, agentd.ErrNotRunning) {
		return signed, fmt.Errorf("%w; its owner can run 'didwba agentd start'", err)
	}

	code := agentd.CodeOf(err)
	if code != agentd.CodeNeedPassphrase && code != agentd.CodeWrongPassphrase {
		return signed, err
	}

	s.prompting.Lock()
	defer s.prompting.Unlock()

	// Unlike its client, the session asks for the passphrase and tries again.
	return s.session.Sign(ctx, request)
}
