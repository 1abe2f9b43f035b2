// Package unit describes the daemon to a user's service manager. Call [Systemd]
// or [Launchd], then [File.Write].
package unit

import (
	"errors"
	"fmt"
	"html"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/didwba/didwba/internal/atomicfile"
)

// A Daemon is what the service manager is to run. All its paths are absolute.
type Daemon struct {
	Program string
	Env     map[string]string
	// Log is the file for the daemon's messages, where the manager keeps no journal.
	Log string
}

// check refuses text that a unit or a property list could not carry unchanged.
func (d Daemon) check() error {
	paths := slices.AppendSeq([]string{d.Program, d.Log}, maps.Values(d.Env))
	for _, path := range paths {
		if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return fmt.Errorf("the path %q holds a control character or is not UTF-8; rename it", path)
		}
	}

	return nil
}

// A File is a service's definition, and where its manager looks for it.
type File struct {
	Path string
	Text string
	// Start lists the commands that start the service, now and at each login.
	Start [][]string
}

const systemdName = "didwba-agentd.service"

const systemdText = `[Unit]
Description=didwba signing daemon

[Service]
ExecStart=%s agentd run
%sRestart=on-failure
RestartSec=2
NoNewPrivileges=yes
LimitCORE=0

[Install]
WantedBy=default.target
`

// Systemd returns a user unit below configDir, as [os.UserConfigDir] gives it.
func Systemd(daemon Daemon, configDir string) (File, error) {
	if err := daemon.check(); err != nil {
		return File{}, err
	}
	if strings.ContainsAny(daemon.Program, `"'\`) {
		return File{}, fmt.Errorf(
			"systemd runs no program with a quote or a backslash in its path; move %s", daemon.Program)
	}

	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(daemon.Env)) {
		fmt.Fprintf(&env, "Environment=%s\n", systemdQuote(name+"="+daemon.Env[name]))
	}

	return File{
		Path: filepath.Join(configDir, "systemd", "user", systemdName),
		Text: fmt.Sprintf(systemdText, systemdQuote(daemon.Program), env.String()),
		Start: [][]string{
			{"systemctl", "--user", "daemon-reload"},
			{"systemctl", "--user", "enable", "--now", systemdName},
		},
	}, nil
}

// systemdQuote quotes a word of a unit. It leaves $ alone, which is literal in
// Environment and in a program's path.
func systemdQuote(word string) string {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")

	return `"` + escaper.Replace(word) + `"`
}

const launchdLabel = "com.github.didwba.agentd"

// launchdText sets SuccessfulExit to false, so that a crash restarts the daemon and 'agentd stop' does not.
const launchdText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>` + launchdLabel + `</string>
	<key>ProgramArguments</key>
	<array><string>%s</string><string>agentd</string><string>run</string></array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>StandardErrorPath</key><string>%s</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key>
	<dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`

// Launchd returns an agent for the account with this home folder and uid.
func Launchd(daemon Daemon, userHome string, uid int) (File, error) {
	if err := daemon.check(); err != nil {
		return File{}, err
	}

	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(daemon.Env)) {
		value := daemon.Env[name]
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", html.EscapeString(name), html.EscapeString(value))
	}

	path := filepath.Join(userHome, "Library", "LaunchAgents", launchdLabel+".plist")

	return File{
		Path:  path,
		Text:  fmt.Sprintf(launchdText, html.EscapeString(daemon.Program), env.String(), html.EscapeString(daemon.Log)),
		Start: [][]string{{"launchctl", "bootstrap", fmt.Sprint("gui/", uid), path}},
	}, nil
}

// ErrDiffers means that a file with other content is in the way.
var ErrDiffers = errors.New("is already there, with other content")

// Write puts the file in its place, and reports whether that changed anything.
// It replaces a file with other content only if force is set.
func (f File) Write(force bool) (changed bool, err error) {
	old, errRead := os.ReadFile(f.Path)
	if errRead == nil && string(old) == f.Text {
		return false, nil
	}

	// Lstat also finds a dangling link, which is somebody's work too.
	_, err = os.Lstat(f.Path)
	isInTheWay := !errors.Is(err, fs.ErrNotExist)

	if isInTheWay && !force {
		if errRead != nil && !errors.Is(errRead, fs.ErrNotExist) {
			return false, errRead
		}

		return false, fmt.Errorf("%s %w", f.Path, ErrDiffers)
	}

	if err := atomicfile.MakeFolder(filepath.Dir(f.Path), 0o700); err != nil {
		return false, err
	}

	return true, atomicfile.Write(f.Path, []byte(f.Text), 0o644)
}
