package identity

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/host"
)

const defaultHostAddress = "127.0.0.1:8410"

func hostCommand(g *group) *cli.Command {
	basics := cmdline.Grouped("Basics",
		cmdline.ListFlag("origin", "host the DIDs of this public `URL` (required)"),
		dataFlag(),
		&cli.DurationFlag{
			Name:  "max-age",
			Value: host.DefaultMaxAge,
			Usage: "let others cache a document for `DURATION`",
		},
	)

	return &cli.Command{
		Name:      "host",
		Usage:     "serve a team's DID documents and handles",
		UsageText: "didwba host --origin URL [FLAGS]\ndidwba host COMMAND [ARGUMENTS] [FLAGS]",
		Description: "Each member needs one invite, and from then on signs their own changes.\n" +
			"SIGHUP reloads the certificate.\n\n" +
			"Example: didwba host --origin https://id.example.com --listen :443 --acme",
		Flags:       slices.Concat(basics, serveflags.Flags(defaultHostAddress)),
		Action:      g.serveHost,
		Subcommands: []*cli.Command{hostInviteCommand(g), hostListCommand(g)},
	}
}

func dataFlag() cli.Flag {
	return &cli.StringFlag{Name: "data", Usage: "the host's data is in `DIR`", DefaultText: "host in the home"}
}

// dataFolder reads [dataFlag].
func dataFolder(c *cli.Context) (string, error) {
	dir := c.String("data")
	if dir != "" {
		return dir, nil
	}

	home, err := agentd.DefaultHome()
	if err != nil {
		return "", err
	}

	return filepath.Join(home, "host"), nil
}

func (g *group) serveHost(c *cli.Context) error {
	hangups := serveflags.CatchHangups()

	config, err := readHostConfig(c)
	if err != nil {
		return err
	}

	serving, err := serveflags.Config(g.UI, c, config.Origins, nil)
	if err != nil {
		return err
	}
	defer serve.FlushLog(serving.Logger)

	if serving.Listen == "" {
		serving.Listen = defaultHostAddress
	}
	config.Logger = serving.Logger

	handler, err := host.Open(config)
	if err != nil {
		return err
	}
	defer handler.Close()

	server, err := serve.Listen(c.Context, serving)
	if err != nil {
		return err
	}
	defer server.Close()

	go serveflags.ReloadOn(c.Context, hangups, serving.Logger, server.Reload)

	serving.Logger.Info("listening",
		"address", server.Addr().String(), "origin", config.Origins[0].String(), "data", config.Dir)

	return server.Serve(c.Context, handler)
}

// readHostConfig reads --origin, --max-age and --data.
func readHostConfig(c *cli.Context) (host.Config, error) {
	origins, err := serveflags.PublicOrigins(c)
	if err != nil {
		return host.Config{}, err
	}

	for _, origin := range origins {
		if err := host.CheckOrigin(origin); err != nil {
			return host.Config{}, cmdline.UsageErrorf(c, "--origin: %w", err)
		}
	}

	maxAge := c.Duration("max-age")
	if maxAge < 0 || maxAge > 24*time.Hour {
		return host.Config{}, cmdline.UsageErrorf(c, "--max-age must be from 0s to 24h")
	}
	if maxAge == 0 {
		maxAge = host.NoCaching
	}

	dir, err := dataFolder(c)
	if err != nil {
		return host.Config{}, err
	}

	return host.Config{Dir: dir, Origins: origins, MaxAge: maxAge}, nil
}

func hostInviteCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "invite",
		Usage:     "print a single-use invite for one stable path",
		ArgsUsage: "PATH",
		Description: "PATH is on the first origin, where / is the bare domain, or is a whole location\n" +
			"such as id.example.com/agents/alice. Only that spelling is admitted, and an\n" +
			"earlier invite for it is withdrawn.\n\n" +
			"Example: didwba host invite agents/alice > alice.invite",
		Flags: []cli.Flag{
			dataFlag(),
			&cli.StringFlag{Name: "expires", Value: "7d", Usage: "it is good for `DURATION`"},
			cmdline.JSONFlag(),
		},
		Action: g.hostInvite,
	}
}

func (g *group) hostInvite(c *cli.Context) error {
	lifetime, ok := cmdline.ParseDuration(cmdline.FlagText(c, "expires"))
	if !ok {
		return cmdline.UsageErrorf(c, "--expires is %q: want a duration such as 12h or 7d", c.String("expires"))
	}

	dir, err := dataFolder(c)
	if err != nil {
		return err
	}

	invitation, err := host.Invite(dir, c.Args().First(), lifetime)
	if errors.Is(err, host.ErrPath) {
		return cmdline.UsageError(c, err)
	}
	if err != nil {
		return err
	}

	g.Notef("this invite admits one identity at %s until %s; "+
		"pass it on in private, for 'didwba publish --to URL --invite-file FILE'",
		invitation.Path, invitation.Expires.Format(time.RFC3339))

	return g.Result(c, invitation, invitation.Secret)
}

func hostListCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the hosted documents and the open invites",
		Description: "Example: didwba host list --json",
		Flags:       []cli.Flag{dataFlag(), cmdline.JSONFlag()},
		Action:      g.hostList,
	}
}

func (g *group) hostList(c *cli.Context) error {
	dir, err := dataFolder(c)
	if err != nil {
		return err
	}

	items, err := host.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return terminal.WithHint(err, "name the server's folder with --data, or begin with 'didwba host invite PATH'")
	}
	if err != nil {
		return err
	}

	table := terminal.Table{
		Heading: "PATH STATUS VERSION HANDLES DID",
		Empty:   "nothing is hosted yet; admit someone with 'didwba host invite PATH'",
	}
	for _, item := range items {
		table.Add(hostListRow(item)...)
	}

	return g.Table(c, items, table)
}

func hostListRow(item host.Item) []string {
	var version string // an invite has none
	if item.Version > 0 {
		version = strconv.FormatUint(item.Version, 10)
	}

	var handles []string
	for _, handle := range item.Handles {
		handles = append(handles, handle.String())
	}

	return []string{item.Path, string(item.Status), version, strings.Join(handles, ","), item.DID.String()}
}
