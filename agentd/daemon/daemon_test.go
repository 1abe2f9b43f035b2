package daemon

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/unixsock"
)

func TestOneDaemonPerHome(t *testing.T) {
	r := newRig(t)
	var group sync.WaitGroup
	var started atomic.Int32
	for range 8 {
		group.Go(func() {
			if d, err := Start(t.Context(), r.config); err == nil {
				started.Add(1)
				t.Cleanup(func() { testenv.Check(d.Wait()) })
			} else {
				wantIs(t, err, ErrRunning)
			}
		})
	}
	group.Wait()
	if status := testenv.Must(r.Status(t.Context())); started.Load() != 1 || status.PID != os.Getpid() {
		t.Errorf("%d started; %+v", started.Load(), status)
	}
	testenv.Check(r.Stop(t.Context()))
	wantIs(t, errOf(r.Status(t.Context())), agentd.ErrNotRunning)
}

func TestSocketIsReplacedOnlyWhenStale(t *testing.T) {
	r := newRig(t)
	other := testenv.Must(net.ListenUnix("unix", &net.UnixAddr{Name: r.config.Socket}))
	wantIs(t, errOf(Start(t.Context(), r.config)), unixsock.ErrInUse)
	other.SetUnlinkOnClose(false)
	other.Close()
	wantIs(t, errOf(r.Status(t.Context())), agentd.ErrNotRunning)
	wantIs(t, errOf(r.start().Status(t.Context())), nil)
}

func TestLongSocketPath(t *testing.T) {
	home := filepath.Join(t.TempDir(), strings.Repeat("h", 110))
	wantIs(t, errOf(Start(t.Context(), Config{Home: home})), unixsock.ErrTooLong)
	wantIs(t, errOf(agentd.Dial(t.Context(), agentd.DialConfig{Socket: agentd.SocketIn(home)})), unixsock.ErrTooLong)
}

func TestHomeIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	r := newRig(t)
	testenv.Check(os.Chmod(r.config.Home, os.ModeSticky|0o777))
	wantCode(t, errOf(Start(t.Context(), r.config)), "", "shared folder")
	testenv.Check(os.Chmod(r.config.Home, 0o755))
	r.start().create("example.com/alice")
	for _, name := range []string{".", "agentd.sock", "state.json", "keys", "keys/master.age"} {
		if mode := testenv.Must(os.Stat(r.path(name))).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestUnusableStateIsLeftAlone(t *testing.T) {
	r := newRig(t)
	for text, want := range map[string]string{
		`{"version":2,"identities":{"a":1}}`: "newer didwba",
		`{"identities":[]}`:                  "no format version",
		`{"version":1,"identities":[`:        "unexpected end",
		``:                                   "unexpected end",
		`{"version":1,"identities":[{"did":"x"}]}`: "invalid DID",
		`{"version":1,"identities":[{}]}`:          "no DID",
	} {
		write(r.path("state.json"), text)
		if _, err := Start(t.Context(), r.config); !strings.Contains(fmt.Sprint(err), want) || read(r.path("state.json")) != text {
			t.Fatalf("%s: got %v", text, err)
		}
	}
}

func TestStateSavedByAnEditor(t *testing.T) {
	r := newRig(t).start()
	alice := r.create("example.com/alice")
	write(r.path("state.json"), "\ufeff"+strings.ReplaceAll(read(r.path("state.json")), "\n", "\r\n"))
	r.restart()
	wantSigns(t, r, alice.Document)
}

// A request can outlast the drain, and by then the home may have a new daemon.
func TestStoppedDaemonWritesNoState(t *testing.T) {
	r := newRig(t).start()
	old := r.daemon
	r.restart()
	r.create("example.com/alice")
	before := read(r.path("state.json"))
	if err := old.state.update(func(*state) error { return nil }); err == nil || read(r.path("state.json")) != before {
		t.Errorf("the old daemon wrote over the new one's state (%v)", err)
	}
}

func TestHalfWrittenFilesGoAtStart(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	write(r.path(".notes.1.tmp"), "not the daemon's")
	before := r.holdings()
	write(r.path(".state.json.1.tmp"), "{")
	write(r.path("keys/.ABC.key.age.1.tmp"), "a key")
	r.restart()
	if !maps.Equal(r.holdings(), before) {
		t.Error("the home is not as it was")
	}
}
