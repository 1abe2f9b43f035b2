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

func agentdCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "agentd",
		Usage:       "control the daemon that holds the keys",
		Description: "Other commands start it when they need it.\n\nExample: didwba agentd status",
		Subcommands: slices.Concat([]*cli.Command{{
			Name:        "run",
			Usage:       "run the daemon in the foreground",
			Description: "Example: DIDWBA_PASSPHRASE_FILE=/run/secrets/didwba didwba agentd run",
			Flags:       []cli.Flag{&cli.DurationFlag{Name: "idle-lock", Usage: "lock once no key has been used for `DURATION`", DefaultText: "never", EnvVars: []string{"DIDWBA_IDLE_LOCK"}}},
			Action:      u.runDaemon,
		}, {
			Name:        "start",
			Usage:       "start the daemon in the background, unless it is running",
			Description: "Example: didwba agentd start && ./my-agent",
			Action:      u.startDaemon,
		}, {
			Name:        "stop",
			Usage:       "stop the daemon",
			Description: "Example: didwba agentd stop",
			Action:      u.stopDaemon,
		}, {
			Name:        "status",
			Usage:       "describe the daemon; fails if it is not running",
			Description: "Example: didwba agentd status --json",
			Flags:       []cli.Flag{cmdline.JsonFlag()},
			Action:      u.daemonStatus,
		}}, lockCommands(u), grantCommands(u), approvalCommands(u), []*cli.Command{logCommand(u), installCommand(u)}),
	}
}

func (u *group) runDaemon(c *cli.Context) (err error) {
	config := daemon.Config{
		Socket:   cmdline.Setting("DIDWBA_SOCK"),
		File:     keystore.FileConfig{PassphraseFile: cmdline.Setting("DIDWBA_PASSPHRASE_FILE")},
		IdleLock: c.Duration("idle-lock"),
		Version:  buildinfo.Current().String(),
		Logger:   serveflags.NewLog(u.UI, serveflags.TextLog),
	}
	defer serve.FlushLog(config.Logger)

	if config.IdleLock < 0 {
		return cmdline.UsageErrorf(c, "DIDWBA_IDLE_LOCK is negative: want a duration such as 30m")
	}
	if config.Home, err = agentd.DefaultHome(); err != nil {
		return err
	}
	if config.DefaultStore, err = daemonconn.StoreSetting(); err != nil {
		return err
	}

	if err := daemon.Harden(); err != nil {
		config.Logger.Warn("cannot turn off core dumps and tracing", "error", err)
	}

	d, err := daemon.Start(c.Context, config)
	if errors.Is(err, daemon.ErrRunning) {
		return terminal.WithHint(err, "stop it with 'didwba agentd stop'")
	} else if err != nil {
		return err
	}

	return d.Wait()
}

func (u *group) startDaemon(c *cli.Context) error {
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	if err := launch.Daemon(c.Context, s.Client); err != nil {
		return daemonconn.Explain(err)
	}
	u.Notef("the daemon is running")
	return nil
}

func (u *group) stopDaemon(c *cli.Context) error {
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	switch err := s.Client.Stop(c.Context); {
	case errors.Is(err, agentd.ErrNotRunning):
		u.Notef("%v", err)
	case err != nil:
		return daemonconn.Explain(err)
	default:
		u.Notef("the daemon has stopped")
	}
	return nil
}

type statusResult struct {
	Running bool `json:"running"`
	*agentd.Status
}

func (u *group) daemonStatus(c *cli.Context) error {
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	status, err := s.Client.Status(c.Context)
	if errors.Is(err, agentd.ErrNotRunning) {
		if c.Bool("json") {
			err = errors.Join(err, u.JSON(statusResult{}))
		}
		return terminal.WithHint(err, "start it with 'didwba agentd start'")
	} else if err != nil {
		return daemonconn.Explain(err)
	}
	return u.Result(c, statusResult{true, &status}, fmt.Sprintf("running\npid         %d\nsocket      %s\nversion     %s\nidentities  %d\nlocked      %t",
		status.PID, status.Socket, status.Version, status.Identities, status.Locked))
}
