package identity

import (
	"cmp"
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

const hostAddress = "127.0.0.1:8410"

func hostCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "host",
		Usage:     "serve a team's DID documents and handles",
		UsageText: "didwba host --origin URL [FLAGS]\ndidwba host COMMAND [ARGUMENTS] [FLAGS]",
		Description: "Each member needs one invite, and from then on signs their own changes.\n" +
			"SIGHUP reloads the certificate.\n\n" +
			"Example: didwba host --origin https://id.example.com --listen :443 --acme",
		Flags: slices.Concat(
			cmdline.Grouped("Basics",
				cmdline.ListFlag("origin", "host the DIDs of this public `URL` (required)"),
				dataFlag(),
				&cli.DurationFlag{Name: "max-age", Value: host.DefaultMaxAge, Usage: "let others cache a document for `DURATION`"}),
			serveflags.Flags(hostAddress)),
		Action: u.host,
		Subcommands: []*cli.Command{{
			Name:      "invite",
			Usage:     "print a single-use invite for one stable path",
			ArgsUsage: "PATH",
			Description: "PATH is on the first origin, where / is the bare domain, or is a whole location\n" +
				"such as id.example.com/agents/alice. Only that spelling is admitted, and an\n" +
				"earlier invite for it is withdrawn.\n\n" +
				"Example: didwba host invite agents/alice > alice.invite",
			Flags:  []cli.Flag{dataFlag(), &cli.StringFlag{Name: "expires", Value: "7d", Usage: "it is good for `DURATION`"}, cmdline.JsonFlag()},
			Action: u.hostInvite,
		}, {
			Name:        "list",
			Usage:       "list the hosted documents and the open invites",
			Description: "Example: didwba host list --json",
			Flags:       []cli.Flag{dataFlag(), cmdline.JsonFlag()},
			Action:      u.hostList,
		}},
	}
}

func dataFlag() cli.Flag {
	return &cli.StringFlag{Name: "data", Usage: "the host's data is in `DIR`", DefaultText: "host in the home"}
}

func dataFolder(c *cli.Context) (string, error) {
	if dir := c.String("data"); dir != "" {
		return dir, nil
	}
	home, err := agentd.DefaultHome()
	return filepath.Join(home, "host"), err
}

func (u *group) host(c *cli.Context) error {
	hangups := serveflags.CatchHangups()
	origins, err := serveflags.PublicOrigins(c)
	if err != nil {
		return err
	}
	for _, origin := range origins {
		if err := host.CheckOrigin(origin); err != nil {
			return cmdline.UsageErrorf(c, "--origin: %w", err)
		}
	}
	maxAge := c.Duration("max-age")
	if maxAge < 0 || maxAge > 24*time.Hour {
		return cmdline.UsageErrorf(c, "--max-age must be from 0s to 24h")
	}
	serving, err := serveflags.Config(u.UI, c, origins, nil)
	if err != nil {
		return err
	}
	defer serve.FlushLog(serving.Logger)
	serving.Listen = cmp.Or(serving.Listen, hostAddress)
	log := serving.Logger
	dir, err := dataFolder(c)
	if err != nil {
		return err
	}
	h, err := host.Open(host.Config{Dir: dir, Origins: origins, MaxAge: cmp.Or(maxAge, -1), Logger: log})
	if err != nil {
		return err
	}
	defer h.Close()
	server, err := serve.Listen(c.Context, serving)
	if err != nil {
		return err
	}
	defer server.Close()
	go serveflags.ReloadOn(c.Context, hangups, log, server.Reload)
	log.Info("listening", "address", server.Addr().String(), "origin", origins[0].String(), "data", dir)
	return server.Serve(c.Context, h)
}

func (u *group) hostInvite(c *cli.Context) error {
	lifetime, ok := cmdline.ParseSpan(cmdline.FlagText(c, "expires"))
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
	} else if err != nil {
		return err
	}
	u.Notef("this invite admits one identity at %s until %s; pass it on in private, for 'didwba publish --to URL --invite-file FILE'",
		invitation.Path, invitation.Expires.Format(time.RFC3339))
	return u.Result(c, invitation, invitation.Secret)
}

func (u *group) hostList(c *cli.Context) error {
	dir, err := dataFolder(c)
	if err != nil {
		return err
	}
	items, err := host.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return terminal.WithHint(err, "name the server's folder with --data, or begin with 'didwba host invite PATH'")
	} else if err != nil {
		return err
	}
	t := terminal.Table{Heading: "PATH STATUS VERSION HANDLES DID", Empty: "nothing is hosted yet; admit someone with 'didwba host invite PATH'"}
	for _, item := range items {
		var version string
		if item.Version > 0 {
			version = strconv.FormatUint(item.Version, 10)
		}
		var handles []string
		for _, handle := range item.Handles {
			handles = append(handles, handle.String())
		}
		t.Add(item.Path, string(item.Status), version, strings.Join(handles, ","), item.DID.String())
	}
	return u.Table(c, items, t)
}
