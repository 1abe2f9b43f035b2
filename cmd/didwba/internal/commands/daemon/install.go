package daemon

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/cmd/didwba/internal/unit"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/unixsock"
)

func installCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:  "install",
		Usage: "write a systemd user unit or a launchd agent that runs the daemon",
		Description: "It keeps the present DIDWBA_HOME, DIDWBA_SOCK, DIDWBA_PASSPHRASE_FILE and\n" +
			"DIDWBA_IDLE_LOCK. Nothing is started: the commands for that are shown.\n\n" +
			"Example: didwba agentd install",
		Flags: []cli.Flag{
			cmdline.SwitchFlag("print", "show the file, and write nothing"),
			cmdline.SwitchFlag("force", "replace a file with other content"),
			cmdline.JsonFlag(),
		},
		Action: u.install,
	}
}

type installResult struct {
	Path    string     `json:"path"`
	Text    string     `json:"text"`
	Written bool       `json:"written"`
	Start   [][]string `json:"start"`
}

func (u *group) install(c *cli.Context) error {
	home, err := agentd.DefaultHome()
	if err != nil {
		return err
	}
	file, err := serviceFile(home)
	if err != nil {
		return err
	}
	result := installResult{Path: file.Path, Text: file.Text, Start: file.Start}
	if c.Bool("print") {
		return u.Result(c, result, file.Text)
	}
	if err := daemon.MakeHome(home); err != nil { // launchd opens the log before the daemon runs
		return err
	}
	switch result.Written, err = file.Write(c.Bool("force")); {
	case errors.Is(err, unit.ErrDiffers):
		return terminal.WithHint(err, "compare it with 'didwba agentd install --print', and replace it with --force")
	case err != nil:
		return err
	case !result.Written:
		u.Notef("the file is up to date")
	}
	u.Notef("to run the daemon this way, now and at each login:")
	u.Notef("  didwba agentd stop")
	for _, command := range file.Start {
		var words []string
		for _, word := range command {
			words = append(words, terminal.ShellQuote(word))
		}
		u.Notef("  %s", strings.Join(words, " "))
	}
	return u.Result(c, result, file.Path)
}

func serviceFile(home string) (unit.File, error) {
	d, err := serviceDaemon(home)
	if err != nil {
		return unit.File{}, err
	}
	switch runtime.GOOS {
	case "linux":
		dir, err := os.UserConfigDir()
		if err != nil {
			return unit.File{}, err
		}
		return unit.Systemd(d, dir)
	case "darwin":
		dir, err := os.UserHomeDir()
		if err != nil {
			return unit.File{}, err
		}
		return unit.Launchd(d, dir, os.Getuid())
	}
	return unit.File{}, terminal.WithHint(fmt.Errorf("%s has neither systemd nor launchd", runtime.GOOS), "have your system run 'didwba agentd run' at login")
}

// serviceDaemon names even the default home, since a service has its own environment.
func serviceDaemon(home string) (d unit.Daemon, err error) {
	d = unit.Daemon{Env: map[string]string{"DIDWBA_HOME": home}, Log: filepath.Join(home, "agentd.log")}

	for _, name := range []string{"DIDWBA_SOCK", "DIDWBA_PASSPHRASE_FILE"} {
		if path := cmdline.Setting(name); path != "" {
			if d.Env[name], err = filepath.Abs(path); err != nil {
				return d, err
			}
		}
	}
	if limit := cmdline.Setting("DIDWBA_IDLE_LOCK"); limit != "" {
		d.Env["DIDWBA_IDLE_LOCK"] = limit
	}

	socket, ok := d.Env["DIDWBA_SOCK"]
	if !ok {
		socket = agentd.SocketIn(home)
	}
	if err := unixsock.CheckPath(socket); err != nil {
		return d, terminal.WithHint(err, "use a shorter DIDWBA_HOME, or set DIDWBA_SOCK to a short path")
	}

	d.Program, err = lastingPath()
	return d, err
}

// lastingPath prefers this program's name on the PATH. That is often a link,
// which outlasts an upgrade when its target does not.
func lastingPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("didwba"); err == nil {
		if target, err := filepath.EvalSymlinks(named); err == nil && target == self {
			return named, nil
		}
	}
	return self, nil
}
