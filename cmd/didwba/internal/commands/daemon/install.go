package daemon

import (
	"cmp"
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

func installCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "install",
		Usage: "write a systemd user unit or a launchd agent that runs the daemon",
		Description: "It keeps the present DIDWBA_HOME, DIDWBA_SOCK, DIDWBA_PASSPHRASE_FILE and\n" +
			"DIDWBA_IDLE_LOCK. Nothing is started: the commands for that are shown.\n\n" +
			"Example: didwba agentd install",
		Flags: []cli.Flag{
			cmdline.SwitchFlag("print", "show the file, and write nothing"),
			cmdline.SwitchFlag("force", "replace a file with other content"),
			cmdline.JSONFlag(),
		},
		Action: g.install,
	}
}

// An installResult is what 'agentd install --json' prints.
type installResult struct {
	Path    string     `json:"path"`
	Text    string     `json:"text"`
	Written bool       `json:"written"`
	Start   [][]string `json:"start"`
}

func (g *group) install(c *cli.Context) error {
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
		return g.Result(c, result, file.Text)
	}

	// launchd opens the log in the home before the daemon runs.
	if err := daemon.MakeHome(home); err != nil {
		return err
	}

	result.Written, err = file.Write(c.Bool("force"))
	if errors.Is(err, unit.ErrDiffers) {
		return terminal.WithHint(err, "compare it with 'didwba agentd install --print', and replace it with --force")
	}
	if err != nil {
		return err
	}

	if !result.Written {
		g.Notef("the file is up to date")
	}
	g.Notef("to run the daemon this way, now and at each login:")
	g.Notef("  didwba agentd stop")
	for _, command := range file.Start {
		g.Notef("  %s", shellLine(command))
	}

	return g.Result(c, result, file.Path)
}

// shellLine returns a command as it is typed in a shell.
func shellLine(command []string) string {
	var words []string
	for _, word := range command {
		words = append(words, terminal.ShellQuote(word))
	}

	return strings.Join(words, " ")
}

// serviceFile returns the daemon's definition for this system's service manager.
func serviceFile(home string) (unit.File, error) {
	env, err := serviceEnvironment(home)
	if err != nil {
		return unit.File{}, err
	}

	program, err := programPath()
	if err != nil {
		return unit.File{}, err
	}

	service := unit.Daemon{Program: program, Env: env, Log: filepath.Join(home, "agentd.log")}

	switch runtime.GOOS {
	case "linux":
		configDir, err := os.UserConfigDir()
		if err != nil {
			return unit.File{}, err
		}

		return unit.Systemd(service, configDir)
	case "darwin":
		userHome, err := os.UserHomeDir()
		if err != nil {
			return unit.File{}, err
		}

		return unit.Launchd(service, userHome, os.Getuid())
	default:
		err := fmt.Errorf("%s has neither systemd nor launchd", runtime.GOOS)
		return unit.File{}, terminal.WithHint(err, "have your system run 'didwba agentd run' at login")
	}
}

// serviceEnvironment returns the present settings for a service. It names even
// the default home, since a service's own environment could lead to another.
func serviceEnvironment(home string) (map[string]string, error) {
	env := map[string]string{"DIDWBA_HOME": home}

	for _, name := range []string{"DIDWBA_SOCK", "DIDWBA_PASSPHRASE_FILE"} {
		path := cmdline.Getenv(name)
		if path == "" {
			continue
		}

		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}

		env[name] = absolute
	}

	if limit := cmdline.Getenv("DIDWBA_IDLE_LOCK"); limit != "" {
		env["DIDWBA_IDLE_LOCK"] = limit
	}

	socket := cmp.Or(env["DIDWBA_SOCK"], agentd.SocketIn(home))
	if err := unixsock.CheckPath(socket); err != nil {
		return nil, terminal.WithHint(err, "use a shorter DIDWBA_HOME, or set DIDWBA_SOCK to a short path")
	}

	return env, nil
}

// programPath returns a path to this program. It prefers the one on the PATH, which is
// often a link that outlasts an upgrade when its target does not.
func programPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}

	onPath, err := exec.LookPath("didwba")
	if err == nil && leadsTo(onPath, self) {
		return onPath, nil
	}

	return self, nil
}

// leadsTo reports whether path is target once its links are followed.
func leadsTo(path, target string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == target
}
