package unit

import (
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

const awkward = `/a b/%h $HOME/"é" 'q' \n <&>;`

// TestSystemdReadsItBack has systemd parse the unit, and print what it understood.
func TestSystemdReadsItBack(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systemd is for Linux")
	}
	analyze, dir := testenv.Program(t, "systemd-analyze"), t.TempDir()
	program := filepath.Join(dir, "my %h $HOME ${X} é")
	testenv.Check(os.WriteFile(program, nil, 0o700))
	file := testenv.Must(Systemd(Daemon{Program: program, Env: map[string]string{"DIDWBA_HOME": awkward}}, dir))
	testenv.Must(file.Write(false))

	verify := func(level string) string {
		cmd := exec.Command(analyze, "--user", "--man=no", "verify", file.Path)
		cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_LEVEL=" + level}
		output, err := cmd.CombinedOutput()
		if err != nil { // as when it does not find the program
			t.Fatalf("%v:\n%s", err, output)
		}
		return string(output)
	}
	if warnings := verify("warning"); strings.Contains(warnings, systemdName) {
		t.Error(warnings)
	}
	if dump := verify("debug"); !strings.Contains(dump, "Environment: DIDWBA_HOME="+awkward+"\n") {
		t.Errorf("systemd read another home from:\n%s", file.Text)
	}
}

func TestLaunchdIsXML(t *testing.T) {
	file := testenv.Must(Launchd(Daemon{Program: awkward + "p", Log: awkward + "l", Env: map[string]string{"DIDWBA_HOME": awkward}}, "home", 501))
	var plist struct {
		Strings   []string `xml:"dict>string"`
		Arguments []string `xml:"dict>array>string"`
		Env       []string `xml:"dict>dict>string"`
	}
	testenv.Check(xml.Unmarshal([]byte(file.Text), &plist))
	got := slices.Concat(plist.Strings, plist.Arguments, plist.Env, file.Start[0])
	want := []string{
		launchdLabel, awkward + "l", awkward + "p", "agentd", "run", awkward,
		"launchctl", "bootstrap", "gui/501", filepath.Join("home", "Library", "LaunchAgents", launchdLabel+".plist"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestPathsThatCannotBeCarried(t *testing.T) {
	for _, path := range []string{"/a\nExecStartPre=/b", "/a\xff"} {
		for _, d := range []Daemon{{Program: path}, {Env: map[string]string{"DIDWBA_HOME": path}}} {
			_, errSystemd := Systemd(d, "")
			if _, err := Launchd(d, "", 0); err == nil || errSystemd == nil {
				t.Errorf("%q: got %v and %v", d, errSystemd, err)
			}
		}
	}
	if _, err := Systemd(Daemon{Program: "/o'brien/didwba"}, ""); err == nil {
		t.Error("systemd would refuse this program")
	}
}

func TestLinksAreSomebodysWork(t *testing.T) {
	dir := t.TempDir()
	file := File{Path: filepath.Join(dir, "unit"), Text: "new"}
	testenv.Check(os.Symlink(filepath.Join(dir, "absent"), file.Path))
	if _, err := file.Write(false); !errors.Is(err, ErrDiffers) {
		t.Errorf("got %v, want ErrDiffers", err)
	}
	if !testenv.Must(file.Write(true)) || string(testenv.Must(os.ReadFile(file.Path))) != "new" {
		t.Error("force did not replace it")
	}
}
