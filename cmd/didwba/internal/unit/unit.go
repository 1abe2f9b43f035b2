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
	// Log is the file for its messages, where the manager keeps no journal.
	Log string
}

// check refuses text that a unit or a property list could not carry unchanged.
func (d Daemon) check() error {
	for _, path := range slices.AppendSeq([]string{d.Program, d.Log}, maps.Values(d.Env)) {
		if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return fmt.Errorf("the path %q holds a control character or is not UTF-8; rename it", path)
		}
	}
	return nil
}

// A File is a service's definition, and where its manager looks for it.
type File struct {
	Path, Text string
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
func Systemd(d Daemon, configDir string) (File, error) {
	if err := d.check(); err != nil {
		return File{}, err
	}
	if strings.ContainsAny(d.Program, `"'\`) {
		return File{}, fmt.Errorf("systemd runs no program with a quote or a backslash in its path; move %s", d.Program)
	}
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		fmt.Fprintf(&env, "Environment=%s\n", systemdQuote(name+"="+d.Env[name]))
	}
	return File{
		Path:  filepath.Join(configDir, "systemd", "user", systemdName),
		Text:  fmt.Sprintf(systemdText, systemdQuote(d.Program), &env),
		Start: [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", systemdName}},
	}, nil
}

// systemdQuote leaves $ alone: it is literal in Environment and in a program's path.
func systemdQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(s) + `"`
}

const launchdLabel = "com.github.didwba.agentd"

// With SuccessfulExit false, a crash restarts the daemon and 'agentd stop' does not.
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
func Launchd(d Daemon, userHome string, uid int) (File, error) {
	if err := d.check(); err != nil {
		return File{}, err
	}
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", html.EscapeString(name), html.EscapeString(d.Env[name]))
	}
	path := filepath.Join(userHome, "Library", "LaunchAgents", launchdLabel+".plist")
	return File{
		Path:  path,
		Text:  fmt.Sprintf(launchdText, html.EscapeString(d.Program), &env, html.EscapeString(d.Log)),
		Start: [][]string{{"launchctl", "bootstrap", fmt.Sprint("gui/", uid), path}},
	}, nil
}

// ErrDiffers means that a file with other content is in the way.
var ErrDiffers = errors.New("is already there, with other content")

// Write puts the file in its place, and reports whether that changed anything.
// Only with force does it replace another.
func (f File) Write(force bool) (changed bool, err error) {
	if _, err := os.Lstat(f.Path); !errors.Is(err, fs.ErrNotExist) {
		old, err := os.ReadFile(f.Path)
		switch {
		case err == nil && string(old) == f.Text:
			return false, nil
		case force:
		case err == nil || errors.Is(err, fs.ErrNotExist): // a dangling link is somebody's work too
			return false, fmt.Errorf("%s %w", f.Path, ErrDiffers)
		default:
			return false, err
		}
	}
	if err := atomicfile.MakeFolder(filepath.Dir(f.Path), 0o700); err != nil {
		return false, err
	}
	return true, atomicfile.Write(f.Path, []byte(f.Text), 0o644)
}
