package daemon

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/didwba/internal/launch"
	"github.com/didwba/didwba/cmd/internal/buildinfo"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func agentdCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "agentd",
		Usage:       "control the daemon that holds the keys",
		Description: "Other commands start it when they need it.\n\nExample: didwba agentd status",
		Subcommands: slices.Concat(
			processCommands(g),
			lockCommands(g),
			grantCommands(g),
			approvalCommands(g),
			[]*cli.Command{logCommand(g), installCommand(g)},
		),
	}
}

func processCommands(g *group) []*cli.Command {
	return []*cli.Command{{
		Name:        "run",
		Usage:       "run the daemon in the foreground",
		Description: "Example: DIDWBA_PASSPHRASE_FILE=/run/secrets/didwba didwba agentd run",
		Flags: []cli.Flag{
			&cli.DurationFlag{
				Name:        "idle-lock",
				Usage:       "lock once no key has been used for `DURATION`",
				DefaultText: "never",
				EnvVars:     []string{"DIDWBA_IDLE_LOCK"},
			},
		},
		Action: g.runDaemon,
	}, {
		Name:        "start",
		Usage:       "start the daemon in the background, unless it is running",
		Description: "Example: didwba agentd start && ./my-agent",
		Action:      g.startDaemon,
	}, {
		Name:        "stop",
		Usage:       "stop the daemon",
		Description: "Example: didwba agentd stop",
		Action:      g.stopDaemon,
	}, {
		Name:        "status",
		Usage:       "describe the daemon; fails if it is not running",
		Description: "Example: didwba agentd status --json",
		Flags:       []cli.Flag{cmdline.JSONFlag()},
		Action:      g.showStatus,
	}}
}

func (g *group) runDaemon(c *cli.Context) error {
	logger := serveflags.NewLog(g.UI, serveflags.TextLog)
	defer serve.FlushLog(logger)

	config, err := daemonConfig(c)
	if err != nil {
		return err
	}
	config.Logger = logger

	if err := daemon.Harden(); err != nil {
		logger.Warn("cannot turn off core dumps and tracing", "error", err)
	}

	running, err := daemon.Start(c.Context, config)
	if errors.Is(err, daemon.ErrRunning) {
		return terminal.WithHint(err, "stop it with 'didwba agentd stop'")
	}
	if err != nil {
		return err
	}

	return running.Wait()
}

// daemonConfig reads the daemon's settings from the flags and the environment.
func daemonConfig(c *cli.Context) (daemon.Config, error) {
	idleLock := c.Duration("idle-lock")
	if idleLock < 0 {
		return daemon.Config{}, cmdline.UsageErrorf(c, "DIDWBA_IDLE_LOCK is negative: want a duration such as 30m")
	}

	home, err := agentd.DefaultHome()
	if err != nil {
		return daemon.Config{}, err
	}

	store, err := daemonconn.StoreSetting()
	if err != nil {
		return daemon.Config{}, err
	}

	return daemon.Config{
		Home:         home,
		Socket:       cmdline.Getenv("DIDWBA_SOCK"),
		DefaultStore: store,
		File:         keystore.FileConfig{PassphraseFile: cmdline.Getenv("DIDWBA_PASSPHRASE_FILE")},
		IdleLock:     idleLock,
		Version:      buildinfo.Current().String(),
	}, nil
}

func (g *group) startDaemon(c *cli.Context) error {
	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	if err := launch.Daemon(c.Context, session.Client); err != nil {
		return daemonconn.Explain(err)
	}

	g.Notef("the daemon is running")

	return nil
}

func (g *group) stopDaemon(c *cli.Context) error {
	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	err = session.Client.Stop(c.Context)
	if errors.Is(err, agentd.ErrNotRunning) {
		g.Notef("%v", err)
		return nil
	}
	if err != nil {
		return daemonconn.Explain(err)
	}

	g.Notef("the daemon has stopped")

	return nil
}

// A statusResult is what 'agentd status --json' prints.
type statusResult struct {
	Running bool `json:"running"`
	*agentd.Status
}

const statusText = `running
pid         %d
socket      %s
version     %s
identities  %d
locked      %t`

func (g *group) showStatus(c *cli.Context) error {
	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	status, err := session.Client.Status(c.Context)
	if errors.Is(err, agentd.ErrNotRunning) {
		if c.Bool("json") {
			errPrint := g.JSON(statusResult{Running: false})
			err = errors.Join(err, errPrint)
		}

		return terminal.WithHint(err, "start it with 'didwba agentd start'")
	}
	if err != nil {
		return daemonconn.Explain(err)
	}

	text := fmt.Sprintf(statusText, status.PID, status.Socket, status.Version, status.Identities, status.Locked)

	return g.Result(c, statusResult{Running: true, Status: &status}, text)
}
