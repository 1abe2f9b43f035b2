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

func proxyCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "proxy",
		Usage:     "sign for any program: serve a local base URL that forwards to one origin",
		ArgsUsage: "[ORIGIN]",
		Description: "It prints the base URL, which a program uses in place of ORIGIN. Whoever knows that\n" +
			"URL, or can open --socket, calls ORIGIN in your name.\n\n" +
			"Example: didwba proxy https://api.example.com --socket api.sock &\n" +
			"         curl --unix-socket api.sock http://localhost/weather",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "origin", Usage: "the `URL` to forward to, in place of the argument"},
			&cli.StringFlag{Name: "listen", Usage: "listen on the loopback `ADDR`", DefaultText: "a free port"},
			&cli.StringFlag{Name: "socket", Usage: "listen on a Unix socket at `PATH`, for this account alone"},
			&cli.StringFlag{Name: "auth", Value: "auto", Usage: "the `KIND` of header: auto, signature or legacy"},
			&cli.StringFlag{Name: "max-body", Value: "10MiB", Usage: "refuse a request's body above `SIZE`"},
			&cli.DurationFlag{Name: "timeout", Value: 5 * time.Minute, Usage: "wait `DURATION` for a response to start"},
			cmdline.IdentityFlag(), cmdline.JsonFlag(),
		}, cmdline.NetworkFlags()...),
		Action: u.proxy,
	}
}

type proxyResult struct {
	URL    string `json:"url"`
	Socket string `json:"socket,omitempty"`
	Origin string `json:"origin"`
	DID    string `json:"did"`
}

func (u *group) proxy(c *cli.Context) error {
	config, err := proxyConfig(c)
	if err != nil {
		return err
	}

	address, err := signproxy.LoopbackAddress(cmp.Or(c.String("listen"), "0"))
	if err != nil {
		return cmdline.UsageErrorf(c, "--listen: %w", err)
	}

	daemon, identity, err := u.lastingSession(c)
	if err != nil {
		return err
	}

	log := serveflags.NewLog(u.UI, serveflags.TextLog)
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
	if err := u.Result(c, result, result.URL); err != nil {
		return err
	}

	log.Info("listening", "address", server.Addr().String(), "origin", result.Origin, "did", result.DID)
	defer context.AfterFunc(c.Context, func() { log.Info("draining") })()

	return server.Serve(c.Context, proxy)
}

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
		Base:     toService.Around(origin, c.Duration("timeout")),
		Resolver: cmdline.NewResolver(trust),
		MaxBody:  maxBody,
		OnSocket: c.IsSet("socket"),
	}, nil
}

func checkProxyFlags(c *cli.Context) error {
	onSocket := c.IsSet("socket")
	socket := c.String("socket")

	switch {
	case c.IsSet("origin") == c.Args().Present():
		return cmdline.UsageErrorf(c, "name one origin to forward to, such as https://api.example.com")
	case onSocket && c.IsSet("listen"):
		return cmdline.UsageErrorf(c, "give --socket or --listen, not both")
	case onSocket && (socket == "" || socket[0] == '@'): // an abstract socket has no mode
		return cmdline.UsageErrorf(c, "--socket needs the path of a file")
	case c.Duration("timeout") <= 0:
		return cmdline.UsageErrorf(c, "--timeout must be positive")
	default:
		return nil
	}
}

// listenLocally binds socket, or else c.Listen, and returns the host for URLs.
func listenLocally(ctx context.Context, socket string, c serve.Config) (_ *serve.Server, host string, _ error) {
	if socket != "" {
		listener, err := unixsock.Listen(ctx, socket, 0o600)
		if err != nil {
			return nil, "", err
		}
		return serve.On(listener, c), "localhost", nil
	}
	server, err := serve.Listen(ctx, c)
	if err != nil {
		return nil, "", err
	}
	return server, server.Addr().String(), nil
}

// lastingSession settles the identity now, so that a second one, made later, changes nothing.
func (u *group) lastingSession(c *cli.Context) (*proxySession, agentd.Identity, error) {
	s, identity, err := daemonconn.ChosenIdentity(u.UI, c)
	if err != nil {
		return nil, identity, err
	}

	if _, err := s.Client.OwnGrant(c.Context); err == nil {
		return &proxySession{session: s, throughGrant: true}, identity, nil // a grant has one identity
	}

	s.Client.Close()
	s.Client, err = agentd.NewClient(agentd.DialConfig{Identity: identity.Name})

	return &proxySession{session: s}, identity, err
}

// A proxySession lets one request at a time ask for the passphrase. It never starts
// the daemon: any local program's request could then undo the owner's 'agentd stop'.
type proxySession struct {
	session      *daemonconn.Session
	throughGrant bool
	turn         sync.Mutex
}

func (s *proxySession) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	// A grant's socket asks for no passphrase, and no daemon is started for one.
	if s.throughGrant {
		return s.session.Sign(ctx, r)
	}

	signed, err := s.session.Client.Sign(ctx, r)
	if errors.Is(err, agentd.ErrNotRunning) {
		return signed, fmt.Errorf("%w; its owner can run 'didwba agentd start'", err)
	}

	if code := agentd.CodeOf(err); code != agentd.CodeNeedPassphrase && code != agentd.CodeWrongPassphrase {
		return signed, err
	}

	s.turn.Lock()
	defer s.turn.Unlock()

	return s.session.Sign(ctx, r)
}
